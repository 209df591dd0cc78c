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
RING_BYTES = 2**22  # The ring holds about this much at most, and so does a page before it is packed.
BATCH_BYTES = 2**17
MIN_ENTRIES = 1024
MAX_PAGE_BITS = 6


def decision_bytes(problem: Problem, memo: int, form: int) -> int:
    advice = problem.experts * (4 * (form >= PICKED) + 8 * problem.actions * (form == SOFT))
    return (
        ENTRY.itemsize + advice + 8 * (memo + distribution_size(problem.experts, problem.actions, form, memo))
    )


def ring_bits(problem: Problem, memo: int, form: int) -> int:
    """Return the logarithm of how many whole decisions the ring may hold."""
    return max((RING_BYTES // decision_bytes(problem, memo, form)).bit_length() - 1, 0)


def page_bits(problem: Problem, memo: int) -> int:
    return min(ring_bits(problem, memo, SOFT if problem.advised else PICKED), MAX_PAGE_BITS)


def new_buffer(
    problem: Problem, memo: int, form: int, whole: int = 0, kept: int = 0, origin: int = 0
) -> RoundBuffer:
    """Make room for more than `whole` decisions, and for the entries of more than `kept`.

    There is room for at least a batch: closed decisions wait there, to be counted while in the processor's cache.
    """
    batch = min(min(BATCH_BYTES, RING_BYTES // 2) // decision_bytes(problem, memo, form), 256)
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


def export_decisions(ledger: Ledger, learner: Any, first: int, sealed: int) -> State:
    """Return the ring's entries from decision `first` on, and all else from its oldest pending decision on."""
    rounds, stop = ledger.rounds, ledger.counts["decisions"]
    start = max(ledger.cursor["oldest_pending"], sealed)
    whole = columns(rounds, learner, ring_slots(rounds.slot(start), stop - start, rounds.capacity()))
    entries = rounds.entries[ring_slots(first, stop - first, len(rounds.entries))]
    return {"version": VERSION, "form": rounds.form(), "entries": entries, "whole": whole}


def import_decisions(
    saved: State, ledger: Ledger, learner: Any, problem: Problem, memo: int, *, resizing: bool = False
) -> RoundBuffer:
    """Return new buffers that hold the `saved` decisions of `ledger`, with room for more."""
    stop, whole, kept = (
        int(ledger.counts["decisions"]),
        len(saved["whole"]["picks"]),
        len(saved["entries"]["time"]),
    )
    rounds = new_buffer(problem, memo, saved["form"], whole, kept, stop - whole)
    assign(entries := np.zeros(kept, ENTRY), saved["entries"])
    fill(columns(rounds, learner, slice(whole)), saved["whole"], resizing=resizing)
    leave_asleep(rounds, entries["form"][kept - whole :], len(ledger.rounds.identity))
    rounds.entries[ring_slots(stop - kept, kept, len(rounds.entries))] = entries
    return rounds


def fill(live: State, saved: State, *, resizing: bool) -> None:
    """Copy from one result of `columns` to another. Distributions that were not kept stay unknown."""
    known = {name: it for name, it in saved.items() if name != "distributions" or it.size}
    assign(live, known, resizing=resizing)


def leave_asleep(rounds: RoundBuffer, forms: Any, known: int) -> None:
    """Without experts, make the actions after the `known` ones asleep in the first rounds, whose `forms` these are."""
    if len(rounds.identity) > known:
        rounds.picks[: len(forms)][forms == PLAIN, :known] = rounds.identity[:known]
        forms[forms == PLAIN] = PICKED
