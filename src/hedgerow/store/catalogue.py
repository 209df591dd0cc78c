"""Adding bandits to a store, and deleting them."""

from collections.abc import Collection
from typing import Any

import msgspec
import sqlalchemy as sa

from hedgerow.core.configuring import CONFIGURABLE
from hedgerow.core.idempotency import IdResolver
from hedgerow.core.serialization import definition, to_bytes
from hedgerow.core.state import BanditState
from hedgerow.errors import ConflictError, InputError
from hedgerow.store.database import Database
from hedgerow.store.journal import Journal
from hedgerow.store.schema import OF_A_BANDIT, bandits, heads, ids, snapshots

SMALL_ROWS, LARGE_ROWS = 5000, 200  # A transaction deletes at most this many rows.


def create(database: Database, journal: Journal, fresh: BanditState, time: float, most: int | None) -> Any:
    """Store `fresh` and return None, or return the first settings of the bandit that has its name already."""
    existing = sa.select(bandits.c.definition).where(bandits.c.name == journal.name)
    with database.reading() as connection:
        if original := connection.scalar(existing):
            return msgspec.json.decode(original)
    with database.writing() as connection:
        database.dialect.lock_store(connection)
        if original := connection.scalar(existing):
            return msgspec.json.decode(original)
        others = connection.execute(sa.select(sa.func.count(bandits.c.id))).scalar_one()
        if most and others >= most:
            raise InputError(f"the store already holds {most:,} bandits, which is the limit")
        row = {
            "name": journal.name,
            "definition": msgspec.json.encode(definition(fresh)).decode(),
            "snapshot": 0,
        }
        bandit = connection.execute(bandits.insert().returning(bandits.c.id), row).scalar_one()
        start = dict.fromkeys(("position", "checksum", "reconfigured", "counted", "due"), 0)
        connection.execute(heads.insert(), start | {"bandit": bandit, "time": time})
        # A row's id is never used twice, so this rises with each deletion.
        fresh.ids = IdResolver(fresh.seed, fresh.records, generation=bandit - 1 - others)
        journal.create(connection, bandit, to_bytes(fresh, pages=False), time)
    return None


def check_settings(
    name: str, fresh: BanditState, given: Collection[str], first: Any, stored: BanditState
) -> None:
    """Each setting that is `given` may be as it was at `first` or as it is now, so code need not follow changes."""
    stated, current = (
        {"actions", "experts", *given, *["algorithm_settings"] * ("algorithm" in given)},
        definition(stored),
    )
    for setting, value in definition(fresh).items():
        if setting in stated and value not in (first.get(setting), current[setting]):
            remedy = (
                "leave it out and call configure to change it"
                if setting in CONFIGURABLE
                else "use the same settings"
            )
            raise ConflictError(
                f"the bandit {name!r} already exists with {setting} = {current[setting]!r:.200}, "
                f"not {value!r:.200}; {remedy}, or use another name"
            )


def delete(database: Database, journal: Journal) -> None:
    """Remove a bandit, even if it is damaged, and then its history in steps, so that no other bandit waits long."""
    with database.writing() as connection:
        bandit = journal.head(connection, lock=True).bandit
        connection.execute(heads.delete().where(heads.c.bandit == bandit))
        connection.execute(bandits.delete().where(bandits.c.id == bandit))
        # The snapshot goes last, so it marks any bandit whose deletion a crash has cut short.
        unowned = sa.select(snapshots.c.bandit).where(snapshots.c.bandit.not_in(sa.select(bandits.c.id)))
        deleted = {bandit, *connection.scalars(unowned)}
    for bandit in deleted:
        for table in OF_A_BANDIT:
            step = SMALL_ROWS if table is ids else LARGE_ROWS
            database.delete(list(table.primary_key)[1], table.c.bandit == bandit, step)
