"""Convert contexts between the two shapes that experts take: rows for functions, and a table for models."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any


def is_one_row(context: Any) -> bool:
    """Return whether `context` is an array or a frame with exactly one row."""
    shape: Any = getattr(context, "shape", ())
    return len(shape) == 2 and shape[0] == 1


def rows_of(contexts: Any) -> list[Any]:
    """Return the rows of a batch of contexts. The rows of a Polars or pandas frame are dicts."""
    if not hasattr(contexts, "columns"):
        return list(contexts)
    return list(contexts.to_dicts() if hasattr(contexts, "to_dicts") else contexts.to_dict("records"))


def as_frame(rows: list[Any], columns: list[str]) -> Any:
    """Return a frame with the given columns, in pandas if it is installed, since most pipelines expect that."""
    library = import_module("pandas" if find_spec("pandas") else "polars")
    return library.DataFrame({column: [row[column] for row in rows] for column in columns})
