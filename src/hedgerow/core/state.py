"""A bandit's state. Every request and every outcome goes through it, from whichever interface."""

import math
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from hedgerow.algorithms import Algorithm, Problem
from hedgerow.core.batches import ParsedBatch
from hedgerow.core.driver import EngineDriver
from hedgerow.core.events import DecisionsMade, Event, OutcomesRecorded
from hedgerow.core.idempotency import NEW, OWN_IDS, Identity, IdResolver, repeat_receipt
from hedgerow.core.names import NameIndex
from hedgerow.core.parsing import RequestParser
from hedgerow.core.records import DecisionStore, IdRecord
from hedgerow.core.requests import Cancellation, Outcome, OutcomeBatch, Request, RequestBatch
from hedgerow.core.settings import Settings
from hedgerow.core.types import Counts, Decision, Decisions, Name, Receipt
from hedgerow.errors import HorizonError, UnsupportedError
from hedgerow.kernels import engine
from hedgerow.kernels.arrays import Flags, Floats, Integers
from hedgerow.verdict import Leaderboard
from hedgerow.verdict.allocation import review
from hedgerow.verdict.circumstances import Circumstances
from hedgerow.verdict.missing import note_late

Clock = Callable[[], float]
ACCEPTED = Receipt.ACCEPTED
NO_REPEATS = {kind.value: 0 for kind in Receipt if kind != ACCEPTED}


class BanditState:
    """A call that raises `InputError` has changed nothing. The caller holds a lock around each call."""

    def __init__(
        self,
        actions: NameIndex,
        experts: NameIndex | None,
        algorithm: Algorithm,
        seed: int,
        settings: Settings,
        priors: Floats | None = None,
        clock: Clock | None = None,
        store: type[DecisionStore] = DecisionStore,
    ) -> None:
        self.algorithm, self.seed, self.settings = algorithm, seed, settings
        self.set_names(actions, experts)
        incumbent = self.incumbent()
        settings.incumbent = None if incumbent is None else self.weighed.names[incumbent]
        problem = Problem(len(self.weighed), len(actions), experts is not None, priors)
        self.driver = EngineDriver(algorithm, problem, settings, seed, incumbent, store.pages)
        if settings.default_action is not None:
            self.driver.engine.sampler.default[0] = position = actions.position(settings.default_action)
            settings.default_action = actions.names[position]
        self.records = store(self.driver)
        self.ids = IdResolver(seed, self.records)
        self.repeats: Counter[str] = Counter()  # This counts the receipts other than "accepted".
        self.in_losses = False  # Outcomes have been reported as losses, so they are shown that way.
        self.next_reallocation = 0
        # A store gives it a list, and writes what is added to its journal.
        self.events: list[Event] | None = None
        self.clock, self.epoch = (clock, 0.0) if clock else (time.monotonic, time.time() - time.monotonic())

    def decide(self, request: Request) -> Decision:
        parser, driver, identity = self.parser, self.driver, None
        advice = parser.advice(request.advice)
        mask = None if request.eligible is None else parser.mask(request.eligible)
        if request.id is not None:
            identity, number = self.ids.identify(request.id, advice, mask)
            if number != NEW:
                _, action, probability, *_ = self.records.fetch(np.array([number])).item()
                return Decision(request.id, self.actions.names[action], probability)
        eligible, now = parser.active if mask is None else parser.eligible(mask), self.clock() + self.epoch
        while True:
            decide = driver.decide[advice.ndim] or driver.bind_decide(advice)
            number, action, probability = decide(driver.pinned or driver.pin(), advice, eligible, now)
            if number >= 0:
                break
            if number != engine.PAUSED or not driver.resume():
                parser.check(advice)
                self._check_horizon(1)
                self._make_room(engine.form_needed(advice, eligible), now)
        if identity:
            self.records.ids[identity[0]] = IdRecord(number, identity[1])
        if self.events is not None:
            answer = np.array([action]), np.array([probability])
            self._emit_decisions(number, advice[None], eligible[None], [identity], *answer)
        id = request.id if identity else self.ids.first + number
        return Decision(id, self.actions.names[action], probability)

    def decide_many(self, batch: RequestBatch) -> Decisions:
        """Decide every request in the batch, or none."""
        parsed, first = self.parse_requests(batch), self.decisions
        return parsed.answer(first, *self.decide_parsed(parsed.advice, parsed.eligible, parsed.identities))

    def parse_requests(self, batch: RequestBatch) -> ParsedBatch:
        return ParsedBatch(batch, self.parser, self.ids, self.records)

    def decide_parsed(
        self,
        advice: NDArray[Any],
        eligible: Flags,
        identities: list[Identity],
        answers: tuple[Integers, Floats] | None = None,
        distributions: Floats | None = None,
    ) -> tuple[Integers, Floats]:
        """Decide new, valid requests. A replay gives the `answers` that were acknowledged, and they stand.

        So do the `distributions` of answers that a copy of the learner drew.
        """
        known = np.zeros((len(advice), 0)) if distributions is None else distributions
        actions, probabilities = answers or (np.zeros(len(advice), np.int64), np.zeros(len(advice)))
        first, done, now = self.decisions, 0, self.now()
        self._check_horizon(len(advice))
        while done < len(advice):
            rest = advice[done:], eligible[done:], now, actions[done:], probabilities[done:], known[done:]
            done += engine.decide_many(self.driver.pin(), *rest)
            if done < len(advice):
                self._make_room(engine.form_needed(advice[0], eligible[0]), now)
        for number, identity in enumerate(identities, first):
            if identity:
                self.records.ids[identity[0]] = IdRecord(number, identity[1])
        if done and self.events is not None:
            self._emit_decisions(first, advice, eligible, identities, actions, probabilities)
        return actions, probabilities

    def record(self, outcome: Outcome) -> Receipt:
        id, in_losses = outcome.id, outcome.loss is not None
        loss = math.nan if type(outcome) is Cancellation else self.settings.loss(outcome.reward, outcome.loss)
        if type(id) is not int or not 0 <= (number := id - self.ids.first) < OWN_IDS:
            number = self.ids.number(id, self.decisions)
        record = (driver := self.driver).record or driver.bind_record()
        while (
            accepted := record(driver.pinned or driver.pin(), number, loss, self.clock() + self.epoch)
        ) < 0:
            driver.load_pages(np.array([number]))
        if accepted and self.events is None:
            self.in_losses |= in_losses
            return ACCEPTED
        numbers = np.array([number if accepted else self.ids.number(id, self.decisions)])
        return self._receipts(numbers, np.array([loss]), np.array([accepted > 0]), in_losses)[0]

    def record_many(self, batch: OutcomeBatch) -> list[Receipt]:
        """Record every outcome in the batch in turn, or none if an id is unknown or a value is invalid."""
        parsed = self.parse_outcomes(batch)
        return (
            self.record_parsed(parsed.numbers, parsed.losses, parsed.in_losses) if len(parsed.numbers) else []
        )

    def parse_outcomes(self, batch: OutcomeBatch) -> OutcomesRecorded:
        numbers = self.ids.numbers(batch.ids, self.decisions)
        losses = self.settings.losses(batch.rewards, batch.losses, len(numbers))
        in_losses = batch.losses is not None and any(loss is not None for loss in batch.losses)
        return OutcomesRecorded(numbers, losses, in_losses)

    def record_parsed(self, numbers: Integers, losses: Floats, in_losses: bool) -> list[Receipt]:
        accepted = self.driver.record_many(numbers, losses, self.now())
        return self._receipts(numbers, losses, accepted, in_losses)

    def note_repeats(self, repeats: Mapping[str, int], late: list[tuple[int, int, float]]) -> None:
        """Count refused reports. The evidence is told of each that would have replaced a default."""
        self.repeats.update(repeats)
        if late:
            numbers, actions, losses = map(np.array, zip(*late, strict=True))
            reach = (numbers.max() + 1) / self.driver.cursor["oldest_pending"]
            for evidence in self.driver.tracker.copies:
                note_late(evidence, actions, self.settings.default_loss - losses, reach)

    @property
    def decisions(self) -> int:
        return int(self.driver.counts["decisions"])

    def now(self) -> float:
        return self.clock() + self.epoch

    def close_windows(self) -> bool:
        """Close the decisions whose window has passed, and return whether there were any."""
        return self.driver.close_windows(self.now())

    def weights(self) -> Floats:
        self.close_windows()
        return self.driver.weights(self.weighed.retired)

    def counts(self) -> Counts:
        self.close_windows()
        counts = dict(zip(self.driver.counts.dtype.names, self.driver.counts.item(), strict=True))
        return cast(Counts, counts | NO_REPEATS | self.repeats)

    def incumbent(self, name: Name | None = None) -> int | None:
        """Return the position of the expert `name`, or by default of the bandit's incumbent if it has one."""
        name = self.settings.incumbent if name is None else name
        return None if name is None else self.weighed.position(name)

    def leaderboard(self, confidence: float | None = None) -> Leaderboard:
        """Return a view of the evidence that later calls do not change."""
        if not self.algorithm.knows_probabilities:
            raise UnsupportedError(
                f"{type(self.algorithm).__name__} does not know the probabilities with which it plays, and "
                "without them no interval is valid: use Auto for a leaderboard"
            )
        settings, counts = self.settings, self.counts()
        return Leaderboard(
            self.driver.tracker.current(self.driver.engine.ledger),
            self.weighed.names,
            units=settings.bounds[::-1] if self.in_losses else settings.bounds,
            confidence=settings.confidence if confidence is None else confidence,
            running=~self.weighed.retired,
            circumstances=Circumstances(
                actions=list(self.actions.names),
                pending=counts["pending"],
                discarded=counts["discarded"],
                evicted=counts["evicted"],
                window=settings.window,
                could_explore=self.algorithm.takes_floors and not self.algorithm.exploring(settings.explore),
                is_live=True,
            ),
        )

    def set_names(self, actions: NameIndex, experts: NameIndex | None) -> None:
        """`weighed` are those whom the learner weighs: the experts, or the actions if there are none."""
        self.actions, self.experts, self.weighed = actions, experts, experts or actions
        self.parser = RequestParser(experts, actions)

    def review_next(self) -> None:
        """Have the candidate chosen and the exploring aimed again before the next decision."""
        self.next_reallocation = 0
        self.driver.pause()

    def emit(self, event: Event) -> None:
        if self.events is not None:
            self.events.append(event)

    def _check_horizon(self, more: int) -> None:
        if (decisions := self.decisions) + more > (self.algorithm.last_round or math.inf):
            raise HorizonError(
                f"{self.algorithm} has made {decisions:,} decisions and cannot make {more:,} more: "
                "nothing is proved past its horizon. Start another bandit, or use Auto, which needs none"
            )

    def _make_room(self, form: int, now: float) -> None:
        """Do what the engine pauses for, so that it can make the next decision."""
        until = self.algorithm.last_round or math.inf
        driver, tracker = self.driver, self.driver.tracker
        if self.algorithm.knows_probabilities:
            if self.decisions >= min(self.next_reallocation, tracker.next_look_ahead):
                # A look may have closed these windows already, and that must make no difference.
                driver.close_windows(now)
                tracker.look_ahead(driver.engine.ledger, is_exploring=bool(driver.engine.sampler.needs.any()))
            if self.decisions >= self.next_reallocation:
                self._review()
            until = min(until, self.next_reallocation, tracker.next_look_ahead)
        driver.make_room(form, until, now)

    def _review(self) -> None:
        """Choose the candidate for a verdict, and aim the exploring."""
        driver, explore = self.driver, self.algorithm.exploring(self.settings.explore)
        running, rewarded, sampler = ~self.weighed.retired, driver.counts["rewarded"], driver.engine.sampler
        self.next_reallocation = review(
            driver.tracker.copies, running, self.decisions, rewarded, explore, sampler
        )

    def _emit_decisions(
        self, first: int, advice: Any, eligible: Flags, ids: list[Any], *answers: Any
    ) -> None:
        retired = self.driver.engine.retired
        self.emit(DecisionsMade(first, advice, eligible, retired, ids if any(ids) else [], *answers))

    def _receipts(self, numbers: Integers, losses: Floats, accepted: Flags, in_losses: bool) -> list[Receipt]:
        receipts, repeats, late = [ACCEPTED] * len(numbers), Counter[str](), list[tuple[int, int, float]]()
        if len(rows := np.flatnonzero(~accepted)):
            # A decision that a later row closes was still pending at this one, and kept all after it in memory.
            still_pending = np.minimum.accumulate(np.where(accepted, numbers, math.inf)[::-1])[::-1]
            closed = self.records.fetch(numbers[rows], still_pending[rows])[["action", "status", "loss"]]
            for row, (action, status, recorded) in zip(rows.tolist(), closed.tolist(), strict=True):
                receipts[row] = repeat_receipt(status, recorded, losses[row])
                repeats[receipts[row].value] += 1
                if receipts[row] == Receipt.LATE and not math.isnan(losses[row] + self.settings.default_loss):
                    late.append((int(numbers[row]), action, float(losses[row])))
            self.note_repeats(repeats, late)
        self.in_losses |= in_losses
        if len(numbers) and self.events is not None:
            self.emit(OutcomesRecorded(numbers[accepted], losses[accepted], in_losses, dict(repeats), late))
        return receipts
