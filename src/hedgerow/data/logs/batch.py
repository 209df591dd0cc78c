"""What every reader yields."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from hedgerow.kernels.arrays import Flags

SCHEMA = pl.Schema(
    {
        "line": pl.Int64(),  # where the user finds the row
        "index": pl.Int64(),  # its place among the log's decisions, from 0, skipped ones included
        "id": pl.String(),
        "action": pl.String(),
        "probability": pl.Float64(),
        "reward": pl.Float64(),  # in the user's units
        "kept": pl.Float64(),  # the chance that the logger kept the row: 1 - pdrop
        "slot": pl.Int64(),  # the position on the page, from 0
        "offered": pl.List(pl.String),  # null if every action was
        "skip": pl.String(),  # why the row cannot be used
        "fault": pl.String(),  # the details, if that reason is a mistake in the file
    }
)
WHOLE = re.compile(r"-?(0|[1-9]\d{0,17})", re.ASCII)
FRACTION = re.compile(r"-?(\d+\.\d+|\d+(\.\d+)?[eE][+-]\d+)", re.ASCII)


def typed_rows(cells: pl.DataFrame) -> list[Any]:
    """A dict for each row. Text that is plainly a number, as in a CSV file, becomes one."""
    return [{name: _typed(cell) for name, cell in row.items()} for row in cells.iter_rows(named=True)]


def _typed(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    return int(cell) if WHOLE.fullmatch(cell) else float(cell) if FRACTION.fullmatch(cell) else cell


@dataclass(frozen=True)
class Batch:
    """Consecutive decisions. `rows` follows SCHEMA; `cells` holds the other columns that were asked for."""

    rows: pl.DataFrame
    cells: pl.DataFrame
    parse: Callable[[pl.DataFrame], list[Any]] = pl.DataFrame.to_dicts  # from `cells` to contexts

    def __len__(self) -> int:
        return self.rows.height

    def __getitem__(self, part: slice) -> "Batch":
        return Batch(self.rows[part], self.cells[part], self.parse)

    def filter(self, keep: Flags | pl.Series) -> "Batch":
        if keep.all():
            return self
        return Batch(
            self.rows.filter(keep), self.cells.filter(keep) if self.cells.width else self.cells, self.parse
        )

    def with_rows(self, **columns: Any) -> "Batch":
        return Batch(self.rows.with_columns(**columns), self.cells, self.parse)

    def contexts(self) -> list[Any]:
        """What was known before each decision, as a policy's function receives it."""
        return self.parse(self.cells) if self.cells.width else [{} for _ in range(len(self))]


def standard_rows(**known: Any) -> pl.DataFrame:
    """A batch's `rows` from series or arrays for some of SCHEMA's columns."""
    given = pl.DataFrame({"kept": 1.0, "slot": 0} | known)
    absent = [pl.lit(None, dtype).alias(name) for name, dtype in SCHEMA.items() if name not in given]
    return given.with_columns(absent).select(SCHEMA.names()).cast(SCHEMA)
