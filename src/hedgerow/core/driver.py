"""Driving the compiled engine. Everything here is in positions and arrays, not in names."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow import verdict
from hedgerow.algorithms import Algorithm, Problem
from hedgerow.core import buffers
from hedgerow.core.evidence import EvidenceTracker
from hedgerow.core.parsing import ALL_ELIGIBLE, NO_ADVICE
from hedgerow.core.settings import Settings
from hedgerow.kernels import engine as entries
from hedgerow.kernels.advice import ASLEEP, PICKED, PLAIN
from hedgerow.kernels.arrays import Flags, Floats, Integers, State, padded
from hedgerow.kernels.assignment import assign
from hedgerow.kernels.compiler.jit import bind
from hedgerow.kernels.compiler.pinning import pin
from hedgerow.kernels.delay import new_delay_model
from hedgerow.kernels.engine import Engine
from hedgerow.kernels.ledger import Ledger, new_ledger
from hedgerow.kernels.rounds import new_rounds
from hedgerow.kernels.sampler import FLOORS, new_sampler
from hedgerow.verdict.settings import aim

NONE_RETIRED = np.zeros(0, np.bool_)


class EngineDriver:
    """Owns an engine and its evidence, and replaces the engine's arrays when they need to grow."""

    def __init__(
        self, algorithm: Algorithm, problem: Problem, settings: Settings, seed: int, incumbent: int | None
    ) -> None:
        self.algorithm, self.problem = algorithm, problem
        learner, memo = algorithm.start(problem), algorithm.memo_size(problem)
        ledger = new_ledger(
            buffers.new_buffer(problem, memo, PICKED if problem.advised else PLAIN), problem.actions
        )
        self.counts, self.cursor, policy = ledger.counts, ledger.cursor, ledger.policy
        policy["window"], policy["default_loss"] = settings.window, settings.default_loss
        policy["presumes"] = hasattr(learner, "revise") and settings.missing != "discard"
        policy["max_pending"] = settings.max_pending
        policy["max_span"] = buffers.max_span(problem, memo, ledger.rounds.form())
        sampler = new_sampler(seed, problem.experts, problem.actions)
        self.engine = Engine(learner, sampler, ledger, NONE_RETIRED, np.zeros(1, np.int64))
        self.pinned: Any = None
        self._until = self._pause_at = 0.0
        # These are the entries for single calls, once they have been bound. The first is by the advice's dimensions.
        self.decide: list[Any] = [None] * 3
        self.record: Any = None
        evidence = verdict.start(problem.experts, problem.actions, incumbent, racing=algorithm.forecasts)
        aim(evidence, settings.tolerance, settings.confidence, settings.bounds[1] - settings.bounds[0])
        self.tracker = EvidenceTracker(evidence, 1 - settings.default_loss, algorithm.forecasts)

    def pin(self) -> Any:
        """Return the engine in the form that its entries take fastest. The first call compiles."""
        self.pinned = self.pinned or pin(self.engine)
        return self.pinned

    def bind_decide(self, advice: NDArray[Any]) -> Any:
        decide = self.decide[advice.ndim] = bind(
            entries.decide, self.pin(), np.zeros_like(advice), ALL_ELIGIBLE, 0.0
        )
        return decide

    def bind_record(self) -> Any:
        self.record = bind(entries.record, self.pin(), 0, 0.0, 0.0)
        return self.record

    def record_many(self, numbers: Integers, losses: Floats, now: float) -> Flags:
        accepted = np.zeros(len(numbers), np.bool_)
        entries.record_many(self.pin(), numbers, losses, now, accepted)
        return accepted

    def close_windows(self, now: float) -> None:
        """Close the decisions whose window has passed, and those that no longer fit."""
        self.record_many(np.zeros(0, np.int64), np.zeros(0), now)

    def weights(self, retired: Flags) -> Floats:
        if self.problem.advised or self.algorithm.plays_its_weights:
            entries.weigh(self.pin(), np.where(retired, ASLEEP, 0).astype(np.int32))
            weights = np.where(retired, 0.0, self.engine.learner.weights)
            return weights / float(weights.sum())
        # A copy of the learner makes one decision, which shows its distribution over the actions.
        sizes, memo = (self.problem.experts, self.problem.actions), self.algorithm.memo_size(self.problem)
        sampler, ledger = new_sampler(0, *sizes), new_ledger(new_rounds(1, 1, *sizes, memo, PICKED), sizes[1])
        learner, pause_at = copy.deepcopy(self.engine.learner), np.ones(1, np.int64)
        entries.decide(
            pin(Engine(learner, sampler, ledger, NONE_RETIRED, pause_at)), NO_ADVICE, ~retired, 0.0
        )
        return sampler.mixture

    def make_room(self, form: int, first: int, until: float, now: float) -> None:
        """Make room for advice of `form`, keeping the entries from decision `first` on.

        The engine then runs until its buffers are full, and at most to decision `until`.
        """
        self.tracker.catch_up(self.engine.ledger)
        rounds, decisions = self.engine.ledger.rounds, int(self.counts["decisions"])
        is_full = decisions - self.tracker.counted >= len(rounds.memos)
        if is_full or form > rounds.form() or buffers.entries_needed(decisions - first) > len(rounds.entries):
            saved = self._export_to_fit(self.problem, None, form, first, now)
            self.load_decisions(saved, None, resizing=True)
            rounds = self.engine.ledger.rounds
        self._until = min(until, first + len(rounds.entries))
        self.resume()

    def resume(self) -> bool:
        """Free the slots of closed decisions, and return whether that lets the engine go further."""
        self.tracker.catch_up(ledger := self.engine.ledger)
        before, self._pause_at = (
            self._pause_at,
            min(self._until, self.tracker.counted + len(ledger.rounds.memos)),
        )
        self.engine.pause_at[0] = self._pause_at
        return self._pause_at > before

    def pause(self) -> None:
        """Make the next decision wait for a call to `make_room`."""
        self._until = self._pause_at = self.engine.pause_at[0] = 0

    def grow(self, problem: Problem, retired: Flags, first: int, now: float) -> None:
        """Take on appended experts or actions."""
        self.algorithm.require("takes_new_members", "new experts or actions")
        saved, old = self._export_to_fit(problem, self.engine.learner, PICKED, first, now), self.engine
        learner = self.algorithm.resize(old.learner, problem, retired)
        delay = new_delay_model(problem.actions)
        assign(delay.export_state(), old.ledger.delay.export_state(), resizing=True)
        ledger = self._ledger_with(saved, learner, problem, resizing=True)._replace(delay=delay)
        sampler = new_sampler(0, problem.experts, problem.actions)
        assign(sampler.export_state(), old.sampler.export_state(), resizing=True)
        evidence = verdict.resize(self.tracker.evidence, problem.experts, problem.actions)
        # Everything is built first, so that an interrupt cannot leave parts of different sizes.
        engine = old._replace(learner=learner, sampler=sampler, ledger=ledger)
        self.engine, self.pinned, self.problem, self.tracker.evidence = engine, None, problem, evidence
        self.tracker.preview = None
        self.pause()
        self.set_floors(padded(old.sampler.floors, (problem.experts,)))

    def load_decisions(self, saved: State, learner: Any, *, resizing: bool = False) -> None:
        self._replace(ledger=self._ledger_with(saved, learner, self.problem, resizing=resizing))

    def set_retired(self, retired: Flags) -> None:
        self._replace(retired=retired.copy() if retired.any() else NONE_RETIRED)

    def set_floors(self, floors: Floats) -> None:
        self.engine.sampler.floors[:] = floors
        self.engine.sampler.reserved[FLOORS] = floors.sum()

    def _ledger_with(self, saved: State, learner: Any, problem: Problem, *, resizing: bool) -> Ledger:
        """Return the ledger with new buffers, which suit `problem` and hold the `saved` decisions."""
        ledger, memo = self.engine.ledger, self.algorithm.memo_size(problem)
        rounds = buffers.import_decisions(saved, ledger, learner, problem, memo, resizing=resizing)
        ledger.policy["max_span"] = buffers.max_span(problem, memo, rounds.form())
        return ledger._replace(rounds=rounds)

    def _export_to_fit(self, problem: Problem, learner: Any, form: int, first: int, now: float) -> State:
        """Return the decisions, for buffers that suit `problem` and `form`. If fewer fit, evict the oldest."""
        ledger = self.engine.ledger
        form = max(form, ledger.rounds.form())
        ledger.policy["max_span"] = buffers.max_span(problem, self.algorithm.memo_size(problem), form)
        if self.counts["decisions"] - self.cursor["oldest_pending"] > ledger.policy["max_span"]:
            self.close_windows(now)
        self.tracker.catch_up(ledger)
        return buffers.export_decisions(ledger, learner, first) | {"form": form}

    def _replace(self, **parts: Any) -> None:
        self.engine = self.engine._replace(**parts)
        self.pinned = None
        self.pause()
