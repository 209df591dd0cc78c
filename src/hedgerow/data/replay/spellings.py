"""Cells as small integers: one code for each way that the file spells something."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.data.files.chunks import Chunk
from hedgerow.errors import InputError

MAX_SPELLINGS = 200_000
MAX_BYTES = 4 * 10**9  # of any one array
EMPTY = -1

Codes = NDArray[np.signedinteger[Any]]


def code_type(count: int) -> type[np.signedinteger[Any]]:
    return np.int16 if count <= np.iinfo(np.int16).max else np.int32


def check_size(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The table's {what} would take more than the limit of {MAX_BYTES / 1e9:g} GB; "
            "replay a part of it with --rows or --experts."
        )


class Spellings:
    def __init__(self) -> None:
        self.texts: list[str] = []  # by code
        self.enum = pl.Enum([])

    def add(self, texts: Iterable[str]) -> None:
        self.texts.extend(texts)
        self.enum = pl.Enum(self.texts)

    def encode(self, chunk: Chunk, columns: Sequence[str]) -> Codes:
        """[rows, columns] codes, with EMPTY for a null. All the columns are looked up in one call."""
        cells = pl.concat([as_text(chunk, column) for column in columns])
        coded = cells.cast(self.enum, strict=False)
        if coded.null_count() > cells.null_count():
            fresh = (coded.is_null() & cells.is_not_null()).arg_true()
            fresh = fresh.gather(cells.gather(fresh).arg_unique())
            if len(fresh) > (room := MAX_SPELLINGS - len(self.texts)):
                column, row = divmod(fresh[room], len(chunk))
                raise chunk.error(row, columns[column], f"more than {MAX_SPELLINGS:,} different actions")
            self.add(cells.gather(fresh))
            coded = cells.cast(self.enum)
        codes = coded.to_physical().cast(pl.Int32).fill_null(EMPTY).to_numpy()
        return codes.astype(code_type(len(self.texts))).reshape(len(columns), -1).T


def as_text(chunk: Chunk, column: str) -> pl.Series:
    cells = chunk.frame.get_column(column)
    if not is_plain(cells):
        raise chunk.error(0, column, f"it holds {cells.dtype} values, not actions")
    return cells if cells.dtype == pl.String else cells.cast(pl.String)


def is_plain(cells: pl.Series) -> bool:
    dtype = cells.dtype
    return dtype == pl.String or not (dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration))
