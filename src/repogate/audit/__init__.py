"""A hash-chained record of every call."""
