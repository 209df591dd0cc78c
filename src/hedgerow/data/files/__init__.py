"""Readers of CSV files, workbooks, Parquet files and frames, which all give chunks of rows."""
