"""Grids of algorithms, environments and seeds: planned from TOML, run resumably, kept as Parquet."""
