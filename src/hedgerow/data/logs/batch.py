"""The batches of decisions that the reader of every format yields."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from hedgerow.kernels.arrays import Flags

SCHEMA: dict[str, Any] = {
    "line": pl.Int64(),  # The user finds the row by this number.
    "index": pl.Int64(),  # This numbers the decisions from 0, including skipped ones.
    "id": pl.String(),
    "action": pl.String(),
    "probability": pl.Float64(),
    "reward": pl.Float64(),  # It is in the user's units.
    "kept": pl.Float64(),  # The logger kept the row with this probability, which is 1 - pdrop.
    "slot": pl.Int64(),  # This is the position on the page, from 0.
    "offered": pl.List(pl.String),  # It is null if every action was offered.
    "defaulted": pl.Boolean(),  # The reward never came, and the default stands in for it.
    "skip": pl.String(),  # This says why the row cannot be used.
    "fault": pl.String(),  # This gives the details, if the reason is a mistake in the file.
}


@dataclass(frozen=True)
class Batch:
    """Consecutive decisions. `rows` follows SCHEMA; `cells` holds the other columns that were asked for."""

    rows: pl.DataFrame
    cells: pl.DataFrame
    parse: Callable[[pl.DataFrame], list[Any]] = pl.DataFrame.to_dicts  # It turns `cells` into contexts.

    def __len__(self) -> int:
        return self.rows.height

    def __getitem__(self, part: slice) -> "Batch":
        return Batch(self.rows[part], self.cells[part], self.parse)

    def filter(self, keep: Flags | pl.Series) -> "Batch":
        """Return the rows to `keep`."""
        if keep.all():
            return self
        cells = self.cells.filter(keep) if self.cells.width else self.cells
        return Batch(self.rows.filter(keep), cells, self.parse)

    def with_rows(self, **columns: Any) -> "Batch":
        """Return the batch with these columns set in `rows`."""
        return Batch(self.rows.with_columns(**columns), self.cells, self.parse)

    def contexts(self) -> list[Any]:
        """Return what was known before each decision, as a policy's function receives it."""
        return self.parse(self.cells) if self.cells.width else [{} for _ in range(len(self))]


def standard_rows(**known: Any) -> pl.DataFrame:
    """Return a batch's `rows`, given series or arrays for some of SCHEMA's columns."""
    given = pl.DataFrame({"kept": 1.0, "slot": 0} | known)
    absent = [pl.lit(None, dtype).alias(name) for name, dtype in SCHEMA.items() if name not in given]
    return given.with_columns(absent).select(list(SCHEMA)).cast(pl.Schema(SCHEMA))


def mark_bad(rows: pl.DataFrame, bad: pl.Series, reason: str, fault: pl.Expr) -> pl.DataFrame:
    """Return `rows` with the `bad` ones marked as mistakes, except those that are already skipped."""
    new = pl.when(pl.lit(bad) & pl.col("skip").is_null())
    skip = new.then(pl.lit(reason)).otherwise("skip")
    return rows.with_columns(skip=skip, fault=new.then(fault).otherwise("fault"))
