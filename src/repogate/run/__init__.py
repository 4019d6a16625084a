"""Runs the operator's commands: views, the sandbox, jobs and their output."""
