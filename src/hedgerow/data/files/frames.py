"""Tables whose columns already have types: Parquet files, and Polars and pandas frames."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hedgerow.data.files.chunks import CHUNK_CELLS, MIN_ROWS, Chunk
from hedgerow.errors import InputError


class Frame:
    """A Polars frame, eager or lazy, or a pandas frame, which is converted a slice at a time."""

    def __init__(self, frame: Any, name: str) -> None:
        self.frame, self.name = frame, name
        try:
            columns = frame.collect_schema() if isinstance(frame, pl.LazyFrame) else frame.columns
        except (pl.exceptions.PolarsError, OSError) as error:
            raise self.unreadable(error) from None
        self.header = [str(column) for column in columns]

    def unreadable(self, error: Exception) -> InputError:
        return InputError(f"{self.name} cannot be read: {str(error).splitlines()[0]}.")

    def chunks(self, positions: dict[str, int]) -> Iterator[Chunk]:
        done = 0
        try:
            for frame in self.slices(positions, max(CHUNK_CELLS // max(len(positions), 8), MIN_ROWS)):
                yield Chunk(frame, np.arange(frame.height) + done + 1, f"{self.name}, row")
                done += frame.height
        except (pl.exceptions.PolarsError, OSError) as error:
            raise self.unreadable(error) from None

    def slices(self, positions: dict[str, int], rows: int) -> Iterable[pl.DataFrame]:
        frame = self.frame
        if isinstance(frame, pl.DataFrame):
            return pl.DataFrame({name: frame.to_series(i) for name, i in positions.items()}).iter_slices(rows)
        if isinstance(frame, pl.LazyFrame):
            return self.collect(frame.select(pl.nth(i).alias(name) for name, i in positions.items()), rows)
        return (
            pl.DataFrame({name: from_pandas(frame.iloc[at : at + rows, i]) for name, i in positions.items()})
            for at in range(0, len(frame), rows)
        )

    def collect(self, wanted: pl.LazyFrame, rows: int) -> Iterable[pl.DataFrame]:
        return wanted.collect_batches(chunk_size=rows)


class Parquet(Frame):
    def __init__(self, path: Path) -> None:
        super().__init__(pl.scan_parquet(path, glob=False), path.name)

    def collect(self, wanted: pl.LazyFrame, rows: int) -> Iterable[pl.DataFrame]:
        """By seeking, since a stream reads far ahead and so takes more memory for a longer file."""
        return takewhile(len, (wanted.slice(at, rows).collect() for at in count(0, rows)))


def from_columns(columns: Mapping[Any, Any]) -> pl.DataFrame:
    try:
        return pl.DataFrame({str(name): cells for name, cells in columns.items()}, strict=False)
    except pl.exceptions.ShapeError:
        raise InputError("The dict's columns differ in length.") from None
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise InputError(f"The dict does not hold columns: {str(error).splitlines()[0]}.") from None


def from_pandas(column: Any) -> pl.Series:
    """Unlike `pl.from_pandas`, this needs no pyarrow and accepts a column of mixed types."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    return pl.Series(column.astype("string").to_numpy(dtype=object, na_value=None).tolist(), dtype=pl.String)
