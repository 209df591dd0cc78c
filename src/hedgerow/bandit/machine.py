"""A bandit's state in positions and arrays: it drives the compiled engine and keeps its rings large enough."""

import copy
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from hedgerow.algorithms import Algorithm, Problem
from hedgerow.bandit.assembly import form_of, new_engine, refitted, span_limit
from hedgerow.bandit.judge import Judge
from hedgerow.core.parsing import EVERYONE, NO_ADVICE
from hedgerow.core.settings import Settings
from hedgerow.errors import HorizonError, UnsupportedError
from hedgerow.kernels import engine as entries
from hedgerow.kernels.advice import ASLEEP, PICKED, SOFT
from hedgerow.kernels.arrays import Flags, Floats, Integers, padded
from hedgerow.kernels.compiler.jit import bind
from hedgerow.kernels.compiler.pinning import pin
from hedgerow.kernels.engine import Engine
from hedgerow.kernels.ledger import Ledger
from hedgerow.kernels.rounds import new_rounds
from hedgerow.kernels.sampler import EXPLORING, FLOORS, new_sampler
from hedgerow.verdict import Leaderboard, resize

REVIEWS = 16  # the needs are worked out again whenever the decisions have grown by one part in this many
EXPLORE = "To find out sooner, set explore, the share of the traffic that goes to the contenders."


class Machine:
    def __init__(self, algorithm: Algorithm, problem: Problem, settings: Settings, seed: int) -> None:
        self.algorithm, self.problem, self.settings = algorithm, problem, settings
        self.judge = Judge(problem, settings)
        self.engine = new_engine(algorithm, problem, settings, seed)
        self.tally = self.engine.ledger.tally[0]
        self.form = form_of(self.engine.ledger.rounds)
        self.set_explore(settings.explore)

    @property
    def engine(self) -> Engine:
        return self._engine

    @engine.setter
    def engine(self, engine: Engine) -> None:
        self._engine = engine
        vars(self).pop("pinned", None)

    @cached_property
    def pinned(self) -> Engine:
        """The engine as the three entries below take it."""
        return cast(Engine, pin(self.engine))

    @cached_property
    def choose_picked(self) -> Callable[..., tuple[int, int, float]]:
        return bind(entries.choose, self.pinned, NO_ADVICE, EVERYONE, 0.0)

    @cached_property
    def choose_soft(self) -> Callable[..., tuple[int, int, float]]:
        return bind(entries.choose, self.pinned, np.zeros((1, 1)), EVERYONE, 0.0)

    @cached_property
    def settle(self) -> Callable[..., int]:
        return bind(entries.settle, self.pinned, 0, 0.0, 0.0)

    def choose(
        self, advice: NDArray[Any], eligible: Flags, now: float, check: Callable[[NDArray[Any]], None]
    ) -> tuple[int, int, float]:
        """A decision's number, action and probability. `check` raises on invalid advice."""
        if advice.ndim == 2:
            choose, fits = self.choose_soft, self.form == SOFT
        else:
            choose, fits = self.choose_picked, self.form >= PICKED or not len(eligible)
        if fits:
            if (result := choose(self.pinned, advice, eligible, now))[0] == entries.FULL:
                self.judge.catch_up(self.engine.ledger)
                result = choose(self.pinned, advice, eligible, now)
            if result[0] >= 0:
                return result
        check(advice)
        self.check_horizon(1)
        self.review(now)
        self.make_room(SOFT if advice.ndim == 2 else PICKED if len(eligible) else self.form, now)
        return choose(self.pinned, advice, eligible, now)

    def choose_many(
        self,
        advice: NDArray[Any],
        eligible: Flags,
        now: float,
        check: Callable[[int], Any],
        answers: tuple[Integers, Floats] | None = None,
    ) -> tuple[Integers, Floats]:
        """The rows' actions and probabilities, or nothing at all. `check` raises on a row of invalid advice.

        A replay gives the `answers` that were acknowledged, and they stand.
        """
        self.check_horizon(len(advice))
        form = SOFT if advice.ndim == 3 else PICKED if eligible.size else self.form
        if form > self.form:
            for row in range(len(advice) if form == SOFT else 0):
                check(row)
            self.refit(self.problem, form, now)
        if self.engine.ledger.is_full():
            self.make_room(form, now)
        if (row := entries.first_invalid(self.engine, advice)) >= 0:
            check(row)
        actions, probabilities = answers or (np.zeros(len(advice), np.int64), np.zeros(len(advice)))
        done = 0
        while True:
            rest = slice(done, None)
            done += entries.choose_many(
                self.engine, advice[rest], eligible[rest], now, actions[rest], probabilities[rest]
            )
            if done == len(advice):
                return actions, probabilities
            self.review(now)
            self.make_room(form, now)

    def settle_many(self, numbers: Integers, losses: Floats, now: float) -> Integers:
        answers = np.zeros(len(numbers), np.int64)
        entries.settle_many(self.engine, numbers, losses, now, answers)
        return answers

    def expire(self, now: float) -> None:
        if self.tally["pending"]:
            self.settle_many(np.zeros(0, np.int64), np.zeros(0), now)

    def weights(self, retired: Flags) -> Floats:
        if not (self.problem.advised or self.algorithm.plays_its_weights):
            return self.next_mixture(~retired)
        entries.weigh(self.engine, np.where(retired, ASLEEP, 0).astype(np.int32))
        weights = np.where(retired, 0.0, self.engine.learner.weights)
        return weights / float(weights.sum())

    def next_mixture(self, eligible: Flags) -> Floats:
        """The distribution over plain actions, from a decision made by a copy of the learner."""
        sampler = new_sampler(0, self.problem.experts, self.problem.actions)
        memo = self.algorithm.memo_size(self.problem)
        rounds = new_rounds(1, 1, self.problem.experts, self.problem.actions, memo, PICKED)
        tally = np.zeros_like(self.engine.ledger.tally)
        tally["horizon"] = tally["review"] = 1
        trial = Engine(copy.deepcopy(self.engine.learner), sampler, Ledger(rounds, tally), EVERYONE)
        self.choose_picked(pin(trial), NO_ADVICE, eligible, 0.0)
        return sampler.mixture

    def check_horizon(self, more: int) -> None:
        if self.tally["decisions"] + more > self.tally["horizon"]:
            raise HorizonError(
                f"{self.algorithm} has made {self.tally['decisions']:,} decisions and cannot make {more:,} more: "
                "nothing is proved past its horizon. Start another bandit, or use Auto, which needs none"
            )

    def standings(self, names: Sequence[Hashable], confidence: float, now: float) -> Leaderboard:
        self.expire(now)
        low, high = self.settings.low, self.settings.high
        return Leaderboard(
            self.judge.look(self.engine.ledger),
            names,
            units=(high, low) if self.tally["in_losses"] else (low, high),
            confidence=confidence,
            running=~self.judge.retired,
            pending=int(self.tally["pending"]),
            discarded=int(self.tally["discarded"]),
            remedy=EXPLORE * (self.algorithm.takes_floors and not self.settings.explore),
        )

    def review(self, now: float) -> None:
        """When it is due, aim the traffic for exploring at the experts that a verdict is waiting on."""
        if (decisions := self.tally["decisions"]) >= self.tally["review"]:
            settings, sampler = self.settings, self.engine.sampler
            standings = self.standings(range(self.problem.experts), settings.confidence, now)
            sampler.needs[:] = standings.needs(settings.tolerance)
            sampler.reserved[EXPLORING] = settings.explore * min(sampler.needs.max(), 1)
            self.tally["review"] = decisions + max(decisions // REVIEWS, 100)

    def make_room(self, form: int, now: float) -> None:
        """Free the slots of closed decisions, and grow the rings only if that is not enough."""
        self.judge.catch_up(self.engine.ledger)
        if form > self.form or self.engine.ledger.is_full():
            self.refit(self.problem, form, now)

    def refit(self, problem: Problem, form: int, now: float) -> None:
        """Make room for one more decision of `form`; larger decisions may crowd the oldest out."""
        memo, form = self.algorithm.memo_size(problem), max(form, self.form)
        self.tally["max_span"] = span_limit(problem, memo, form)
        if self.tally["decisions"] - self.tally["head"] > self.tally["max_span"]:
            self.expire(now)
        self.judge.catch_up(self.engine.ledger)
        self.engine = self.engine._replace(ledger=refitted(self.engine.ledger, problem, memo, form))
        self.form = form

    def grow(self, problem: Problem, retired: Flags, now: float) -> None:
        """Take on appended experts or actions."""
        learner = self.algorithm.resize(self.engine.learner, problem, retired)
        self.refit(problem, PICKED, now)
        sampler = self.engine.sampler
        sampler = sampler._replace(
            mixture=np.zeros(problem.actions),
            floors=padded(sampler.floors, (problem.experts,)),
            needs=padded(sampler.needs, (problem.experts,)),
            chances=np.zeros((2, problem.actions)),
        )
        self.judge.evidence = resize(self.judge.evidence, problem.experts, problem.actions)
        if self.settings.explore:
            self.tally["review"] = 0
        self.engine, self.problem = self.engine._replace(learner=learner, sampler=sampler), problem

    def set_retired(self, retired: Flags) -> None:
        self.engine = self.engine._replace(retired=retired.copy() if retired.any() else EVERYONE)

    def set_explore(self, share: float) -> None:
        if share and not self.algorithm.takes_floors:
            raise UnsupportedError(f"{type(self.algorithm).__name__} takes no explore; Auto and Adaptive do")
        self.settings = replace(self.settings, explore=share)
        self.tally["review"], self.engine.sampler.reserved[EXPLORING] = 0 if share else 2**62, 0

    def set_floors(self, floors: Floats) -> None:
        self.engine.sampler.floors[:] = floors
        self.engine.sampler.reserved[FLOORS] = floors.sum()
