"""The options that several commands share, and the functions that declare an option."""

from pathlib import Path
from typing import Annotated, Any

import typer

Text = str | None
Names = list[str] | None


def option(metavar: str, help: str, *spellings: str, **settings: Any) -> Any:
    """Declare an option that takes a value. Without `spellings`, it is named after its parameter."""
    return typer.Option(*spellings, metavar=metavar, help=help, **settings)


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def flag(spelling: str, help: str) -> Any:
    """Declare an option that takes no value, and has no `--no-` form."""
    return typer.Option(spelling, help=help)


AsJson = Annotated[bool, flag("--json", "Print JSON instead of tables.")]
ReportPath = Annotated[Path | None, option("FILE", "Also write a self-contained HTML report.")]
Workers = Annotated[int | None, option("N", "Threads; every core if not given.", min=1)]
Bounds = Annotated[tuple[float, float] | None, option("LOW HIGH", "The range of outcomes; 0 1 by default.")]
Sheet = Annotated[Text, option("NAME", "The sheet of a workbook.")]
Store = Annotated[str, option("URL", "A SQLite file, or postgresql://USER@HOST/DB.", envvar="HEDGEROW_STORE")]
DEFAULT_STORE = "hedgerow.db"
Tolerance = Annotated[str, option("auto|X", "How far short of the best is good enough.")]


def auto_or_number(text: str) -> Any:
    """Return the number that `text` spells. Other text is left for the library to accept or refuse."""
    try:
        return float(text)
    except ValueError:
        return text
