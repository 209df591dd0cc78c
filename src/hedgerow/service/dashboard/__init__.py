"""The page at `/`. It is drawn on the server, and a few lines of script fetch it again."""
