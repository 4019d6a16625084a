"""The one way to a tool: validate, authorise, run, bound, audit."""
