"""Callers' ids in SQL. Each is written by the commit that makes its decision."""

import math
from collections.abc import Collection
from itertools import islice

import sqlalchemy as sa

from hedgerow.core.driver import EngineDriver
from hedgerow.core.records import DecisionStore, IdRecord
from hedgerow.store.encoding import StaleError
from hedgerow.store.pages import Source, SqlPages
from hedgerow.store.schema import ids

RECENT_IDS, RECENT_SECONDS = 16_384, 3600  # Pruning reaches none of these, as it keeps at least a day.
FIND = "SELECT id, number, fingerprint FROM hedgerow_ids WHERE bandit = ? AND id"


class SqlDecisionStore(DecisionStore):
    """`ids` holds only those that are not in the database yet."""

    pages = SqlPages
    max_batch_bytes = 2**28
    source: Source

    def __init__(self, driver: EngineDriver) -> None:
        super().__init__(driver)
        self._recent, self._recent_since = dict[str, IdRecord](), -math.inf

    def note_written(self, now: float) -> None:
        """Note that the database has `ids`. The latest stay in memory too, since most rewards are for those."""
        if len(self._recent) > RECENT_IDS or now > self._recent_since + RECENT_SECONDS:
            self._recent, self._recent_since = {}, now
        self._recent.update(islice(self.ids.items(), RECENT_IDS))
        self.ids.clear()

    def first_known(self) -> int:
        return 0

    def find(self, keys: Collection[str]) -> dict[str, IdRecord]:
        found = {key: self._recent[key] for key in self._recent.keys() & keys}
        found |= super().find(keys) if self.ids else {}
        rows = self.source.lookup(FIND, [key.encode() for key in keys if key not in found])
        if rows and max(number for _, number, _ in rows) >= self.driver.counts["decisions"]:
            raise StaleError("an id names a decision that its journal lacks")
        return found | {key.decode(): IdRecord(number, fingerprint) for key, number, fingerprint in rows}

    def remembered_ids(self) -> dict[str, IdRecord]:
        recent = (ids.c.bandit == self.source.bandit) & (ids.c.number >= self.driver.first_remembered())
        query = sa.select(ids.c.id, ids.c.number, ids.c.fingerprint).where(recent).order_by(ids.c.number)
        rows = self.source.connection.execute(query)
        return {key.decode(): IdRecord(number, fingerprint) for key, number, fingerprint in rows} | self.ids
