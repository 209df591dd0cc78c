"""Decisions under ids that the caller chose: a new request is decided, and a repeated one is looked up."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow.bandit.assembly import oldest_remembered
from hedgerow.bandit.ids import Ids, fingerprint, require_one_each
from hedgerow.bandit.machine import Machine
from hedgerow.core.parsing import RequestParser, by_row
from hedgerow.core.types import Decision, DecisionId, Decisions
from hedgerow.errors import ConflictError
from hedgerow.kernels.arrays import Flags


class Retries(NamedTuple):
    """`allowed` is what may be played now; `eligible` is what the request said, which a retry must repeat."""

    machine: Machine
    ids: Ids
    requests: RequestParser
    now: float

    def choose(self, given: NDArray[Any], allowed: Flags, eligible: Any, id: DecisionId) -> Decision:
        machine, ids, requests, now = self
        request = fingerprint(given, requests.asked(eligible))
        ids.forget_before(oldest_remembered(machine.engine.ledger))
        if (number := ids.earlier(id, request)) is None:
            number, action, probability = machine.choose(given, allowed, now, requests.check)
            ids.claim(id, number, request)
        else:
            entry = machine.engine.ledger.rounds.entry(number)
            action, probability = entry["action"], float(entry["probability"])
        return Decision(id, requests.actions.names[action], probability)

    def choose_many(
        self, given: NDArray[Any], allowed: Flags, eligible: Any, chosen: Sequence[DecisionId]
    ) -> Decisions:
        machine, ids, requests, now = self
        require_one_each(chosen, len(given))
        masks = [None] * len(given) if eligible is None else map(requests.asked, eligible)
        prints = list(map(fingerprint, given, masks))
        ids.forget_before(oldest_remembered(machine.engine.ledger))
        earlier = by_row(lambda pair: ids.earlier(*pair), zip(chosen, prints, strict=True))
        if len(set(map(str, chosen))) < len(chosen):
            raise ConflictError("the batch uses an id twice")

        entries, first = machine.engine.ledger.rounds.entries, int(machine.tally["decisions"])
        retried = entries[np.array([number or 0 for number in earlier], np.int64) % len(entries)]
        actions, probabilities = retried["action"], retried["probability"].copy()
        new = [row for row, number in enumerate(earlier) if number is None]
        actions[new], probabilities[new] = machine.choose_many(
            given[new], allowed[new], now, lambda row: by_row(requests.check, [given[new[row]]], new[row])
        )
        for number, row in enumerate(new, first):
            ids.claim(chosen[row], number, prints[row])
        return Decisions(np.array(chosen, object), requests.actions.array[actions], probabilities)
