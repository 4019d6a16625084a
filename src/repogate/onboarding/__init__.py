"""Sets a machine up: proposes a project's config, registers with clients, and checks the result."""
