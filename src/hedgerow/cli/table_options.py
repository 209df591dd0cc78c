"""The options of every command that reads a replay table."""

from pathlib import Path
from typing import Annotated

import typer

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="A CSV, TSV, xlsx or Parquet table; text may be gzipped.")
]
Label = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN", help="The column of right actions, if there are no loss: or reward: columns."
    ),
]
Experts = Annotated[
    list[str] | None, typer.Option(metavar="COLUMNS", help="Only these are experts. Commas and * work.")
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COLUMNS", help="Leave these out. Commas and * work.")
]
Bounds = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="The range of the losses or rewards, if it is not 0 to 1."),
]
Rows = Annotated[int | None, typer.Option(min=1, metavar="N", help="Read only the first N rows.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
ExactNames = Annotated[
    bool, typer.Option("--exact-names", help="Keep 'Cat' apart from 'cat', and allow 'NA' as a label.")
]
