"""The benchmark behind scripts/bench. To measure something more, add a row in rows.py."""
