"""Sizing the buffers of recent decisions, and moving decisions in and out. Compiled code cannot allocate."""

from typing import Any

import numpy as np

from hedgerow.algorithms import Problem
from hedgerow.algorithms.state import memo_columns
from hedgerow.kernels.advice import PICKED, PLAIN, SOFT
from hedgerow.kernels.arrays import State
from hedgerow.kernels.assignment import assign
from hedgerow.kernels.ledger import Ledger
from hedgerow.kernels.rounds import ENTRY, RoundBuffer, distribution_size, new_rounds

VERSION = 1  # This is the version of the saved decisions.
MAX_BUFFER_BYTES = 2**31
BATCH_BYTES = 2**17
MIN_ENTRIES = 1024


def decision_bytes(problem: Problem, memo: int, form: int) -> int:
    advice = problem.experts * (4 * (form >= PICKED) + 8 * problem.actions * (form == SOFT))
    return (
        ENTRY.itemsize + advice + 8 * (memo + distribution_size(problem.experts, problem.actions, form, memo))
    )


def max_span(problem: Problem, memo: int, form: int) -> int:
    """Return how many whole decisions fit in memory, with one slot to spare."""
    return (1 << max((MAX_BUFFER_BYTES // decision_bytes(problem, memo, form)).bit_length() - 1, 1)) - 1


def new_buffer(
    problem: Problem, memo: int, form: int, whole: int = 0, kept: int = 0, origin: int = 0
) -> RoundBuffer:
    """Make room for more than `whole` decisions, and for the entries of more than `kept`.

    There is room for at least a batch: closed decisions wait there, to be counted while in the processor's cache.
    """
    batch = min(BATCH_BYTES // decision_bytes(problem, memo, form), 256, max_span(problem, memo, form))
    history = max(entries_needed(kept), MIN_ENTRIES)
    return new_rounds(max(whole + 1, batch), history, problem.experts, problem.actions, memo, form, origin)


def entries_needed(kept: int) -> int:
    """Leave an eighth to spare, so that the engine seldom pauses."""
    return kept + kept // 8 + 1


def ring_slots(first: int, count: int, length: int) -> Any:
    """Return the index of consecutive slots in a ring. It is a slice, which copies nothing, unless they wrap."""
    first %= length
    return (
        slice(first, first + count) if first + count <= length else np.arange(first, first + count) % length
    )


def columns(rounds: RoundBuffer, learner: Any, slots: Any) -> State:
    """Return the advice, distributions and memos in these slots. A slice gives views.

    `learner` names the parts of the memos. Where their layout does not matter, None is faster.
    """
    named = {name: getattr(rounds, name)[slots] for name in ("picks", "shares", "distributions")}
    return named | {"memos": memo_columns(learner, rounds.memos[slots])}


def export_decisions(ledger: Ledger, learner: Any, first: int) -> State:
    """Return the entries from decision `first` on, and all else from the oldest pending decision on."""
    rounds, stop = ledger.rounds, ledger.counts["decisions"]
    oldest = ledger.cursor["oldest_pending"]
    whole = columns(rounds, learner, ring_slots(rounds.slot(oldest), stop - oldest, len(rounds.memos)))
    entries = rounds.entries[ring_slots(first, stop - first, len(rounds.entries))]
    return {"version": VERSION, "form": rounds.form(), "entries": entries, "whole": whole}


def import_decisions(
    saved: State, ledger: Ledger, learner: Any, problem: Problem, memo: int, *, resizing: bool = False
) -> RoundBuffer:
    """Return new buffers that hold the `saved` decisions of `ledger`, with room for more."""
    oldest, stop = int(ledger.cursor["oldest_pending"]), int(ledger.counts["decisions"])
    whole, kept = stop - oldest, len(saved["entries"]["time"])
    rounds = new_buffer(problem, memo, saved["form"], whole, kept, oldest)
    assign(entries := np.zeros(kept, ENTRY), saved["entries"])
    live, kept_whole = columns(rounds, learner, slice(whole)), dict(saved["whole"])
    if not kept_whole["distributions"].size:
        del kept_whole["distributions"]  # They stay unknown, whether or not there is room for them now.
    assign(live, kept_whole, resizing=resizing)
    # A new action was asleep in the earlier rounds.
    if problem.experts > len(known := ledger.rounds.identity):
        forms = entries["form"][kept - whole :]
        rounds.picks[:whole][forms == PLAIN, : len(known)] = known
        forms[forms == PLAIN] = PICKED
    rounds.entries[ring_slots(stop - kept, kept, len(rounds.entries))] = entries
    return rounds
