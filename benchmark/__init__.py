"""The benchmark behind scripts/bench. To measure something more, add a row to a *_rows.py file."""
