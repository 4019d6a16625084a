"""From TOML and flags to frozen settings."""
