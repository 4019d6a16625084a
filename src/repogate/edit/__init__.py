"""Plans a change, makes it whole or not at all, and undoes it."""
