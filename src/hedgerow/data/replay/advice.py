"""A replay table's advice: columns of action names, and groups of columns of probabilities."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from hedgerow.data.files.chunks import Chunk, quote
from hedgerow.data.files.headers import list_names
from hedgerow.data.replay.actions import UNKNOWN, Actions
from hedgerow.data.replay.experts import Experts
from hedgerow.data.replay.spellings import Codes, Spellings, check_size
from hedgerow.errors import InputError

ROUNDING_PER_CELL = 0.005 + 1e-9  # probabilities are often saved with two decimals
MAX_ROUNDING = 0.05


def read_picks(
    chunks: Iterable[Chunk],
    rounds: int,
    columns: Sequence[str],
    spellings: Spellings,
    allowed: Actions | None,
) -> Codes:
    """[T, N] codes of spellings. If `allowed` is given, any other action is refused."""
    picks: Codes = np.empty((rounds, len(columns)), np.int16)
    done = 0
    for chunk in chunks:
        seen = len(spellings.texts)
        codes = spellings.encode(chunk, columns)
        if allowed is not None:
            unknown = seen + np.flatnonzero(allowed.codes(spellings.texts[seen:]) == UNKNOWN)
            if len(unknown):
                row, expert = np.argwhere(np.isin(codes, unknown))[0]
                cell = quote(spellings.texts[codes[row, expert]])
                problem = f"{cell} is not one of the actions, which are {list_names(allowed.names)}"
                raise chunk.error(row, columns[expert], problem)
        picks = picks.astype(codes.dtype, copy=False)
        picks[done : done + len(chunk)] = codes
        done += len(chunk)
    return picks


def read_probabilities(
    chunks: Iterable[Chunk], experts: Experts, actions: Actions, picks: Codes
) -> NDArray[np.float64]:
    """[T, N, K] for all the experts; those in `picks` give their action probability 1."""
    shape = len(picks), len(experts.names), len(actions.names)
    check_size(8 * shape[0] * shape[1] * shape[2], "probabilities")
    advice = np.zeros(shape)
    place = {name: index for index, name in enumerate(experts.names)}
    for name, column in zip(experts.named, picks.T, strict=True):
        awake = np.flatnonzero(column >= 0)
        advice[awake, place[name], column[awake]] = 1.0

    positions = {name: action_positions(group, actions) for name, group in experts.groups.items()}
    done = 0
    for chunk in chunks:
        rows = advice[done : done + len(chunk)]
        for name, group in experts.groups.items():
            rows[:, place[name], positions[name]] = distributions(chunk, name, list(group))
        done += len(chunk)
    return advice


def action_positions(group: dict[str, str], actions: Actions) -> list[int]:
    columns: dict[int, str] = {}
    for column, action in group.items():
        if (position := actions.index(action)) < 0:
            raise InputError(f"Column {quote(column)} is for none of {list_names(actions.names, 'or')}.")
        if columns.setdefault(position, column) != column:
            raise InputError(f"Columns {quote(columns[position])} and {quote(column)} are for one action.")
    return list(columns)


def distributions(chunk: Chunk, expert: str, columns: list[str]) -> NDArray[np.float64]:
    """One expert's rows, each summing to 1 or, where it abstains, to 0."""
    shares = np.empty((len(columns), len(chunk)))
    for share, column in zip(shares, columns, strict=True):
        share[:] = np.nan_to_num(chunk.numbers(column, allow_empty=True))
        chunk.require((share >= 0) & (share <= 1 + 1e-6), column, "is not a probability between 0 and 1")
    sums = shares.sum(axis=0)
    faults = (sums > 0) & (np.abs(sums - 1) > min(ROUNDING_PER_CELL * len(columns), MAX_ROUNDING))
    if faults.any():
        row = int(faults.argmax())
        raise chunk.error(row, f"{expert}:*", f"the probabilities sum to {sums[row]:.4g}, not 1")
    return np.transpose(shares / np.where(sums > 0, sums, 1.0))
