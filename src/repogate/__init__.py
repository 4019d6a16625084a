"""An MCP server that lets an AI client work on chosen local repositories, and on nothing else."""

__version__ = "0.1.0"
