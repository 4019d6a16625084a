"""Each tool's arguments, result and rendering. Only the gate calls them."""
