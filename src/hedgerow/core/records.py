"""Where the records of decisions live. Only this and its pages differ between a bandit in memory and a stored one."""

import math
from collections import OrderedDict
from collections.abc import Collection
from typing import Any

import msgspec
import numpy as np

from hedgerow.core.driver import EngineDriver
from hedgerow.core.pages import Pages
from hedgerow.kernels.arrays import Integers, Records
from hedgerow.kernels.ledger import DISCARDED

RECORD = np.dtype(
    [("time", "<f8"), ("action", "<i4"), ("probability", "<f8"), ("status", "i1"), ("loss", "<f8")]
)
FORGOTTEN = np.array((np.nan, -1, np.nan, DISCARDED, np.nan), RECORD)


class IdRecord(msgspec.Struct, gc=False):
    """The decision that a caller's id names, and a digest of the request that it answered."""

    number: int
    fingerprint: str


class DecisionStore:
    """Recent decisions and their callers' ids, in memory. Older ones are forgotten, unless a subclass keeps them."""

    pages = Pages
    max_batch_bytes = math.inf

    def __init__(self, driver: EngineDriver) -> None:
        self.driver = driver
        self.ids: OrderedDict[str, IdRecord] = OrderedDict()  # These are in the order of their decisions.

    def first_known(self) -> int:
        return self.driver.first_remembered()

    def find(self, keys: Collection[str]) -> dict[str, IdRecord]:
        """Return the records of those of these ids that are known."""
        return {key: self.ids[key] for key in keys if key in self.ids}

    def remembered_ids(self) -> dict[str, IdRecord]:
        """Return the ids that a saved bandit holds, in the order of their decisions."""
        self.trim_ids()
        return self.ids

    def fetch(self, numbers: Integers, kept_from: Any = math.inf) -> Records:
        """Return the records of these decisions, or FORGOTTEN for those that are gone.

        A decision is not gone if it is from `kept_from` on, which may differ for each.
        """
        records: Records = self.driver.pages.entries(numbers)[list(RECORD.names or ())].astype(RECORD)
        records[numbers < np.minimum(self.first_known(), kept_from)] = FORGOTTEN
        return records

    def trim_ids(self) -> None:
        """Drop from memory the ids of the decisions that are forgotten."""
        self.drop_ids_before(self.first_known())

    def drop_ids_before(self, first: int) -> None:
        while self.ids and next(iter(self.ids.values())).number < first:
            self.ids.popitem(last=False)
