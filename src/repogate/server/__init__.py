"""MCP in front of the gate."""
