"""The options of every command that reads a replay table."""

from pathlib import Path
from typing import Annotated

from hedgerow.cli.options import Names, argument, flag, option

File = Annotated[Path, argument("FILE", "A CSV, TSV, xlsx or Parquet table; text may be gzipped.")]
Experts = Annotated[Names, option("COLUMNS", "Only these are experts. Commas and * work.")]
Ignore = Annotated[Names, option("COLUMNS", "Leave these out. Commas and * work.")]
Rows = Annotated[int | None, option("N", "Read only the first N rows.", min=1)]
ExactNames = Annotated[bool, flag("--exact-names", "Keep 'Cat' apart from 'cat', and allow 'NA' as a label.")]
