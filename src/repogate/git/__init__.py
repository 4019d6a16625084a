"""Reads repositories by running git, without letting a repository's own config run anything."""
