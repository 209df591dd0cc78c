"""A stored bandit's state in memory. Events change it in the same way live and in a replay."""

import io
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from hedgerow.bandit import saving
from hedgerow.bandit.assembly import decision_bytes, oldest_remembered
from hedgerow.bandit.bandit import Bandit
from hedgerow.kernels import ledger
from hedgerow.kernels.arrays import Floats, Integers, Records
from hedgerow.store import history
from hedgerow.store.events import (
    AnyEvent,
    Archived,
    Called,
    Commit,
    Counted,
    Decided,
    Restored,
    Settled,
    Warmed,
)

REFUSALS = ("unknown", "invalid")


class Notes(msgspec.Struct):
    """What a store keeps beside the bandit itself."""

    now: float  # the time of the last commit
    traffic: history.History = msgspec.field(default_factory=history.History)
    refusals: dict[str, int] = msgspec.field(default_factory=lambda: dict.fromkeys(REFUSALS, 0))
    warmed: dict[str, dict[str, int]] = msgspec.field(default_factory=dict)


class Replica:
    """Its bandit's clock stands at the last commit, so reading it changes nothing."""

    def __init__(self, saved: bytes, notes: Notes) -> None:
        self.notes, self.history, self.refusals = notes, notes.traffic, notes.refusals
        self.apply(Restored(saved))

    @property
    def now(self) -> float:
        return self.notes.now

    @property
    def tally(self) -> Any:
        return self.bandit._machine.tally

    @property
    def archived(self) -> int:
        """How many decisions have left memory."""
        return oldest_remembered(self.bandit._machine.engine.ledger)

    @property
    def decision_bytes(self) -> int:
        machine = self.bandit._machine
        return decision_bytes(machine.problem, machine.engine.ledger.rounds.memos.shape[1], machine.form)

    @property
    def counts(self) -> dict[str, int]:
        return {name: int(self.tally[name]) for name in ledger.COUNTS} | self.refusals

    def entries(self, numbers: Integers) -> Records:
        ring = self.bandit._machine.engine.ledger.rounds.entries
        return ring[numbers % len(ring)]

    def is_overdue(self, time: float) -> bool:
        """Whether a window will have passed by then."""
        tally, rounds = self.tally, self.bandit._machine.engine.ledger.rounds
        return bool(tally["pending"] and time - rounds.entry(tally["head"])["time"] >= tally["window"])

    def advance(self, time: float) -> None:
        self.notes.now = time
        if self.is_overdue(time):
            self.bandit._machine.expire(time)
            self._note_closed()
        self.tally["now"] = time

    def replay(self, commit: Commit) -> None:
        self.advance(commit.time)
        for event in commit.events:
            self.apply(event)

    def apply(self, event: AnyEvent, check: Callable[[int], Any] = int) -> Any:
        """An `InputError` leaves everything as it was. `check` raises it for a row of invalid advice."""
        result = None
        match event:
            case Restored():
                notes = self.notes  # a clock that held the replica would keep a dropped one in memory
                self.bandit = saving.read(Bandit, io.BytesIO(event.saved), lambda: notes.now)
                self._noted, self.tally["now"] = int(self.tally["head"]), self.now
            case Decided():
                self._decide(event, check)
            case Settled():
                result = self._settle(event.numbers, event.losses)
                self.tally["in_losses"] |= event.in_losses
            case Called():
                getattr(self.bandit, event.method)(*event.arguments, **event.keywords)
            case Counted():
                for name, count in event.counts.items():
                    (self.refusals if name in REFUSALS else self.tally)[name] += count
            case Warmed():
                self.notes.warmed[event.digest] = event.answer
            case Archived():
                self._remember_from(event.stop)
                self.bandit._ids.forget_before(event.stop)
        self._note_closed()
        return result

    def _decide(self, event: Decided, check: Callable[[int], Any]) -> None:
        bandit, archived = self.bandit, self.archived
        advice = event.advice if event.advice.ndim == 3 else event.advice.astype(np.int64, copy=False)
        answers = None if event.actions is None else (event.actions.astype(np.int64), event.probabilities)
        self._remember_from(archived, len(advice))
        try:
            answers = bandit._machine.choose_many(advice, event.eligible, self.now, check, answers)
        finally:
            self._remember_from(archived)
        event.actions, event.probabilities = answers
        for number, claim in enumerate(event.claims, event.first):
            if claim:
                bandit._ids.claim(claim[0], number, claim[1])
        plays = np.bincount(event.actions, minlength=len(bandit._actions))
        self.history.add_decisions(self.now, plays, self._credit(advice, event.actions))

    def _credit(self, advice: Any, actions: Integers) -> Floats:
        """Each decision, shared among the experts that backed its action in proportion to their weight."""
        machine, experts = self.bandit._machine, self.bandit._experts
        if experts is None:
            return np.zeros(0)
        floors = machine.engine.sampler.floors
        weights = machine.weights(experts.retired) * (1 - floors.sum()) + floors
        backing = (
            advice == actions[:, None] if advice.ndim == 2 else advice[np.arange(len(advice)), :, actions]
        )
        shares = backing * weights
        return np.sum(shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300), axis=0)  # type: ignore[no-any-return]

    def _settle(self, numbers: Integers, losses: Floats) -> Integers:
        answers = self.bandit._machine.settle_many(numbers, losses, self.now)
        closed = self.entries(numbers[answers == ledger.ACCEPTED])
        self._note(closed, ledger.REWARDED, history.REWARDED)
        self._note(closed, ledger.CANCELLED, history.DISCARDED)
        return answers

    def _note_closed(self) -> None:
        """Windows close oldest first, so those that just did lie between the old head and the new."""
        if (head := int(self.tally["head"])) > self._noted:
            closed, self._noted = self.entries(np.arange(self._noted, head)), head
            self._note(closed, ledger.DEFAULTED, history.DEFAULTED)
            self._note(closed, ledger.DISCARDED, history.DISCARDED)

    def _note(self, entries: Records, state: int, column: int) -> None:
        if len(entries := entries[entries["state"] == state]):
            losses = None if column == history.DISCARDED else entries["loss"]
            self.history.add_outcomes(entries["time"], column, losses)

    def _remember_from(self, number: int, more: int = 0) -> None:
        """Keep the ledger from forgetting, over `more` decisions, any that the archive does not have yet."""
        needed = int(self.tally["decisions"]) + more - number
        self.tally["remember"] = max(needed, self.bandit.settings.remember)


def saved_form(bandit: Bandit) -> bytes:
    saving.write(bandit, file := io.BytesIO())
    return file.getvalue()
