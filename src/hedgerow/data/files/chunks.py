"""A run of a table's rows that knows where each came from."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.data.files.numbers import AMBIGUOUS, has_decimal_commas, may_group_by_points, parse_numbers
from hedgerow.data.names import action_keys
from hedgerow.errors import InputError

CHUNK_CELLS = 2_000_000
MIN_ROWS = 500  # each column of each chunk has a fixed cost, which would swamp a very wide table


def quote(cell: object) -> str:
    """A cell or a header, short and printable, for a message."""
    text = str(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


@dataclass(frozen=True)
class Chunk:
    """Rows of a table. Text files and workbooks give strings; Parquet and frames keep their types."""

    frame: pl.DataFrame
    lines: NDArray[np.int64]  # each row's number as an editor or a spreadsheet shows it, from 1
    place: str  # what stands before that number in a message: "log.csv, line"

    def __len__(self) -> int:
        return len(self.lines)

    def filter(self, keep: pl.Series | NDArray[np.bool_]) -> "Chunk":
        mask = np.asarray(keep)
        return self if mask.all() else Chunk(self.frame.filter(mask), self.lines[mask], self.place)

    def head(self, rows: int) -> "Chunk":
        return Chunk(self.frame.head(rows), self.lines[:rows], self.place)

    def error(self, row: int, column: str, problem: str) -> InputError:
        """An error about one cell; `row` counts from 0 within this chunk."""
        return InputError(f"{self.place} {self.lines[row]}, column {quote(column)}: {problem}.")

    def require(self, good: pl.Series | NDArray[np.bool_], column: str, problem: str) -> None:
        """Refuse the first row that is not `good`, saying "<its cell> <problem>"."""
        mask: Any = good.fill_null(False).to_numpy() if isinstance(good, pl.Series) else good
        if not mask.all():
            row = int(mask.argmin())
            cell = self.frame[column][row]
            raise self.error(row, column, f"{'an empty cell' if cell is None else quote(cell)} {problem}")

    def numbers(self, column: str, *, allow_empty: bool = False) -> NDArray[np.float64]:
        """The column as finite numbers, with NaN for the empty cells if those are allowed."""
        cells = self.frame[column]
        if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
            raise self.error(0, column, f"it holds {cells.dtype} values, not numbers")
        values = parse_numbers(cells).to_numpy()
        good = np.isfinite(values)
        if allow_empty and not good.all():
            good[~good] = action_keys(cells.filter(~good)).is_null().to_numpy()
        if not good.all() and re.match(AMBIGUOUS, str(cells[int(good.argmin())]).strip()):
            self.require(good, column, "can be read two ways; use a decimal point and no thousands separator")
        self.require(good, column, "is not a finite number")
        large = cells.dtype == pl.String and (np.abs(values) > 1).any()
        if large and may_group_by_points(cells) and has_decimal_commas(self.frame):
            unpointed = ~cells.str.contains(".", literal=True).fill_null(False)
            self.require(
                unpointed, column, "can be read two ways beside decimal commas; drop thousands separators"
            )
        return values
