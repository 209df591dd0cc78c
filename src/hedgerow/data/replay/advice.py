"""A replay table's advice, in arrays that are allocated once at their final size."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.data.actions import ABSTAIN, UNKNOWN, ActionResolver
from hedgerow.data.advice import ActionEncoder, Probabilities, read_probabilities, write_probabilities
from hedgerow.data.files.chunks import Chunk
from hedgerow.data.layout import AdviceColumns, ColumnGroup, group_codes
from hedgerow.data.names import action_key
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Picks
from hedgerow.kernels.validate import faulty_rows, rescale_rows
from hedgerow.phrases import list_names, quote

MAX_TABLE_ACTIONS = 200_000
MAX_BYTES = 4 * 10**9  # No single array may be larger.

ReadChunks = Callable[[list[str]], Iterator[Chunk]]


def read_advice(
    chunks: ReadChunks, rounds: int, experts: AdviceColumns, actions: ActionResolver
) -> tuple[NDArray[Any], ActionResolver]:
    """Return the advice, as [T, N] codes or [T, N, K] probabilities, and the actions that it refers to.

    Unless `actions` is closed, those are all that were observed or advised, in natural order.
    """
    groups = {name: group for name, group in experts.items() if not isinstance(group, str)}
    named = [name for name in experts if name not in groups]
    for group in groups.values():
        group_codes(group, actions)
    check_size(rounds * len(named) * 2, "advice")
    picks, done = np.empty((rounds, len(named)), np.int16), 0
    encoder = ActionEncoder(actions.resolve_advice)
    for chunk in chunks(named) if named else ():
        codes = encode_columns(chunk, named, encoder, actions)
        picks = picks.astype(code_type(actions), copy=False)
        picks[done : (done := done + len(chunk))] = codes
    if not actions.closed:
        used = [actions.names[code] for code in {*actions.observed.values(), *actions.advised}]
        ordered = ActionResolver(sorted(used, key=_natural_order), actions.matching)
        recode = np.array([*map(ordered.find, actions.names), ABSTAIN], code_type(ordered))
        picks = picks.astype(recode.dtype, copy=False)
        # Indexing copies to 64-bit integers, so it is done a block at a time.
        for block in np.array_split(picks, 1 + picks.size // 2**20):
            block[:] = recode[block]
        actions = ordered
    if not groups:
        return picks, actions

    check_size(8 * rounds * len(experts) * len(actions), "probabilities")
    advice, done = np.zeros((rounds, len(experts), len(actions))), 0
    position = {name: i for i, name in enumerate(experts)}
    for name, column in zip(named, picks.T, strict=True):
        write_probabilities(column, slice(None), advice[:, position[name]])
    codes_of = {name: group_codes(group, actions) for name, group in groups.items()}
    for chunk in chunks([column for group in groups.values() for column in group]):
        rows = advice[done : (done := done + len(chunk))]
        for name, group in groups.items():
            given = Probabilities(codes_of[name], _read_group(chunk, name, group))
            write_probabilities(given, slice(None), rows[:, position[name]])
    return advice, actions


def encode_columns(
    chunk: Chunk, columns: list[str], encoder: ActionEncoder, actions: ActionResolver
) -> Picks:
    """Return the codes [rows, columns]. All are looked up in one call, which keeps wide tables fast."""
    parts = [chunk.scalars(column) for column in columns]
    alike = len({cells.dtype for cells in parts}) == 1
    codes = encoder.encode(pl.concat(parts if alike else [cells.cast(pl.String) for cells in parts]))
    codes = codes.reshape(len(columns), -1).T
    if codes.min() == UNKNOWN or codes.max() >= MAX_TABLE_ACTIONS:
        row, i = np.argwhere((codes == UNKNOWN) | (codes >= MAX_TABLE_ACTIONS))[0].tolist()
        unknown = f"{quote(parts[i][row])} is not one of the actions, which are {list_names(actions.names)}"
        too_many = f"there are more than {MAX_TABLE_ACTIONS:,} different actions"
        raise chunk.error(row, columns[i], unknown if actions.closed else too_many)
    return codes


def code_type(actions: ActionResolver) -> type[np.signedinteger[Any]]:
    """Return the smallest type that holds every action's code."""
    return np.int16 if len(actions) <= np.iinfo(np.int16).max else np.int32


def check_size(size: int, what: str) -> None:
    """Refuse an array of `size` bytes if it is over the limit."""
    if size > MAX_BYTES:
        raise InputError(
            f"The table's {what} would take more than the limit of {MAX_BYTES / 1e9:g} GB; "
            "replay a part of it with --rows or --experts."
        )


def _read_group(chunk: Chunk, expert: str, group: ColumnGroup) -> NDArray[np.float64]:
    shares = read_probabilities(map(chunk.scalars, group))
    if (faults := faulty_rows(shares)).any():
        for column, values in zip(group, shares.T, strict=True):
            chunk.require(values >= 0, column, "is not a probability")
        row = int(faults.argmax())
        raise chunk.error(row, f"{expert}:*", f"the probabilities sum to {shares[row].sum():.4g}, not 1")
    rescale_rows(shares)
    return shares


def _natural_order(name: str) -> tuple[list[tuple[int, str]], str]:
    """Return a sort key that puts '2' before '10', and gives the same order whatever the case."""
    parts = re.split(r"(\d+)", action_key(name))
    return [(len(part) if index % 2 else 0, part) for index, part in enumerate(parts)], name
