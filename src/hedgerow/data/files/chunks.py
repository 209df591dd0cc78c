"""Consecutive rows of a table, with the line numbers that errors name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.data.files.numbers import AMBIGUOUS, Separators, normalise, read_numbers
from hedgerow.errors import InputError
from hedgerow.phrases import quote

CHUNK_CELLS = 2_000_000
MIN_ROWS = 500  # Each column of each chunk has a fixed cost, which would swamp a very wide table.

Rows = tuple[pl.DataFrame, NDArray[np.int64]]  # Each kind of file yields cells, with their line numbers.


def select_cells(frame: pl.DataFrame, positions: dict[str, int], kept: Any = True) -> pl.DataFrame:
    """Return the columns at `positions`, under their names there, with only the rows that are `kept`."""
    cells = pl.DataFrame({name: frame.to_series(i) for name, i in positions.items()})
    return cells if np.all(kept) else cells.filter(kept)


def holds_scalars(cells: pl.Series) -> bool:
    """Return whether the cells can be read as text, unlike lists or objects."""
    dtype = cells.dtype
    return dtype == pl.String or not (dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration))


@dataclass(frozen=True)
class Chunk:
    """Rows of a table. Text files and workbooks give strings; Parquet files and frames keep their types."""

    frame: pl.DataFrame
    lines: NDArray[np.int64]  # Rows are numbered from 1, as an editor or a spreadsheet shows them.
    place: str  # In a message it comes before the number, as in "log.csv, line".
    separators: Callable[[str], Separators]  # It says how to read a column's ambiguous numbers.

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, column: str, problem: str) -> InputError:
        """Return an error about one cell. `row` counts from 0 within this chunk."""
        return InputError(f"{self.place} {self.lines[row]}, column {quote(column)}: {problem}.")

    def require(self, good: NDArray[np.bool_], column: str, problem: str) -> None:
        """Refuse the first row that is not `good`, with the message "<its cell> <problem>"."""
        if not good.all():
            cell = self.frame[column][row := int(good.argmin())]
            raise self.error(row, column, f"{'an empty cell' if cell is None else quote(cell)} {problem}")

    def scalars(self, column: str) -> pl.Series:
        """Return the column, and refuse one of lists, objects or the like."""
        if not holds_scalars(cells := self.frame.get_column(column)):
            raise self.error(0, column, f"it holds {cells.dtype} values, not text or numbers")
        return cells

    def optional_numbers(self, column: str) -> pl.Series:
        """Return the column as floats, with null for an empty cell and NaN for one that is no number."""
        return read_numbers(self.scalars(column), lambda: self.separators(column))

    def numbers(self, column: str) -> NDArray[np.float64]:
        """Return the column as floats, and refuse any cell that is not a finite number."""
        values = self.optional_numbers(column).to_numpy()
        if not (good := np.isfinite(values)).all():
            cell = normalise(self.frame[column].slice(int(good.argmin()), 1).cast(pl.String))
            two_ways = "can be read two ways; use decimal points and no thousands separators in this table"
            problem = two_ways if cell.str.contains(AMBIGUOUS)[0] else "is not a finite number"
            self.require(good, column, problem)
        return values
