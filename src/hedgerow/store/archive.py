"""Closed decisions that have left memory, and their callers' ids: they answer old retries and repeats."""

import math
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

import numpy as np
import sqlalchemy as sa

from hedgerow.bandit.ids import Claim
from hedgerow.core.settings import Settings
from hedgerow.data.logs import columns
from hedgerow.kernels import ledger
from hedgerow.kernels.arrays import Floats, Integers, Records
from hedgerow.store.events import seal, unseal
from hedgerow.store.replica import Replica
from hedgerow.store.schema import blocks, claims

BLOCK = 512  # decisions in a row
LOOKUP = 1000  # ids in a query
OUTCOME = np.dtype(
    [("time", "<f8"), ("action", "<i4"), ("probability", "<f8"), ("state", "i1"), ("loss", "<f8")]
)
PRUNED = np.array((np.nan, -1, np.nan, ledger.DISCARDED, np.nan), OUTCOME)
STATUSES: dict[int, Any] = {
    ledger.PENDING: columns.PENDING,
    ledger.PRESUMED: columns.PENDING,
    ledger.REWARDED: columns.REWARDED,
    ledger.DEFAULTED: columns.DEFAULTED,
    ledger.DISCARDED: columns.DISCARDED,
    ledger.CANCELLED: columns.CANCELLED,
}

CLAIMS = sa.select(claims.c.id, claims.c.number, claims.c.fingerprint).where(
    claims.c.bandit == sa.bindparam("bandit"), claims.c.id.in_(sa.bindparam("ids", expanding=True))
)


class Archive:
    """A view of all of one bandit's decisions, within a transaction."""

    def __init__(self, connection: sa.Connection, bandit: int, replica: Replica) -> None:
        self._connection, self._bandit, self._replica = connection, bandit, replica

    def claims(self, keys: Iterable[str]) -> dict[str, Claim]:
        """The claims to those of these ids that have one."""
        recent, found, old = self._replica.bandit._ids.claims, {}, []
        for key in keys:
            if key in recent:
                found[key] = recent[key]
            else:
                old.append(key.encode())
        for start in range(0, len(old) if self._replica.archived else 0, LOOKUP):
            rows = self._connection.execute(
                CLAIMS, {"bandit": self._bandit, "ids": old[start : start + LOOKUP]}
            )
            found |= {key.decode(): Claim(number, fingerprint) for key, number, fingerprint in rows}
        return found

    def outcomes(self, numbers: Integers) -> Records:
        """What is known of these decisions; PRUNED for those that are gone."""
        found = self._replica.entries(numbers)[list(OUTCOME.names or ())].astype(OUTCOME)
        old = np.flatnonzero(numbers < self._replica.archived)
        for block in np.unique(numbers[old] // BLOCK).tolist():
            rows = old[numbers[old] // BLOCK == block]
            mine = (blocks.c.bandit == self._bandit) & (blocks.c.stop == (block + 1) * BLOCK)
            if (body := self._connection.scalar(sa.select(blocks.c.body).where(mine))) is None:
                found[rows] = PRUNED
            else:
                found[rows] = np.frombuffer(unseal(body, "its archive"), OUTCOME)[numbers[rows] % BLOCK]
        return found

    def extend(self, most: int) -> int | None:
        """Copy up to `most` decisions that memory can spare, in whole blocks; where the archive then stops."""
        replica, bandit = self._replica, self._bandit
        start, tally = replica.archived, replica.tally
        spare = min(int(tally["head"]), int(tally["decisions"]) - replica.bandit.settings.remember)
        if (stop := min(spare, start + most) // BLOCK * BLOCK) <= start:
            return None
        rows = []
        for end in range(stop, start, -BLOCK):
            block = self.outcomes(np.arange(end - BLOCK, end))
            rows.append({"bandit": bandit, "stop": end, "time": block["time"][-1].item()})
            rows[-1]["body"] = seal(block.tobytes())
        self._connection.execute(blocks.insert(), rows)
        leaving = takewhile(lambda item: item[1].number < stop, replica.bandit._ids.claims.items())
        if rows := [
            {"bandit": bandit, "id": key.encode(), "number": number, "fingerprint": fingerprint}
            for key, (number, fingerprint) in leaving
        ]:
            self._connection.execute(claims.insert(), rows)
        return stop


def rewards_of(outcomes: Records, settings: Settings) -> Floats:
    """In the user's units, or NaN. Rounding undoes the error of the trip to a loss and back."""
    low, high = settings.low, settings.high
    digits = 14 - math.ceil(math.log10(max(abs(low), abs(high), 1e-200)))
    rewards: Floats = (high - outcomes["loss"] * (high - low)).round(digits).clip(low, high) + 0.0
    return rewards
