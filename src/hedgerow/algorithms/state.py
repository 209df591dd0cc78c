"""A learner's saved state.

A learner's `export_state()` returns its "kind", its "version" and its arrays by name, without scratch. They are
views, so the same call serves to save and to load. If it keeps memos, `memo_columns(memos)` names the parts of a
table of them in the same way. A learner without these methods is saved by the names of its fields.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.kernels.arrays import Floats, State


def learner_state(learner: Any) -> State:
    if hasattr(learner, "export_state"):
        return dict(learner.export_state())
    return {"kind": "fields", "version": 1, "fields": dict(arrays_in(learner))}


def memo_columns(learner: Any, memos: Floats) -> State:
    return dict(learner.memo_columns(memos)) if hasattr(learner, "memo_columns") else {"values": memos}


def arrays_in(part: Any, path: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield each array in nested tuples, with its dotted path."""
    if isinstance(part, np.ndarray):
        yield path.removeprefix("."), part
    elif isinstance(part, tuple):
        for field, inner in zip(getattr(part, "_fields", range(len(part))), part, strict=True):
            yield from arrays_in(inner, f"{path}.{field}")
