"""Context columns as segments, for the reward model."""

import numpy as np
import polars as pl

from hedgerow.data.files.chunks import quote
from hedgerow.data.logs.batch import Batch
from hedgerow.data.logs.cells import is_plain, read_numbers
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats, Integers

BANDS = 10
MAX_COLUMNS = 200


class Segments:
    """Each value of a column is a segment. A column of many numbers is cut at the `sample`'s deciles."""

    def __init__(self, sample: pl.DataFrame, columns: list[str]) -> None:
        if len(columns) > MAX_COLUMNS:
            raise InputError(f"There are {len(columns):,} context columns; the limit is {MAX_COLUMNS}.")
        self.edges = {name: _edges(sample[name]) for name in columns}
        self.layers = len(self.edges) + 1  # the first has one segment, for all rows

    def of(self, batch: Batch) -> Integers:
        segments = np.zeros((len(batch), self.layers), np.int64)
        for layer, (name, edges) in enumerate(self.edges.items(), 1):
            cells = batch.cells[name]
            if edges is not None:
                cells = pl.Series(edges.searchsorted(read_numbers(cells)[0].to_numpy(), "right"))
            segments[:, layer] = cells.cast(pl.String).hash().to_numpy() >> 32
        return segments


def _edges(cells: pl.Series) -> Floats | None:
    if not is_plain(cells):
        raise InputError(f"The context column {quote(cells.name)} holds {cells.dtype} values.")
    numbers, bad = read_numbers(cells)
    numbers = numbers.filter(numbers.is_finite())
    if bad.any() or numbers.n_unique() <= 5 * BANDS:
        return None
    return np.asarray(np.quantile(numbers.to_numpy(), np.arange(1, BANDS) / BANDS))
