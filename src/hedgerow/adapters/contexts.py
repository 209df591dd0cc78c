"""Contexts in the two shapes that experts take: a row at a time for functions, a table for models."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any


def is_one_row(context: Any) -> bool:
    shape: Any = getattr(context, "shape", ())
    return len(shape) == 2 and shape[0] == 1


def rows_of(contexts: Any) -> list[Any]:
    """The rows of a Polars or pandas frame are dicts."""
    if not hasattr(contexts, "columns"):
        return list(contexts)
    return list(contexts.to_dicts() if hasattr(contexts, "to_dicts") else contexts.to_dict("records"))


def as_frame(rows: list[Any], columns: list[str]) -> Any:
    """The columns that a model was fitted on, in their order. Pipelines most often expect pandas."""
    library = import_module("pandas" if find_spec("pandas") else "polars")
    return library.DataFrame({column: [row[column] for row in rows] for column in columns})
