"""Finds text in a snapshot."""
