"""`Bandit`: choose an action now, and report its reward whenever it comes."""

import io
import math
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow import checks
from hedgerow.algorithms import Algorithm, Problem, as_algorithm
from hedgerow.bandit import saving, trust
from hedgerow.bandit.ids import OWN_IDS, Ids, require_several
from hedgerow.bandit.machine import Machine
from hedgerow.bandit.retries import Retries
from hedgerow.core.names import NameIndex
from hedgerow.core.parsing import AdviceLike, Eligible, RequestParser, by_row
from hedgerow.core.settings import DAY, MAX_EXPLORED, Missing, checked_settings
from hedgerow.core.types import Counts, Decision, DecisionId, Decisions, Name, Receipt
from hedgerow.data.request_frames import by_position
from hedgerow.errors import InputError, UnsupportedError
from hedgerow.kernels.arrays import Floats, padded
from hedgerow.kernels.engine import UNKNOWN
from hedgerow.kernels.ledger import COUNTS
from hedgerow.verdict import Leaderboard, Verdict

if TYPE_CHECKING:
    import polars as pl

RECEIPTS = tuple(Receipt)


def durable() -> Any:
    """The store is built on `Bandit` and needs an extra, so it is imported only when it is asked for."""
    from hedgerow.store.durable import DurableBandit

    return DurableBandit


class Bandit:
    """A learner that picks among `actions`, with or without the advice of `experts`. Safe across threads.

    `actions` and `experts` are a count or a list of names. Rewards (or losses) lie within `bounds`.
    A decision waits `window` seconds for its reward; then, as `missing` says, it gets the "worst" reward or
    the number given, or is discarded. Past `max_pending` the oldest stops waiting early. Repeats and retries
    are recognised among the last `remember` decisions and back to the oldest pending one. `priors` and
    `floors` map experts to their share of the trust at the start, and of the traffic for ever. `clock` gives
    the time in seconds; the default ignores jumps of the system's clock.

    The leaderboard shows differences from the `incumbent`. A verdict holds with `confidence`, and accepts an
    expert within `tolerance` of the best; `explore` is the share of the traffic spent on reaching it sooner.

    With a `store` (a SQLite file or a PostgreSQL URL) and a `name`, every call is on disk before it returns,
    and processes can share the bandit.
    """

    def __init__(
        self,
        actions: int | Iterable[Name],
        experts: int | Iterable[Name] | None = None,
        algorithm: Algorithm | type[Algorithm] | str | None = None,
        seed: int | None = None,
        *,
        bounds: tuple[float, float] = (0.0, 1.0),
        window: float | timedelta = DAY,
        missing: Missing = "worst",
        max_pending: int = 1_000_000,
        remember: int = 100_000,
        priors: Mapping[Any, float] | None = None,
        floors: Mapping[Any, float] | None = None,
        incumbent: Name | None = None,
        tolerance: float = 0.0,
        confidence: float = 0.95,
        explore: float = 0.0,
        clock: Callable[[], float] | None = None,
        store: str | os.PathLike[str] | None = None,
        name: str | None = None,
    ) -> None:
        if store is not None or name is not None:
            raise InputError("name= goes with store=, and a subclass of Bandit cannot be stored")
        self.algorithm = as_algorithm(algorithm)
        if self.algorithm.full_information:
            raise UnsupportedError(
                f"{type(self.algorithm).__name__} needs every action's outcome, and a Bandit sees only the one "
                "played: use Exp4 here, or run it in simulate or replay"
            )
        self.seed = secrets.randbits(63) if seed is None else checks.whole("seed", seed, 0, 2**64 - 1)
        advisers, choices = (
            None if experts is None else NameIndex("expert", experts),
            NameIndex("action", actions),
        )
        weighed = advisers or choices
        self.settings = checked_settings(bounds, window, missing, max_pending, remember).judging(
            None if incumbent is None else weighed.position(incumbent), tolerance, confidence, explore
        )
        trusted = trust.priors_for(self.algorithm, weighed, priors)
        problem = Problem(len(weighed), len(choices), experts is not None, trusted)
        self._machine = Machine(self.algorithm, problem, self.settings, self.seed)
        self._set_rosters(advisers, choices)
        self._machine.set_floors(
            trust.floors_for(self.algorithm, self._weighed, floors, np.zeros(problem.experts))
        )
        self._ids, self._lock = Ids(self.seed), threading.RLock()
        self._clock, self._epoch = (clock, 0.0) if clock else (time.monotonic, time.time() - time.monotonic())

    def __new__(cls, *arguments: Any, store: Any = None, **keywords: Any) -> "Bandit":
        return super().__new__(durable() if cls is Bandit and store is not None else cls)

    vars(__new__)["__wrapped__"] = __init__  # so that help() and editors show the real arguments

    def choose(
        self,
        advice: AdviceLike | None = None,
        *,
        eligible: Eligible | None = None,
        id: DecisionId | None = None,
    ) -> Decision:
        """Pick an action.

        `advice` maps experts to an action, to probabilities by action, or to None; an expert left out
        abstains. It may also be a list in the experts' order, an integer array [N] of positions (-1 abstains)
        or a float array [N, K] (zeros abstain). Only an `eligible` action is returned. The same `id` with the
        same request gives the same decision again.
        """
        with self._lock:
            requests = self._requests
            given = requests.advice(advice)
            if id is not None and isinstance(eligible, Iterator):
                eligible = list(eligible)  # it is read twice
            allowed = requests.allowed if eligible is None else requests.eligible(eligible)
            if id is not None:
                return self._retries().choose(given, allowed, eligible, id)
            now = self._clock() + self._epoch
            number, action, probability = self._machine.choose(given, allowed, now, requests.check)
            return Decision(self._ids.first + number, self._actions.names[action], probability)

    def update(self, id: DecisionId, reward: float | None = None, *, loss: float | None = None) -> Receipt:
        """Report a decision's `reward`, or its `loss`. Only the first report counts."""
        receipt = self._settle(id, self.settings.loss(reward, loss))
        if loss is not None:
            self._machine.tally["in_losses"] = True
        return receipt

    def cancel(self, id: DecisionId) -> Receipt:
        """Withdraw a decision that was never shown, so that it is discarded instead of defaulted."""
        return self._settle(id, math.nan)

    def choose_many(
        self,
        advice: Iterable[AdviceLike] | NDArray[Any] | int,
        *,
        eligible: Sequence[Eligible | None] | NDArray[Any] | None = None,
        ids: Sequence[DecisionId] | None = None,
    ) -> Decisions:
        """`choose` for each row of `advice`, or for a count when there are no experts. All or nothing."""
        eligible, ids = by_position(eligible), by_position(ids)
        with self._lock:
            requests, machine = self._requests, self._machine
            given = requests.batch(advice)
            allowed = requests.eligible_batch(eligible, len(given))
            if ids is not None:
                return self._retries().choose_many(given, allowed, eligible, ids)
            first = self._ids.first + int(machine.tally["decisions"])
            actions, probabilities = machine.choose_many(
                given, allowed, self._now(), lambda row: by_row(requests.check, [given[row]], row)
            )
            return Decisions(
                np.arange(first, first + len(given)), self._actions.array[actions], probabilities
            )

    def update_many(
        self, ids: Iterable[DecisionId], rewards: ArrayLike | None = None, *, losses: ArrayLike | None = None
    ) -> list[Receipt]:
        """`update` for each id in turn. An unknown id or an invalid reward refuses the whole batch."""
        require_several(ids)
        with self._lock:
            numbers = self._ids.numbers(ids, int(self._machine.tally["decisions"]))
            answers = self._machine.settle_many(
                numbers, self.settings.losses(rewards, losses, len(numbers)), self._now()
            )
            self._machine.tally["in_losses"] |= losses is not None
        return cast(list[Receipt], np.array(RECEIPTS, object)[answers].tolist())

    def warm_start(
        self, log: Any, policies: Any = None, *, advice: Any = None, **reading: Any
    ) -> dict[str, int]:
        """Learn from logged decisions; how many rows were "learned", and how many were skipped by reason.

        The arguments are those of `evaluate`, with the experts as the policies: by default each is the log's
        column of its name. `log` may also be a dict of columns, with `advice` an array [T, N] or [T, N, K].
        The leaderboard goes on counting live decisions only.
        """
        from hedgerow.bandit.warm_start import warm_start

        with self._lock:
            self._machine.expire(self._now())
            return warm_start(self._machine, self._experts, self._actions, log, policies, advice, **reading)

    def add_expert(self, name: Name, *, prior: float | None = None, floor: float = 0.0) -> None:
        """A newcomer starts with its `prior` share of the trust, by default an even one.

        A retired expert comes back with the standing that it had.
        """
        with self._lock:
            old, machine = self._require_experts(), self._machine
            experts = old.with_member(name)
            floors = padded(machine.engine.sampler.floors, (len(experts),))
            floors = trust.floors_for(self.algorithm, experts, {experts.checked(name): floor}, floors)
            if len(experts) > len(old):
                priors = trust.priors_with_newcomer(self.algorithm, machine.problem.trust, old, prior)
                machine.grow(
                    replace(machine.problem, experts=len(experts), priors=priors), old.retired, self._now()
                )
            elif prior is not None:
                raise InputError(f"{name!r} comes back with the standing that it had, so it takes no prior")
            machine.set_floors(floors)
            machine.set_retired(experts.retired)
            self._set_rosters(experts, self._actions)

    def retire_expert(self, name: Name) -> None:
        """Ignore its advice from now on. Its pending decisions are still learned."""
        with self._lock:
            experts = self._require_experts()
            experts.retire(name)
            self._machine.set_retired(experts.retired)
            self.set_floor(name, 0)

    def add_action(self, name: Name) -> None:
        with self._lock:
            old, machine = self._actions, self._machine
            actions = old.with_member(name)
            if len(actions) > len(old):
                problem = replace(machine.problem, actions=len(actions))
                if not problem.advised:
                    priors = trust.priors_with_newcomer(self.algorithm, problem.trust, old, None)
                    problem = replace(problem, experts=len(actions), priors=priors)
                machine.grow(problem, self._weighed.retired, self._now())
            self._set_rosters(self._experts, actions)

    def retire_action(self, name: Name) -> None:
        """Never play it again. Its pending decisions are still learned."""
        with self._lock:
            self._actions.retire(name)
            self._set_rosters(self._experts, self._actions)

    def set_floor(self, name: Name, share: float) -> None:
        """Reserve a `share` of the traffic for an expert (for an action, when there are no experts)."""
        with self._lock:
            old = self._machine.engine.sampler.floors
            self._machine.set_floors(trust.floors_for(self.algorithm, self._weighed, {name: share}, old))

    def set_explore(self, share: float) -> None:
        """Change `explore`, the share of the traffic that is spent on reaching a verdict sooner."""
        with self._lock:
            self._machine.set_explore(checks.number("explore", share, 0, MAX_EXPLORED))
            self.settings = self._machine.settings

    @property
    def actions(self) -> list[Name]:
        """In the order of arrays. Retired ones keep their places."""
        return list(self._actions.names)

    @property
    def experts(self) -> list[Name] | None:
        """In the order of arrays. Retired ones keep their places."""
        return None if self._experts is None else list(self._experts.names)

    @property
    def weights(self) -> Floats:
        """The learner's distribution over experts (over actions when there are none), before floors."""
        with self._lock:
            self._machine.expire(self._now())
            return self._machine.weights(self._weighed.retired)

    @property
    def counts(self) -> Counts:
        with self._lock:
            self._machine.expire(self._now())
            return cast(Counts, {name: int(self._machine.tally[name]) for name in COUNTS})

    def leaderboard(
        self, *, incumbent: Name | None = None, confidence: float | None = None
    ) -> "pl.DataFrame":
        """Each expert's mean reward (or loss, if losses are reported) with its interval, the best first.

        The intervals hold together and at all times, so look as often as you like.
        """
        with self._lock:
            position = self.settings.incumbent if incumbent is None else self._weighed.position(incumbent)
            standings = self._standings(confidence)
        return standings.leaderboard(position)

    def verdict(self, *, tolerance: float | None = None, confidence: float | None = None) -> Verdict:
        """Which expert is best, or good enough, or why that cannot be told yet."""
        with self._lock:
            standings = self._standings(confidence)
        return standings.verdict(self.settings.tolerance if tolerance is None else tolerance)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything, pending decisions included. A crash leaves the old file or the new one."""
        with self._lock:
            saving.replace_file(path, lambda file: saving.write(self, file))

    @staticmethod
    def load(path: str | os.PathLike[str], *, clock: Callable[[], float] | None = None) -> "Bandit":
        """A bandit that goes on exactly as the saved one would have."""
        return saving.read(Bandit, path, clock)

    @staticmethod
    def open(
        store: str | os.PathLike[str], name: str, *, clock: Callable[[], float] | None = None
    ) -> "Bandit":
        """The bandit of this name in a store, whatever its settings."""
        return cast(Bandit, durable().existing(store, name, clock))

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            saving.write(self, file := io.BytesIO())
        return saving.read, (Bandit, file, None if self._clock is time.monotonic else self._clock)

    def __repr__(self) -> str:
        sizes = f"{len(self._actions)} actions, {len(self._experts or ())} experts"
        return f"<Bandit: {self.algorithm}, {sizes}, {self._machine.tally['decisions']:,} decisions>"

    def _now(self) -> float:
        return self._clock() + self._epoch

    def _standings(self, confidence: float | None) -> Leaderboard:
        if not self.algorithm.knows_probabilities:
            raise UnsupportedError(
                f"{type(self.algorithm).__name__} does not know the probabilities with which it plays, and "
                "without them no interval is valid: use Auto for a leaderboard"
            )
        level = self.settings.confidence if confidence is None else confidence
        return self._machine.standings(self._weighed.names, level, self._now())

    def _set_rosters(self, experts: NameIndex | None, actions: NameIndex) -> None:
        self._experts, self._actions, self._weighed = experts, actions, experts or actions
        self._requests, self._machine.judge.retired = RequestParser(experts, actions), self._weighed.retired

    def _require_experts(self) -> NameIndex:
        if self._experts is None:
            raise InputError("this bandit has no experts; add or retire actions instead")
        return self._experts

    def _settle(self, id: DecisionId, loss: float) -> Receipt:
        with self._lock:
            machine = self._machine
            if type(id) is not int or not 0 <= (number := id - self._ids.first) < OWN_IDS:
                number = self._ids.number(id, int(machine.tally["decisions"]))
            answer = machine.settle(machine.pinned, number, loss, self._clock() + self._epoch)
            if answer == UNKNOWN:
                self._ids.number(id, decisions=0)  # raises
        return RECEIPTS[answer]

    def _retries(self) -> Retries:
        return Retries(self._machine, self._ids, self._requests, self._now())
