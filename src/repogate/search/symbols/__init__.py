"""Definitions, by tree-sitter. There is no database: the files that hold a name are parsed."""

from repogate.search.symbols.parser import Parser

__all__ = ["Parser"]
