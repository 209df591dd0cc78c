"""Where the records of decisions live. This is all that differs between a bandit in memory and a stored one."""

import math
from collections import OrderedDict
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from hedgerow.core.driver import EngineDriver
from hedgerow.kernels.arrays import Integers, Records
from hedgerow.kernels.ledger import DISCARDED

# A store keeps records in exactly this layout.
RECORD = np.dtype(
    [("time", "<f8"), ("action", "<i4"), ("probability", "<f8"), ("status", "i1"), ("loss", "<f8")]
)
FORGOTTEN = np.array((np.nan, -1, np.nan, DISCARDED, np.nan), RECORD)


class IdRecord(NamedTuple):
    """The decision that a caller's id names, and a digest of the request that it answered."""

    number: int
    fingerprint: str


class DecisionStore:
    """Recent decisions and their callers' ids, in memory. Older ones are forgotten, unless a subclass keeps them."""

    max_batch_bytes = math.inf

    def __init__(self, driver: EngineDriver, remember: int) -> None:
        self.driver, self.remember = driver, remember
        self.ids: OrderedDict[str, IdRecord] = OrderedDict()  # These are in the order of their decisions.
        self.archived = 0  # The decisions before this one have been moved out of memory.

    def first_needed(self) -> int:
        """Return the oldest decision that is pending or among the last `remember`."""
        recent = int(self.driver.counts["decisions"]) - self.remember
        return max(min(int(self.driver.cursor["oldest_pending"]), recent), 0)

    def first_in_memory(self) -> int:
        return self.first_needed()

    def find(self, keys: Collection[str]) -> dict[str, IdRecord]:
        """Return the records of those of these ids that are known."""
        return {key: self.ids[key] for key in keys if key in self.ids}

    def fetch(self, numbers: Integers, kept_from: Any = math.inf) -> Records:
        """Return the records of these decisions, or FORGOTTEN for those that are gone.

        A decision is not gone if it is from `kept_from` on, which may differ for each.
        """
        entries = self.driver.engine.ledger.rounds.entry(numbers)
        records: Records = entries[list(RECORD.names or ())].astype(RECORD)
        records[numbers < np.minimum(self.first_in_memory(), kept_from)] = FORGOTTEN
        return records

    def trim_ids(self) -> None:
        """Drop from memory the ids of the decisions that have left it."""
        first = self.first_in_memory()
        while self.ids and next(iter(self.ids.values())).number < first:
            self.ids.popitem(last=False)
