"""A batch of requests, split into the rows that need a decision and the retries that already have one."""

from typing import Any

import numpy as np

from hedgerow.core.idempotency import NEW, IdResolver
from hedgerow.core.parsing import RequestParser
from hedgerow.core.records import DecisionStore
from hedgerow.core.requests import RequestBatch
from hedgerow.core.types import Decisions
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats, Integers


class ParsedBatch:
    """`advice`, `eligible` and `identities` are those of the new rows. Making it changes nothing."""

    def __init__(
        self, batch: RequestBatch, parser: RequestParser, ids: IdResolver, records: DecisionStore
    ) -> None:
        advice = parser.batch(batch.advice)
        masks = parser.masks(batch.eligible, len(advice))
        identities, numbers = ids.identify_many(batch.ids, advice, masks)
        eligible = parser.eligible_batch(masks, new := numbers == NEW)
        if advice.nbytes + eligible.nbytes > (most := records.max_batch_bytes):
            raise InputError(f"a stored batch holds at most {most / 2**20:.0f} MB of advice")
        self._earlier = None
        if not new.all():
            self._earlier, advice, eligible = records.fetch(numbers[~new]), advice[new], eligible[new]
            identities = [identity for identity, is_new in zip(identities, new, strict=True) if is_new]
        self.advice, self.eligible, self.identities = advice, eligible, identities
        self._ids, self._new, self._first_id, self._names = batch.ids, new, ids.first, parser.actions.array

    def answer(self, first: int, actions: Integers, probabilities: Floats) -> Decisions:
        """Return every row's decision, given those of the new rows and the number of the first."""
        new, ids = self._new, self._ids
        if self._earlier is not None:
            actions = merged(new, actions, self._earlier["action"])
            probabilities = merged(new, probabilities, self._earlier["probability"])
        own = self._first_id + first - 1 + new.cumsum()
        if ids is not None:
            unnamed = [row for row, id in enumerate(ids) if id is None]
            ids = np.array(ids if isinstance(ids, np.ndarray) else list(ids), object)
            ids[unnamed] = own[unnamed]
        return Decisions(own if ids is None else ids, self._names[actions], probabilities)


def merged(new: Any, of_new: Any, of_others: Any) -> Any:
    result = np.zeros(len(new), of_new.dtype)
    result[new], result[~new] = of_new, of_others
    return result
