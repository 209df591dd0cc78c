"""The dashboard at `/`. It is rendered on the server, and a short script reloads it."""
