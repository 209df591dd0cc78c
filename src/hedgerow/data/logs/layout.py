"""Which of a log's columns hold policies: a column of action names, or a group `POLICY:ACTION`."""

import numpy as np
import polars as pl

from hedgerow.data.logs import columns as own
from hedgerow.data.logs.cells import is_plain, read_numbers
from hedgerow.data.names import action_key, action_keys

Layout = dict[str, str | dict[str, str]]  # each policy's column, or its column for each action
SAMPLE_ROWS = 2000


def find_layout(sample: pl.DataFrame, actions: list[str]) -> Layout:
    """Every column of `sample` as a policy, or as part of one. `actions` are those known so far."""
    keys = set(map(action_key, actions))
    sample = pl.DataFrame([cells.head(SAMPLE_ROWS) for cells in sample if is_plain(cells)])
    labels = {column: column.removeprefix(own.ADVICE) for column in sample.columns}
    numeric = [name for name, label in labels.items() if ":" in label and _is_numeric(sample[name])]
    owners = {
        next((head for head, tail in _cuts(labels[name]) if action_key(tail) in keys), "") for name in numeric
    }
    groups: dict[str, dict[str, str]] = {}
    for name in numeric:
        for owner, action in reversed(_cuts(labels[name])):
            if owner and owner in owners and owner not in labels.values():
                groups.setdefault(owner, {})[action] = name
                break
    grouped = {
        name: owner
        for owner, group in groups.items()
        if _holds_probabilities(sample[list(group.values())], keys)
        for name in group.values()
    }
    return {
        grouped.get(name, label): groups[grouped[name]] if name in grouped else name
        for name, label in labels.items()
    }


def names_actions(cells: pl.Series, actions: list[str]) -> bool:
    """Whether a column looks like advice. Numbers can match by chance, so most of them must."""
    given = action_keys(cells.head(SAMPLE_ROWS)).drop_nulls()
    matches = given.is_in(list(map(action_key, actions)))
    numbers = given.cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        return bool(matches.any())
    return 2 * matches.sum() > len(given) and bool((matches | (numbers == numbers.round())).all())


def holds_fractions(cells: pl.Series, actions: list[str]) -> bool:
    """Whether what should name actions looks like probabilities instead."""
    numbers = cells.head(SAMPLE_ROWS).cast(pl.String).cast(pl.Float64, strict=False)
    return bool(((numbers > 0) & (numbers < 1)).any()) and not names_actions(cells, actions)


def _cuts(label: str) -> list[tuple[str, str]]:
    """Each way to cut at a colon, since the names of policies and of actions may hold colons too."""
    return [(label[:at], label[at + 1 :].strip()) for at, letter in enumerate(label) if letter == ":"]


def _is_numeric(cells: pl.Series) -> bool:
    values, bad = read_numbers(cells)
    return bad.sum() <= values.count()


def _holds_probabilities(group: pl.DataFrame, keys: set[str]) -> bool:
    """False for policies named like `model:1` and `model:2`, whose cells are numbered actions."""
    sums = sum(read_numbers(cells)[0].fill_null(0).to_numpy() for cells in group)
    if group.width > 1 and np.isin(np.round(sums, 2), (0, 1)).all():
        return True
    return not all(keys.issuperset(action_keys(cells).drop_nulls()) for cells in group)
