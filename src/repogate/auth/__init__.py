"""Who may call over HTTP: tokens, OAuth grants and pairing codes."""
