"""Decision records in SQL. Closed decisions move there from memory, and still answer retries and repeats."""

import math
from collections.abc import Collection
from itertools import takewhile
from typing import Any

import numpy as np
import sqlalchemy as sa

from hedgerow.core.records import RECORD, DecisionStore, IdRecord
from hedgerow.kernels.arrays import Integers, Records
from hedgerow.store.encoding import verified, with_checksum
from hedgerow.store.schema import blocks, ids

BLOCK = 512  # A row holds this many decisions.
LOOKUP = 1000  # A query holds at most this many ids.

FIND = sa.select(ids.c.id, ids.c.number, ids.c.fingerprint).where(
    ids.c.bandit == sa.bindparam("bandit"), ids.c.id.in_(sa.bindparam("ids", expanding=True))
)


class SqlDecisionStore(DecisionStore):
    """Each transaction sets `connection` and `bandit`. A replay needs neither, as it reads only from memory."""

    max_batch_bytes = 2**28
    connection: sa.Connection
    bandit: int

    def first_in_memory(self) -> int:
        return self.archived

    def find(self, keys: Collection[str]) -> dict[str, IdRecord]:
        found = super().find(keys)
        others = [key.encode() for key in keys if key not in found] if self.archived else []
        for start in range(0, len(others), LOOKUP):
            wanted = {"bandit": self.bandit, "ids": others[start : start + LOOKUP]}
            rows = self.connection.execute(FIND, wanted)
            found |= {key.decode(): IdRecord(number, fingerprint) for key, number, fingerprint in rows}
        return found

    def fetch(self, numbers: Integers, kept_from: Any = math.inf) -> Records:
        records, old = super().fetch(numbers, kept_from), np.flatnonzero(numbers < self.archived)
        for block in set((numbers[old] // BLOCK).tolist()):
            row = (blocks.c.bandit == self.bandit) & (blocks.c.stop == (block + 1) * BLOCK)
            if (body := self.connection.scalar(sa.select(blocks.c.body).where(row))) is not None:
                rows = old[numbers[old] // BLOCK == block]
                records[rows] = np.frombuffer(verified(body, "its archive"), RECORD)[numbers[rows] % BLOCK]
        return records

    def archive(self, most: int) -> int | None:
        """Write up to `most` decisions that memory can spare, in whole blocks. Return the number after the last."""
        if (stop := min(self.first_needed(), self.archived + most) // BLOCK * BLOCK) <= self.archived:
            return None
        rows = []
        for end in range(stop, self.archived, -BLOCK):
            block = self.fetch(np.arange(end - BLOCK, end))
            time, body = block["time"][-1].item(), with_checksum(block.tobytes())
            rows.append({"bandit": self.bandit, "stop": end, "time": time, "body": body})
        self.connection.execute(blocks.insert(), rows)
        leaving = takewhile(lambda item: item[1].number < stop, self.ids.items())
        rows = [{"bandit": self.bandit, "id": key.encode(), **record._asdict()} for key, record in leaving]
        if rows:
            self.connection.execute(ids.insert(), rows)
        return stop
