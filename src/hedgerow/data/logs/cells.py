"""A column's cells as numbers, where a bad one may be stepped over."""

import polars as pl

from hedgerow.data.files.numbers import parse_numbers
from hedgerow.data.names import action_keys


def is_plain(cells: pl.Series) -> bool:
    """Whether the cells can be read as text."""
    return not (cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration))


def read_numbers(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The numbers, with null for the other cells; and which of those others are not empty."""
    values = parse_numbers(cells).fill_nan(None)
    bad = values.is_null()
    if bad.any():
        where = bad.arg_true()
        bad = bad.scatter(where, action_keys(cells.gather(where)).is_not_null())
    return values, bad
