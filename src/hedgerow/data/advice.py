"""Columns of advice as arrays: codes for named actions, and matrices for probabilities."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.data.actions import ABSTAIN
from hedgerow.data.files.numbers import read_numbers
from hedgerow.kernels.arrays import Floats, Picks

FIRST_CELLS = 1000


class Probabilities(NamedTuple):
    """One expert's probabilities for some of the actions. A row of zeros abstains."""

    actions: Picks | list[int]  # [M] These are the actions' codes.
    shares: Floats  # [rows, M]
    checked: bool = False  # If this is set, they are known to be valid.


class ActionEncoder:
    """Turns columns of cells into codes, calling `resolve` only once for each spelling."""

    def __init__(self, resolve: Callable[[str], int]) -> None:
        self.resolve = resolve
        self.spellings, self.codes = pl.Enum([]), pl.Series(dtype=pl.Int32)

    def encode(self, cells: pl.Series) -> Picks:
        """Return each cell's code, with ABSTAIN for a null."""
        if cells.dtype.is_integer() and not cells.has_nulls() and len(cells):
            numbers = cells.to_numpy()
            if numbers.min() >= 0 and numbers.max() < len(numbers):  # Small integers need not become text.
                present = np.flatnonzero(np.bincount(numbers.astype(np.int64, copy=False)))
                codes = np.zeros(present[-1] + 1, np.int32)
                codes[present] = [self.resolve(str(number)) for number in present.tolist()]
                return np.asarray(codes[numbers])
        text = cells.cast(pl.String)
        if len(text) > FIRST_CELLS and self.codes.is_empty():
            self.encode(text.head(FIRST_CELLS))  # These usually hold every spelling, which saves a pass.
        places = text.cast(self.spellings, strict=False)
        if places.null_count() > text.null_count():
            new = text.filter(places.is_null()).drop_nulls().unique(maintain_order=True)
            self.codes.extend(pl.Series([self.resolve(spelling) for spelling in new], dtype=pl.Int32))
            self.spellings = pl.Enum(pl.concat([self.spellings.categories, new]))
            places = text.cast(self.spellings)
        return self.codes.gather(places.to_physical()).fill_null(ABSTAIN).to_numpy()


def read_probabilities(columns: Iterable[pl.Series]) -> Floats:
    """Return the cells as [rows, columns], with 0 for an empty cell and NaN for one that is no number."""
    numbers = map(read_numbers, columns)
    return np.array([(cells.fill_null(0) if cells.has_nulls() else cells).to_numpy() for cells in numbers]).T


def write_probabilities(advice: NDArray[Any] | Probabilities, rows: slice, out: Floats) -> None:
    """Write these `rows` of one expert's advice into zeros [rows, K]. A named action gets probability 1."""
    if isinstance(advice, Probabilities):
        count = len(advice.actions)
        in_order = np.array_equal(advice.actions, np.arange(count))  # A slice is several times faster.
        out[:, slice(count) if in_order else advice.actions] = advice.shares[rows]
    else:
        out[np.arange(len(out)), advice[rows].clip(0)] = advice[rows] >= 0
