"""Starts, bounds and ends child processes."""
