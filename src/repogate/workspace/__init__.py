"""The confined root: the only package that opens a path inside a project."""
