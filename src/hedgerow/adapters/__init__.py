"""hedgerow among other libraries: their models as experts; river, coba and gymnasium."""
