"""Context columns as segments, for the reward model."""

import numpy as np
import polars as pl

from hedgerow.data.files.chunks import holds_scalars
from hedgerow.data.files.numbers import read_numbers
from hedgerow.data.logs.batch import Batch
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats, Integers
from hedgerow.phrases import quote

BANDS = 10
MAX_COLUMNS = 200


class Segments:
    """Makes each value of a column a segment. Many numbers are cut at the `sample`'s deciles."""

    def __init__(self, sample: pl.DataFrame, columns: list[str]) -> None:
        if len(columns) > MAX_COLUMNS:
            raise InputError(f"There are {len(columns):,} context columns; the limit is {MAX_COLUMNS}.")
        self.edges = {name: _edges(sample[name]) for name in columns}
        self.layers = len(self.edges) + 1  # The first layer puts all rows in one segment.

    def of(self, batch: Batch) -> Integers:
        """Return each row's segment in each layer, as a hash."""
        segments = np.zeros((len(batch), self.layers), np.int64)
        for layer, (name, edges) in enumerate(self.edges.items(), 1):
            cells = batch.cells[name]
            if edges is not None:
                cells = pl.Series(edges.searchsorted(read_numbers(cells).to_numpy(), "right"))
            segments[:, layer] = cells.cast(pl.String).hash().to_numpy() >> 32
        return segments


def _edges(cells: pl.Series) -> Floats | None:
    """Return the deciles of a column of many numbers, or None for any other column."""
    if not holds_scalars(cells):
        raise InputError(f"The context column {quote(cells.name)} holds {cells.dtype} values.")
    numbers = read_numbers(cells)
    finite = numbers.filter(numbers.is_finite())
    if numbers.is_nan().any() or finite.n_unique() <= 5 * BANDS:
        return None
    return np.asarray(np.quantile(finite.to_numpy(), np.arange(1, BANDS) / BANDS))
