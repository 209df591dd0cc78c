"""What happens between taking a bandit's lock and committing: requests become events, and get their answers."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import sqlalchemy as sa

from hedgerow.bandit.bandit import Bandit
from hedgerow.bandit.ids import fingerprint, require_one_each
from hedgerow.core.parsing import by_row
from hedgerow.core.types import Decision, DecisionId, Decisions, Receipt
from hedgerow.errors import ConflictError, InputError, UnknownDecisionError
from hedgerow.kernels import ledger
from hedgerow.kernels.arrays import Floats, Integers, Records
from hedgerow.store.archive import BLOCK, Archive
from hedgerow.store.database import allow_idling
from hedgerow.store.events import AnyEvent, Archived, Commit, Counted, Decided, Restored, Settled
from hedgerow.store.journal import Journal
from hedgerow.store.replica import Replica, saved_form

RECEIPTS = np.array(tuple(Receipt), object)
MAX_BATCH_BYTES = 2**28


class Transaction:
    """A call that raises `InputError` has changed nothing, and the transaction can go on."""

    def __init__(self, connection: sa.Connection, journal: Journal, replica: Replica, time: float) -> None:
        self.connection, self.journal, self.replica, self.time = connection, journal, replica, time
        self.archive = Archive(connection, journal.id, replica)
        self.commit: Commit | None = None
        self._decided = 0
        if replica.is_overdue(time):
            self.begin()

    def begin(self) -> Commit:
        """From here on, memory is ahead of the store."""
        if self.commit is None:
            self.commit = Commit(self.time, [])
            self.replica.advance(self.time)
        return self.commit

    def record(self, event: AnyEvent, check: Callable[[int], Any] = int) -> Any:
        commit = self.begin()
        result = self.replica.apply(event, check)
        commit.events.append(event)
        return result

    def resave(self, change: Callable[[Bandit], Any]) -> Any:
        """Make a change that no event describes, and record the whole state that it leaves."""
        allow_idling(self.connection)
        self.begin()
        result = change(self.replica.bandit)
        self.record(Restored(saved_form(self.replica.bandit)))
        return result

    def finish(self) -> None:
        if self.commit is not None:
            if stop := self.archive.extend(self._decided + 4 * BLOCK):
                self.record(Archived(stop))
            self.journal.append(self.connection, self.commit)

    def decide_one(self, advice: Any, eligible: Any, id: DecisionId | None) -> Decision:
        requests = self.replica.bandit._requests
        given = requests.advice(advice)
        rows = 1 if requests.experts is None else given[None]
        with one_row():
            asked = None if eligible is None else [requests.asked(eligible)]
            return self.decide(rows, asked, None if id is None else [id])[0]

    def settle_one(self, id: DecisionId, loss: float, in_losses: bool = False) -> Receipt:
        with one_row():
            return self.settle([id], np.array([loss]), in_losses)[0]

    def decide(self, advice: Any, eligible: Any, ids: Sequence[DecisionId | None] | None) -> Decisions:
        """`Bandit.choose_many`, in which a row's id may be None."""
        bandit = self.replica.bandit
        requests, first = bandit._requests, int(self.replica.tally["decisions"])
        given = requests.batch(advice)
        allowed = requests.eligible_batch(eligible, len(given))
        if given.nbytes + allowed.nbytes > MAX_BATCH_BYTES:
            raise InputError(f"a stored batch holds at most {MAX_BATCH_BYTES >> 20} MB of advice")
        claims, numbers = self._claims(given, eligible, ids)
        new, old = np.flatnonzero(numbers < 0), np.flatnonzero(numbers >= 0)
        actions, probabilities = np.zeros(len(given), np.int64), np.zeros(len(given))
        if len(old):
            earlier = self.archive.outcomes(numbers[old])
            actions[old], probabilities[old] = earlier["action"], earlier["probability"]
        if len(new):
            claims = [claims[row] for row in new.tolist()] if claims else []
            event = Decided(first, given[new], allowed[new], bandit._machine.engine.retired, claims)
            self.record(event, lambda row: by_row(requests.check, [given[new[row]]], new[row]))
            actions[new], probabilities[new] = event.actions, event.probabilities
            numbers[new], self._decided = first + np.arange(len(new)), self._decided + len(new)
            position = np.min_scalar_type(-len(bandit._actions))
            event.actions = event.actions.astype(position)
            event.advice = event.advice.astype(position) if given.ndim == 2 else event.advice
        named = numbers + bandit._ids.first
        if ids is not None:
            pairs = zip(ids, named.tolist(), strict=True)
            named = np.array([own if id is None else id for id, own in pairs], object)
        return Decisions(named, bandit._actions.array[actions], probabilities)

    def settle(self, ids: Sequence[DecisionId], losses: Floats, in_losses: bool = False) -> list[Receipt]:
        """Take losses in [0, 1]; NaN cancels. `in_losses` says that the caller reports losses, not rewards."""
        numbers = self.numbers(ids)
        answers, old = np.zeros(len(numbers), np.int64), numbers < self.replica.archived
        if old.any():
            answers[old] = repeat_answers(self.archive.outcomes(numbers[old]), losses[old])
            self.record(Counted(dict(Counter(receipt.value for receipt in RECEIPTS[answers[old]]))))
        if not old.all():
            answers[~old] = self.record(Settled(numbers[~old], losses[~old], in_losses))
        return list(RECEIPTS[answers])

    def numbers(self, ids: Sequence[DecisionId]) -> Integers:
        own, decisions = self.replica.bandit._ids, int(self.replica.tally["decisions"])
        keys = by_row(self._key, ids)
        numbers = list(map(own.own_number, keys))
        claimed = self.archive.claims(
            key for key, number in zip(keys, numbers, strict=True) if number is None
        )
        for row, (key, number) in enumerate(zip(keys, numbers, strict=True)):
            if key in claimed:
                numbers[row] = claimed[key].number
            elif number is None or number >= decisions:
                raise UnknownDecisionError(f"row {row}: no decision with the id {ids[row]!r} is remembered")
        return np.array(numbers, np.int64)

    def _claims(self, given: Any, eligible: Any, ids: Any) -> tuple[list[tuple[str, str] | None], Integers]:
        """Each row's claim, and the number of the decision that it retries or else -1."""
        bandit, numbers = self.replica.bandit, np.full(len(given), -1)
        if ids is None:
            return [], numbers
        require_one_each(ids, len(given))
        keys = by_row(lambda id: None if id is None else self._key(id), ids)
        if len(chosen := set(keys) - {None}) < len(keys) - keys.count(None):
            raise ConflictError("the batch uses an id twice")
        claimed = self.archive.claims(chosen)

        def claim(row: int) -> tuple[str, str] | None:
            if (key := keys[row]) is None:
                return None
            request = fingerprint(
                given[row], None if eligible is None else bandit._requests.asked(eligible[row])
            )
            if (number := bandit._ids.retried(ids[row], claimed.get(key), request)) is not None:
                numbers[row] = number
            return key, request

        return by_row(claim, range(len(given))), numbers

    def _key(self, id: Any) -> str:
        return self.replica.bandit._ids.key(id)


@contextmanager
def one_row() -> Iterator[None]:
    """An error in a batch of one needs no row number."""
    try:
        yield
    except InputError as error:
        raise type(error)(str(error).removeprefix("row 0: ")) from None


def repeat_answers(closed: Records, losses: Floats) -> Integers:
    """The answers to rewards for decisions that were closed long ago."""
    same = np.where(np.isnan(losses), closed["state"] == ledger.CANCELLED, closed["loss"] == losses)
    late = np.isin(closed["state"], (ledger.DEFAULTED, ledger.DISCARDED))
    return np.where(late, ledger.LATE, np.where(same, ledger.DUPLICATE, ledger.CONFLICTING))
