"""A store's connections, its transactions and the version of its tables."""

import os
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hedgerow import migrations
from hedgerow.errors import InputError, MissingExtraError, StorageError
from hedgerow.store import schema
from hedgerow.store.dialect import Dialect
from hedgerow.store.location import Location, label_of, parse_url
from hedgerow.store.locks import IN_USE, LOCK_TIMEOUT
from hedgerow.store.sqlite import SQLite

OPEN: "weakref.WeakSet[Database]" = weakref.WeakSet()


def prepare_to_fork() -> None:
    """Close the pools, because SQLite's locks stay with the parent. They reopen when needed."""
    IN_USE.close()
    for database in list(OPEN):
        database.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=prepare_to_fork, after_in_parent=IN_USE.reopen, after_in_child=IN_USE.reopen_in_child
    )


class Database:
    """A store, by its URL or the path of its SQLite file. Every failure is a `StorageError`."""

    def __init__(self, location: Location, *, create: bool = True) -> None:
        self.url = parse_url(location)
        self.embedded, self.label = self.url.drivername == "sqlite", label_of(self.url)
        if self.embedded and not create and not Path(self.label).is_file():
            raise InputError(f"there is no store at {self.label}")
        if self.embedded and not (folder := Path(self.label).parent).is_dir():
            raise InputError(f"there is no folder {folder} to keep the store in")
        with IN_USE:
            self.dialect = SQLite(self.url) if self.embedded else postgresql(self.url)
            weakref.finalize(self, self.dialect.engine.dispose)
            OPEN.add(self)
        with self.reading() as connection:
            version = self._version(connection)
            self._epoch = self.dialect.time(connection) - time.monotonic()
        if version is None and not create:
            raise InputError(f"{self.label} is not a hedgerow store")
        if version != schema.VERSION:
            with self.writing() as connection:
                self._create_or_migrate(connection)

    @contextmanager
    def writing(self, patience: float = LOCK_TIMEOUT) -> Iterator[sa.Connection]:
        """Yield a transaction that is on disk once the block has ended."""
        with self.using(self.dialect.writing(patience)) as connection:
            connection.begin()
            yield connection
            connection.commit()

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """Yield a view of one moment, which keeps no writer waiting."""
        return self.using(self.dialect.reading())

    @contextmanager
    def using(self, connecting: AbstractContextManager[sa.Connection]) -> Iterator[sa.Connection]:
        try:
            with IN_USE, connecting as connection:
                yield connection
        except (sa.exc.SQLAlchemyError, self.dialect.engine.dialect.loaded_dbapi.Error) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StorageError(f"the store {self.label} failed: {cause}") from None

    def now(self) -> float:
        """Return the time, ignoring jumps of the system's clock."""
        return time.monotonic() + self._epoch

    def names(self) -> list[str]:
        with self.reading() as connection:
            return sorted(connection.scalars(sa.select(schema.bandits.c.name)))

    def delete(self, order: sa.Column[Any], condition: Any, step: int = 2000) -> int:
        """Delete the matching rows a `step` at a time, so that no writer waits long, and return how many."""
        first, deleted = sa.select(order).where(condition).order_by(order).limit(step), 0
        rest = first
        while True:
            with self.reading() as connection:
                if not (found := connection.scalars(rest).all()):
                    return deleted
            deletion = order.table.delete().where(condition, order.between(found[0], found[-1]))
            rest = first.where(order > found[-1])
            with self.writing() as connection:
                deleted += connection.execute(deletion).rowcount

    def close(self) -> None:
        self.dialect.engine.dispose()

    def _version(self, connection: sa.Connection) -> int | None:
        """Return the version of the tables, or None if there are none."""
        found = set(sa.inspect(connection).get_table_names()) & set(schema.TABLES.tables)
        if not found:
            return None
        version = connection.scalar(schema.version.select()) if schema.version.name in found else None
        if isinstance(version, int) and version > schema.VERSION:
            raise StorageError(f"the store {self.label} has version {version}, which needs a newer hedgerow")
        if version not in migrations.SCHEMA_STEPS and (version, found) != (
            schema.VERSION,
            set(schema.TABLES.tables),
        ):
            raise StorageError(f"the store {self.label} is damaged: its version or a table is missing")
        return version

    def _create_or_migrate(self, connection: sa.Connection) -> None:
        """A crash leaves the tables as they were."""
        self.dialect.lock_store(connection)
        if (version := self._version(connection)) == schema.VERSION:
            return
        if version is None:
            schema.TABLES.create_all(connection)
            connection.execute(schema.version.insert().values(version=schema.VERSION))
        for old in range(version or schema.VERSION, schema.VERSION):
            for statement in migrations.SCHEMA_STEPS[old]:
                connection.exec_driver_sql(statement)
            connection.execute(schema.version.update().values(version=old + 1))
        self._version(connection)
        self.dialect.tune_tables(connection)


def postgresql(url: sa.URL) -> Dialect:
    try:
        from hedgerow.store.postgresql import PostgreSQL
    except ImportError:
        raise MissingExtraError("A PostgreSQL store", "postgres") from None
    return PostgreSQL(url)
