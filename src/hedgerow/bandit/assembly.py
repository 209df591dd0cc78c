"""Putting an engine together, and making room in it. Compiled code allocates nothing itself."""

from typing import Any

import numpy as np

from hedgerow.algorithms import Algorithm, Problem
from hedgerow.core.parsing import EVERYONE
from hedgerow.core.settings import Settings
from hedgerow.kernels.advice import PICKED, PLAIN, SOFT
from hedgerow.kernels.arrays import Integers
from hedgerow.kernels.engine import Engine
from hedgerow.kernels.ledger import TALLY, Ledger
from hedgerow.kernels.rounds import ENTRY, RoundBuffer, chances_kept, new_rounds
from hedgerow.kernels.sampler import new_sampler

MAX_RING_BYTES = 2**31
BATCH_BYTES = 2**17


def new_engine(algorithm: Algorithm, problem: Problem, settings: Settings, seed: int) -> Engine:
    learner, tally = algorithm.start(problem), np.zeros(1, TALLY)
    tally["window"], tally["default"] = settings.window, settings.default_loss
    tally["max_pending"], tally["remember"] = settings.max_pending, settings.remember
    tally["presumes"] = hasattr(learner, "revise") and settings.missing != "discard"
    tally["horizon"], tally["newest"] = algorithm.last_round or 2**62, -1
    form, memo = PICKED if problem.advised else PLAIN, algorithm.memo_size(problem)
    tally["max_span"] = span_limit(problem, memo, form)
    ledger = Ledger(rings_for(1, 1024, problem, memo, form), tally)
    return Engine(learner, new_sampler(seed, problem.experts, problem.actions), ledger, EVERYONE)


def form_of(rounds: RoundBuffer) -> int:
    """The most general form of advice that the rings have room for."""
    return SOFT if rounds.shares.size else PICKED if rounds.picks.size else PLAIN


def decision_bytes(problem: Problem, memo: int, form: int) -> int:
    return (
        ENTRY.itemsize
        + 8 * (memo + chances_kept(problem.experts, problem.actions, form))
        + problem.experts * (4 * (form >= PICKED) + 8 * problem.actions * (form == SOFT))
    )


def span_limit(problem: Problem, memo: int, form: int) -> int:
    """The most whole decisions that fit in memory, with a ring's one slot to spare."""
    return (1 << max((MAX_RING_BYTES // decision_bytes(problem, memo, form)).bit_length() - 1, 1)) - 1


def rings_for(whole: int, history: int, problem: Problem, memo: int, form: int) -> RoundBuffer:
    """At least a batch of slots: closed decisions wait there, to be counted while in the processor's cache."""
    batch = min(BATCH_BYTES // decision_bytes(problem, memo, form), 256, span_limit(problem, memo, form))
    return new_rounds(max(whole, batch), history, problem.experts, problem.actions, memo, form)


def live_numbers(ledger: Ledger) -> tuple[Integers, Integers]:
    """The decisions that are kept whole, and those whose entries are remembered."""
    head, decisions = ledger.tally["head"][0], ledger.tally["decisions"][0]
    return np.arange(head, decisions), np.arange(oldest_remembered(ledger), decisions)


def oldest_remembered(ledger: Ledger) -> int:
    tally = ledger.tally[0]
    return max(min(int(tally["head"]), int(tally["decisions"] - tally["remember"])), 0)


def refitted(ledger: Ledger, problem: Problem, memo: int, form: int) -> Ledger:
    """The same decisions in rings that fit `problem` and `form`, with room for at least one more."""
    old, (whole, remembered) = ledger.rounds, live_numbers(ledger)
    history = max(len(remembered) + 1, len(old.entries))
    new = rings_for(len(whole) + 1, history, problem, memo, form)
    new.entries[remembered % len(new.entries)] = old.entries[remembered % len(old.entries)]
    sources, targets = whole % len(old.memos), whole % len(new.memos)
    for before, after in (old.picks, new.picks), (old.shares, new.shares), (old.memos, new.memos):
        corner: Any = (targets, *map(slice, before.shape[1:]))
        after[corner] = before[sources]
    if new.chances.size:
        new.chances[targets, : old.chances.shape[1]] = old.chances[sources]
    if problem.experts > len(old.identity):  # a new action was asleep in the rounds before it came
        plain = whole[new.entries["form"][whole % len(new.entries)] == PLAIN]
        new.picks[plain % len(new.memos), : len(old.identity)] = old.identity
        new.entries["form"][plain % len(new.entries)] = PICKED
    return ledger._replace(rounds=new)
