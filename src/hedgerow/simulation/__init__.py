"""Many rounds and many seeds: `simulate`, and `replay` on a table."""
