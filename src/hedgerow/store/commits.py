"""A row of the journal, and the events that only a store has. `hedgerow.core.events` has the others."""

from functools import reduce
from operator import or_
from typing import Any

import msgspec

from hedgerow import migrations
from hedgerow.core.events import Event
from hedgerow.store.encoding import decode

FORMAT = 2


class DecisionsArchived(Event, tag="archive"):
    """Store version 1 has moved the decisions before `stop`, and their ids, from memory to the database."""

    stop: int


class RefusalsCounted(Event, tag="refusals"):
    """The service has refused rewards as "unknown" or "invalid"."""

    counts: dict[str, int]


class WarmStartAnswered(Event, tag="warm-start"):
    """The service has learned the log with this digest, and has given this answer."""

    digest: str
    answer: dict[str, int]


AnyEvent: Any = reduce(or_, Event.__subclasses__())


class Commit(msgspec.Struct):
    """The windows that had passed at `time` close, and then the events happen."""

    time: float
    events: list[AnyEvent]
    snapshot: bool = False  # Its author goes on to write a snapshot.
    format: int = FORMAT


def decode_commit(body: bytes) -> Commit:
    """Return a commit of any released format. Old rows are migrated as they are read, and never rewritten."""
    plain = decode(body)
    plain = {"format": 1, "body": plain} if isinstance(plain, list) else plain
    return msgspec.convert(migrations.upgrade("commit", plain, FORMAT, key="format"), Commit)
