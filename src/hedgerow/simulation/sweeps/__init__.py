"""Run a grid of algorithms, environments and seeds from a TOML file, resumably, into a Parquet file."""
