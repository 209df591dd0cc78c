"""Requests held in Polars or pandas, as plain Python. An empty cell of advice abstains."""

from typing import Any

from hedgerow.errors import InputError


def plain_row(advice: Any) -> Any:
    """A pandas series is by expert, and a Polars series is in the experts' order. Anything else is kept."""
    if hasattr(advice, "notna") and advice.ndim == 1:
        return _with_nones(advice).to_dict()
    return by_position(advice)


def plain_rows(batch: Any) -> Any:
    """A frame has a row for each decision and a column for each expert. Anything else is kept."""
    if hasattr(batch, "to_dicts"):
        return batch.to_dicts()
    if not hasattr(batch, "iterrows"):
        return batch
    if batch.columns.has_duplicates:
        raise InputError(f"the advice has two columns named {batch.columns[batch.columns.duplicated()][0]!r}")
    return _with_nones(batch).to_dict("records")


def by_position(column: Any) -> Any:
    """A series as a list, since pandas would take a row's number for a label of its index."""
    return column.to_list() if hasattr(column, "to_list") else column


def _with_nones(cells: Any) -> Any:
    return cells.astype(object).where(cells.notna(), None)
