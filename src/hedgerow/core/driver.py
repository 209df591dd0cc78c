"""Driving the compiled engine. Everything here is in positions and arrays, not in names."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow import verdict
from hedgerow.algorithms import Algorithm, Problem
from hedgerow.core import buffers
from hedgerow.core.drawing import EngineCopy
from hedgerow.core.eviction import EvictionAlarm
from hedgerow.core.evidence import EvidenceTracker
from hedgerow.core.pages import MIN_TABLE, Pages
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
from hedgerow.kernels.pages import new_table
from hedgerow.kernels.sampler import FLOORS, new_sampler
from hedgerow.verdict.settings import aim

NONE_RETIRED = np.zeros(0, np.bool_)
NO_DECISIONS = np.zeros(0, np.int64)
READ_AHEAD = 1024  # The pages of this many reports are looked at together.


class EngineDriver:
    """Owns an engine, its pages and its evidence, and replaces the engine's arrays when they need to grow."""

    def __init__(
        self,
        algorithm: Algorithm,
        problem: Problem,
        settings: Settings,
        seed: int,
        incumbent: int | None,
        pages: type[Pages],
    ) -> None:
        self.algorithm, self.problem, self._remember = algorithm, problem, settings.remember
        learner, memo = algorithm.start(problem), algorithm.memo_size(problem)
        rounds = buffers.new_buffer(problem, memo, PICKED if problem.advised else PLAIN)
        ledger = new_ledger(rounds, new_table(buffers.page_bits(problem, memo), MIN_TABLE))
        self.pages, self.counts, self.cursor = pages(ledger, learner), ledger.counts, ledger.cursor
        sampler = new_sampler(seed, problem.experts, problem.actions)
        self.engine = Engine(learner, sampler, ledger, NONE_RETIRED, np.zeros(1, np.int64))
        self.pinned: Any = None
        self._until = self._pause_at = 0.0
        # These are the entries for single calls, once they have been bound. The first is by the advice's dimensions.
        self.decide: list[Any] = [None] * 3
        self.record: Any = None
        self._weigh: Any = None
        evidence = verdict.start(problem.experts, problem.actions, incumbent, racing=algorithm.forecasts)
        self.tracker = EvidenceTracker(evidence, self.pages, algorithm.forecasts)
        self.apply(settings)

    def apply(self, settings: Settings) -> None:
        """Tell the ledger and the evidence about new settings."""
        policy, self._alarm = self.engine.ledger.policy, EvictionAlarm(settings, is_on=self.pages.warns)
        policy["window"], policy["default_loss"] = settings.window, settings.default_loss
        policy["presumes"] = hasattr(self.engine.learner, "revise") and settings.missing != "discard"
        policy["max_pending"] = settings.max_pending or self.pages.max_pending
        policy["must_warn"], self.tracker.default = self._alarm.is_on, 1 - settings.default_loss
        aim(
            self.tracker.evidence,
            settings.tolerance,
            settings.confidence,
            settings.bounds[1] - settings.bounds[0],
        )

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
        accepted, done = np.zeros(len(numbers), np.bool_), 0
        while (
            more := entries.record_many(self.pin(), numbers[done:], losses[done:], now, accepted[done:])
        ) >= 0:
            done += more
            self.load_pages(numbers[done : done + READ_AHEAD])
        return accepted

    def close_windows(self, now: float) -> bool:
        """Close the decisions whose window has passed, and return whether there were any."""
        if is_overdue := self.engine.ledger.is_overdue(now):
            self.record_many(NO_DECISIONS, np.zeros(0), now)
        return is_overdue

    def load_pages(self, numbers: Integers) -> None:
        """Bring into memory the pages that the engine needs next, and those of the first of these decisions."""
        ledger, pages = self.engine.ledger, self.pages
        self.tracker.catch_up(ledger)
        pages.trim(may_write=True)
        ahead = np.arange(5) << pages.bits
        pages.load(np.concatenate([self.cursor["oldest_pending"] + ahead, self.cursor["next_turn"] + ahead]))
        pages.load(numbers)
        if not ledger.is_overdue(now := float(self.cursor["now"])):
            self._alarm.check(ledger, now, room=0)

    def weights(self, retired: Flags) -> Floats:
        if self.problem.advised or self.algorithm.plays_its_weights:
            picks = retired * np.int32(ASLEEP)
            self._weigh = self._weigh or bind(entries.weigh, self.pin(), picks)
            self._weigh(self.pin(), picks)
            weights = np.where(retired, 0.0, self.engine.learner.weights)
            return weights / float(weights.sum())
        # A copy of the learner makes one decision, which shows its distribution over the actions.
        (copy := EngineCopy(self.engine)).draw(NO_ADVICE[None], ~retired[None])
        return copy.engine.sampler.mixture

    def first_remembered(self) -> int:
        """Return the oldest decision that is pending or among the last `remember`."""
        recent = int(self.counts["decisions"]) - self._remember
        return max(min(int(self.cursor["oldest_pending"]), recent), 0)

    def first_in_ring(self) -> int:
        return self.pages.first_in_ring(self.first_remembered())

    def make_room(self, form: int, until: float, now: float) -> None:
        """Make room for advice of `form`. The engine then runs until its buffers are full, or to decision `until`."""
        decisions, pages = int(self.counts["decisions"]), self.pages
        form = max(form, self.engine.ledger.rounds.form())
        most = self._seal_to_fit(self.problem, form)
        self._evict(now)
        ledger, in_ring = self.engine.ledger, decisions - self._first_whole()
        if (
            form > ledger.rounds.form()
            or not in_ring < ledger.rounds.capacity() <= most
            or buffers.entries_needed(decisions - self.first_in_ring()) > len(ledger.rounds.entries)
        ):
            self._replace(ledger=self._resized(self.problem, None, None, form))
        if (stop := decisions + self.engine.ledger.rounds.capacity()) > pages.limit:
            self._replace(ledger=self.engine.ledger._replace(pages=pages.larger_table(stop)))
        if pages.sealed > self.cursor["oldest_pending"]:
            self.load_pages(NO_DECISIONS)
        self._until = min(until, self.first_in_ring() + len(self.engine.ledger.rounds.entries))
        self.resume()

    def resume(self) -> bool:
        """Free the slots of closed decisions, and return whether that lets the engine go further."""
        self.tracker.catch_up(ledger := self.engine.ledger)
        ring_limit = self._first_whole() + ledger.rounds.capacity()
        before, self._pause_at = self._pause_at, min(self._until, ring_limit, self.pages.limit)
        self.engine.pause_at[0] = self._pause_at
        return self._pause_at > before

    def pause(self) -> None:
        """Make the next decision wait for a call to `make_room`."""
        self._until = self._pause_at = self.engine.pause_at[0] = 0

    def grow(self, problem: Problem, retired: Flags) -> None:
        """Take on appended experts or actions."""
        self.algorithm.require("takes_new_members", "new experts or actions")
        old, form = self.engine, max(PICKED, self.engine.ledger.rounds.form())
        self._seal_to_fit(problem, form)
        learner = self.algorithm.resize(old.learner, problem, retired)
        delay = new_delay_model(problem.actions)
        assign(delay.export_state(), old.ledger.delay.export_state(), resizing=True)
        ledger = self._resized(problem, old.learner, learner, form)._replace(delay=delay)
        sampler = new_sampler(0, problem.experts, problem.actions)
        assign(sampler.export_state(), old.sampler.export_state(), resizing=True)
        evidence = verdict.resize(self.tracker.evidence, problem.experts, problem.actions)
        # Everything is built first, so that an interrupt cannot leave parts of different sizes.
        self.problem, self.tracker.evidence, self.tracker.preview = problem, evidence, None
        self._replace(learner=learner, sampler=sampler, ledger=ledger)
        self.set_floors(padded(old.sampler.floors, (problem.experts,)))

    def export_decisions(self, *, pages: bool) -> State:
        """Return the remembered decisions. Without `pages`, return only those that follow the last page."""
        ledger, decisions = self.engine.ledger, int(self.counts["decisions"])
        self.tracker.catch_up(ledger)
        self.pages.seal(decisions)
        saved = buffers.export_decisions(ledger, self.engine.learner, self.first_in_ring(), self.pages.sealed)
        if pages:
            if (first := self.first_remembered()) != self.first_in_ring():
                first = min(first, self.pages.sealed)
                saved["entries"] = self.pages.entries(np.arange(first, decisions))
            saved["pages"] = self.pages.export_state()
        return saved | {"page_bits": self.pages.bits}

    def load_decisions(self, saved: State) -> None:
        """Take the `saved` decisions, once the ledger's counts and cursor have been loaded."""
        ledger, learner, decisions = self.engine.ledger, self.engine.learner, int(self.counts["decisions"])
        rounds = buffers.import_decisions(saved, ledger, learner, self.problem, ledger.rounds.memos.shape[1])
        first, bits = decisions - len(saved["entries"]["time"]), saved.get("page_bits", self.pages.bits)
        span = decisions - min(first, int(self.cursor["oldest_pending"]))
        self._replace(
            ledger=ledger._replace(rounds=rounds, pages=new_table(bits, (span >> bits) + MIN_TABLE))
        )
        self.pages.start(first, saved.get("pages"))
        self.tracker.counted = int(self.cursor["oldest_pending"])

    def set_retired(self, retired: Flags) -> None:
        self._replace(retired=retired.copy() if retired.any() else NONE_RETIRED)

    def set_floors(self, floors: Floats) -> None:
        self.engine.sampler.floors[:] = floors
        self.engine.sampler.reserved[FLOORS] = floors.sum()

    def _first_whole(self) -> int:
        """Return the oldest decision whose round the ring must still hold."""
        return max(self.tracker.counted, self.pages.sealed)

    def _seal_to_fit(self, problem: Problem, form: int) -> int:
        """Return the most slots that a ring for `problem` and `form` may have. If they would be full, free half."""
        self.tracker.catch_up(self.engine.ledger)
        bits = buffers.ring_bits(problem, self.algorithm.memo_size(problem), form)
        most, decisions = 1 << max(bits, self.pages.bits + 1), int(self.counts["decisions"])
        if decisions - self._first_whole() >= most:
            self.pages.seal(decisions - most // 2)
        self.pages.trim(may_write=True)
        return most

    def _evict(self, now: float) -> None:
        """Let the next decision evict those that no longer fit, after a warning."""
        ledger = self.engine.ledger
        ledger.policy["first_kept"] = self.pages.first_that_fits()
        if self._alarm.would_evict(ledger):
            self.close_windows(now)
            self._alarm.check(ledger, now)

    def _resized(self, problem: Problem, old: Any, new: Any, form: int) -> Ledger:
        """Return the ledger with a ring that suits `problem` and `form`. The learners name the memos' parts."""
        ledger, memo = self.engine.ledger, self.algorithm.memo_size(problem)
        saved = buffers.export_decisions(ledger, old, self.first_in_ring(), self.pages.sealed)
        saved["form"] = form
        return ledger._replace(
            rounds=buffers.import_decisions(saved, ledger, new, problem, memo, resizing=True)
        )

    def _replace(self, **parts: Any) -> None:
        self.engine, self.pinned = self.engine._replace(**parts), None
        self.pages.attach(self.engine.ledger, self.engine.learner)
        self.pause()
