"""Tables whose columns already have types: Parquet files, and Polars and pandas frames."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np
import polars as pl

from hedgerow.data.files.chunks import CHUNK_CELLS, MIN_ROWS, Rows, select_cells
from hedgerow.errors import InputError


class TypedReader:
    """A Polars frame, eager or lazy, or a pandas frame, which is converted a slice at a time.

    A lazy frame that can `seek`, such as a Parquet file's, is read in slices. Streaming it would read far
    ahead, and so take more memory for a longer file.
    """

    def __init__(self, frame: Any, name: str, *, seek: bool = False) -> None:
        self.frame, self.name, self.seek = frame, name, seek
        try:
            columns = frame.collect_schema() if isinstance(frame, pl.LazyFrame) else frame.columns
        except (pl.exceptions.PolarsError, OSError) as error:
            raise self._unreadable(error) from None
        self.header = [str(column) for column in columns]

    def read(self, positions: dict[str, int]) -> Iterator[Rows]:
        """Yield the columns at `positions`."""
        done = 0
        try:
            for frame in self._slices(positions, max(CHUNK_CELLS // max(len(positions), 8), MIN_ROWS)):
                yield frame, np.arange(frame.height) + done + 1
                done += frame.height
        except (pl.exceptions.PolarsError, OSError) as error:
            raise self._unreadable(error) from None

    def _slices(self, positions: dict[str, int], rows: int) -> Iterable[pl.DataFrame]:
        frame = self.frame
        if isinstance(frame, pl.DataFrame):
            return select_cells(frame, positions).iter_slices(rows)
        if isinstance(frame, pl.LazyFrame):
            wanted = frame.select(pl.nth(i).alias(name) for name, i in positions.items())
            slices = (wanted.slice(at, rows).collect() for at in count(0, rows))
            return takewhile(len, slices) if self.seek else wanted.collect_batches(chunk_size=rows)
        return (
            pl.DataFrame({name: from_pandas(frame.iloc[at : at + rows, i]) for name, i in positions.items()})
            for at in range(0, len(frame), rows)
        )

    def _unreadable(self, error: Exception) -> InputError:
        return InputError(f"{self.name} cannot be read: {str(error).splitlines()[0]}.")


def from_columns(columns: Mapping[Any, Any]) -> pl.DataFrame:
    """Return a dict of columns as a frame."""
    try:
        return pl.DataFrame({str(name): cells for name, cells in columns.items()}, strict=False)
    except pl.exceptions.ShapeError:
        raise InputError("The dict's columns differ in length.") from None
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise InputError(f"The dict does not hold columns: {str(error).splitlines()[0]}.") from None


def from_pandas(column: Any) -> pl.Series:
    """Convert a pandas column. Unlike `pl.from_pandas`, this needs no pyarrow and accepts mixed types."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    return pl.Series(column.astype("string").to_numpy(dtype=object, na_value=None).tolist(), dtype=pl.String)
