"""Connections and transactions. This is all that differs between SQLite and PostgreSQL."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hedgerow import migrations
from hedgerow.errors import InputError, MissingExtraError, StorageError
from hedgerow.store import schema

LOCK_TIMEOUT = 60  # A writer waits this many seconds for another.
CONNECTIONS = 16
SQLITE_SETUP = (
    "PRAGMA journal_mode = WAL",
    "PRAGMA synchronous = FULL",
    "PRAGMA fullfsync = ON",
    "PRAGMA journal_size_limit = 67108864",
)
POSTGRESQL_SETUP = (
    f"SET lock_timeout = '{LOCK_TIMEOUT}s'",
    f"SET idle_in_transaction_session_timeout = '{LOCK_TIMEOUT}s'",  # A frozen host must not keep a lock.
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
)
POSTGRESQL_LIMITS = {"connect_timeout": 10, "tcp_user_timeout": 30_000, "keepalives_idle": 10}
SCHEMA_LOCK = int.from_bytes(b"hedgerow")

Location = str | os.PathLike[str]
OPEN: "weakref.WeakSet[Database]" = weakref.WeakSet()


def close_idle_connections() -> None:
    """Close the pools before a fork, because SQLite's locks stay with the parent. They reopen when needed."""
    for database in list(OPEN):
        database.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=close_idle_connections)


class Database:
    """A store, by its URL or the path of its SQLite file. Every failure is a `StorageError`."""

    def __init__(self, location: Location, *, create: bool = True) -> None:
        self.url = parse_url(location)
        self.embedded = self.url.drivername == "sqlite"
        # Messages name the store by this label, which has no password.
        self.label = str(self.url.database if self.embedded else self.url.set(query={}))
        if self.embedded and not create and not Path(self.label).is_file():
            raise InputError(f"there is no store at {self.label}")
        if self.embedded and not (folder := Path(self.label).parent).is_dir():
            raise InputError(f"there is no folder {folder} to keep the store in")
        self._engine = new_engine(self.url)
        weakref.finalize(self, self._engine.dispose)
        OPEN.add(self)
        self._one_writer: AbstractContextManager[Any] = threading.Lock() if self.embedded else nullcontext()
        with self.writing() as connection:
            self._check_schema(connection, create)
            self._epoch = self._time(connection) - time.monotonic()

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Yield a transaction that is on disk once the block has ended."""
        with self._connected() as connection, self._one_writer:
            if self.embedded:
                execute_when_free(connection.connection.driver_connection, "BEGIN IMMEDIATE")
            connection.begin()
            yield connection
            connection.commit()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Yield a view of one moment, which keeps no writer waiting."""
        with self._connected() as connection:
            if self.embedded:
                execute_when_free(connection.connection.driver_connection, "BEGIN", "PRAGMA schema_version")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            allow_idling(connection)
            yield connection

    def lock_store(self, connection: sa.Connection) -> None:
        """Keep others from creating tables or bandits until this transaction ends. SQLite has one writer anyway."""
        if not self.embedded:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(SCHEMA_LOCK)))

    def now(self) -> float:
        """Return the time, ignoring jumps of the system's clock."""
        return time.monotonic() + self._epoch

    def names(self) -> list[str]:
        with self.reading() as connection:
            return sorted(connection.scalars(sa.select(schema.bandits.c.name)))

    def delete(self, order: sa.Column[Any], condition: Any, step: int = 2000) -> int:
        """Delete the matching rows a `step` at a time, so that no writer waits long, and return how many."""
        first, deleted = sa.select(order).where(condition).order_by(order).limit(step), 0
        while True:
            with self.reading() as connection:
                if not (found := connection.scalars(first).all()):
                    return deleted
            deletion = order.table.delete().where(condition, order <= found[-1])
            with self.writing() as connection:
                deleted += connection.execute(deletion).rowcount

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connected(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (sa.exc.SQLAlchemyError, sqlite3.Error) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StorageError(f"the store {self.label} failed: {cause}") from None

    def _check_schema(self, connection: sa.Connection, create: bool) -> None:
        """Create the tables, or migrate them to this release. A crash leaves them as they were."""
        self.lock_store(connection)
        found = set(sa.inspect(connection).get_table_names()) & set(schema.TABLES.tables)
        if not found:
            if not create:
                raise InputError(f"{self.label} is not a hedgerow store")
            schema.TABLES.create_all(connection)
            connection.execute(schema.version.insert().values(version=schema.VERSION))
            return
        version = connection.scalar(schema.version.select()) if schema.version.name in found else None
        if isinstance(version, int) and version > schema.VERSION:
            raise StorageError(f"the store {self.label} has version {version}, which needs a newer hedgerow")
        damaged = StorageError(f"the store {self.label} is damaged: its version or a table is missing")
        if version not in (*migrations.SCHEMA_STEPS, schema.VERSION):
            raise damaged
        for old in range(version or 0, schema.VERSION):
            for statement in migrations.SCHEMA_STEPS[old]:
                connection.exec_driver_sql(statement)
            connection.execute(schema.version.update().values(version=old + 1))
        if not set(sa.inspect(connection).get_table_names()) >= set(schema.TABLES.tables):
            raise damaged

    def _time(self, connection: sa.Connection) -> float:
        """Return the time of day. Hosts that share a database go by its clock, not by their own."""
        if self.embedded:
            return time.time()
        return float(connection.execute(sa.select(sa.func.clock_timestamp())).scalar_one().timestamp())


def parse_url(location: Location) -> sa.URL:
    """Return a store's URL. No error repeats the text, which may hold a password."""
    wrong = InputError("a store is a file's path, sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE")
    text = os.fspath(location) if isinstance(location, str | os.PathLike) else ""
    try:
        url = sa.make_url(text) if ":/" in text[2:] else sa.URL.create("sqlite", database=text)
    except (sa.exc.ArgumentError, ValueError):
        raise wrong from None
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        if "@" in f"{url.host}{url.database}" or text.count("@") > 1:
            raise InputError("write an @ in the store's user name or password as %40")
        return url.set(drivername="postgresql+psycopg")
    names_a_file = not url.host and url.database not in (None, "", ":memory:")
    if url.drivername != "sqlite" or not names_a_file or "password=" in text:
        raise wrong
    return sa.URL.create("sqlite", database=str(Path(str(url.database)).expanduser().resolve()))


def new_engine(url: sa.URL) -> sa.Engine:
    embedded = url.drivername == "sqlite"
    limits = {name: limit for name, limit in POSTGRESQL_LIMITS.items() if name not in url.query}
    try:
        engine = sa.create_engine(
            url,
            connect_args={"timeout": 0.01, "isolation_level": None} if embedded else limits,
            pool_size=CONNECTIONS,
            pool_use_lifo=True,
            pool_pre_ping=not embedded,
            hide_parameters=True,
        )
    except ImportError:
        raise MissingExtraError("A PostgreSQL store", "postgres") from None

    @sa.event.listens_for(engine, "connect")
    def set_up(connection: Any, record: Any) -> None:
        execute_when_free(connection, *(SQLITE_SETUP if embedded else POSTGRESQL_SETUP))
        connection.commit()

    return engine


def allow_idling(connection: sa.Connection) -> None:
    """Let this transaction stay open through long work."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


def execute_when_free(connection: Any, *statements: str) -> None:
    """Retry often while SQLite is busy. Its own waiting backs off so far that one writer starves the others."""
    deadline = time.monotonic() + LOCK_TIMEOUT
    for statement in statements:
        while True:
            try:
                connection.execute(statement).close()
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
