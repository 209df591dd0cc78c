"""Run algorithms for many rounds and seeds: `simulate`, `replay` on a table, and `sweep` over a grid."""
