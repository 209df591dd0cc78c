"""The `bandit_feedback` dict of the Open Bandit Pipeline: arrays, with actions and positions from 0."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from hedgerow.data.logs.batch import Batch, standard_rows
from hedgerow.data.logs.log import Log
from hedgerow.data.logs.options import LogOptions, declared_actions
from hedgerow.errors import InputError

ROLES = {"action": "action", "reward": "reward", "pscore": "probability", "position": "slot"}
ROWS = 100_000


def open_obp(feedback: Mapping[str, Any], options: LogOptions) -> Log:
    """Check the dict's arrays, and return them as a log."""
    options.refuse("obp's dict", "format", "action", "reward", "loss", "probability", "id", "missing_reward")
    arrays = {key: np.asarray(feedback[key]) for key in ROLES if feedback.get(key) is not None}
    for key in ("action", "reward", "pscore"):
        if key not in arrays:
            raise InputError(f"obp's dict needs {key!r}. Pass any other table as a DataFrame.")
    rounds = arrays["action"].size
    for key, array in arrays.items():
        whole = key in ("action", "position")
        if array.shape != (rounds,) or array.dtype.kind not in ("iu" if whole else "biuf"):
            raise InputError(f"obp's {key!r} must be {rounds:,} {'integers' if whole else 'numbers'}.")
    context = None if feedback.get("context") is None else np.asarray(feedback["context"])
    if context is not None and (context.ndim != 2 or len(context) != rounds):
        raise InputError(f"obp's 'context' must be a matrix of {rounds:,} rows.")
    columns = [] if context is None else [f"context_{i}" for i in range(context.shape[1])]

    def read(wanted: list[str]) -> Iterator[Batch]:
        for start in range(0, rounds, ROWS):
            part = slice(start, start + ROWS)
            index = np.arange(start, min(start + ROWS, rounds))
            cells = {} if context is None else {name: context[part, columns.index(name)] for name in wanted}
            known = {ROLES[key]: array[part] for key, array in arrays.items()}
            yield Batch(standard_rows(line=index, index=index, **known), pl.DataFrame(cells))

    actions = declared_actions(feedback.get("n_actions") if options.actions is None else options.actions)
    return Log("obp", "obp's dict, index", options, actions, columns, read)
