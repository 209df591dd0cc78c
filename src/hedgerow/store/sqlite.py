"""A store in a SQLite file."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hedgerow.core.records import IdRecord
from hedgerow.errors import StorageError
from hedgerow.kernels.rounds import ring_length
from hedgerow.store.dialect import POOL, Dialect, Rows, driver
from hedgerow.store.locks import LOCK_TIMEOUT, FairLock

OLDEST = (3, 35)  # This version added RETURNING and DROP COLUMN.
WAL_BYTES = 2**22  # The WAL is checkpointed once it is longer than this, and is then cut back to it.
SETUP = (
    "PRAGMA journal_mode = WAL",
    "PRAGMA synchronous = FULL",
    "PRAGMA fullfsync = ON",
    "PRAGMA wal_autocheckpoint = 0",
    "PRAGMA secure_delete = FAST",  # Some builds would otherwise write zeros over each page that closes.
    f"PRAGMA journal_size_limit = {WAL_BYTES}",
)
LOOKUP = 256  # A query holds at most this many keys.


class SQLite(Dialect):
    def __init__(self, url: sa.URL) -> None:
        if sqlite3.sqlite_version_info < OLDEST:
            raise StorageError(
                f"a store needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}; "
                "use a newer Python, or PostgreSQL"
            )
        self.engine = sa.create_engine(url, connect_args={"timeout": 0.01, "isolation_level": None}, **POOL)
        sa.event.listen(self.engine, "connect", lambda connection, _: execute_when_free(connection, SETUP))
        self._wal, self._one_writer = Path(f"{url.database}-wal"), FairLock()

    @contextmanager
    def writing(self, patience: float) -> Iterator[sa.Connection]:
        if not self._one_writer.acquire(patience):
            raise sqlite3.OperationalError("database is locked")
        try:
            with self.engine.connect() as connection:
                execute_when_free(driver(connection), ["BEGIN IMMEDIATE"], patience)
                if self._checkpoint():  # Only a transaction that begins afterwards can start the WAL again.
                    execute_when_free(driver(connection), ["ROLLBACK", "BEGIN IMMEDIATE"], patience)
                yield connection
        finally:
            self._one_writer.release()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            execute_when_free(driver(connection), ["BEGIN", "PRAGMA schema_version"])
            yield connection

    def time(self, connection: sa.Connection) -> float:
        return time.time()

    def query(
        self, connection: sa.Connection, sql: str, values: Mapping[str, Any], *, lock: str = ""
    ) -> Rows:
        return list(driver(connection).execute(sql, values))

    def lookup(self, connection: sa.Connection, sql: str, bandit: int, keys: Sequence[Any]) -> Rows:
        rows: Rows = []
        for start in range(0, len(keys), LOOKUP):
            some = list(keys[start : start + LOOKUP])
            # Padding to a power of two lets a few prepared statements serve every length.
            some += some[:1] * (ring_length(len(some)) - len(some))
            rows += driver(connection).execute(f"{sql} IN ({','.join('?' * len(some))})", [bandit, *some])
        return rows

    def execute_many(self, connection: sa.Connection, sql: str, rows: Sequence[Mapping[str, Any]]) -> None:
        driver(connection).executemany(sql, rows)

    def append(
        self,
        connection: sa.Connection,
        script: Sequence[str],
        values: Mapping[str, Any],
        ids: Mapping[str, IdRecord],
    ) -> None:
        for statement in script:
            driver(connection).execute(statement, values)
        if ids:
            rows = [(values["bandit"], key.encode(), it.number, it.fingerprint) for key, it in ids.items()]
            driver(connection).executemany("INSERT INTO hedgerow_ids VALUES (?, ?, ?, ?)", rows)

    def _checkpoint(self) -> bool:
        """Copy a long WAL into the database, and return whether it was long. The caller holds the write lock.

        SQLite's own checkpoints run after that lock is released. Up to version 3.51.2, a commit at that moment
        can be lost: see "The WAL-Reset Bug" at sqlite.org/wal.html.
        """
        with suppress(OSError, sqlite3.Error):  # As in SQLite itself, a failed checkpoint fails no write.
            if self._wal.stat().st_size > WAL_BYTES:
                with self.engine.connect() as other:
                    driver(other).execute("PRAGMA wal_checkpoint(PASSIVE)").close()
                return True
        return False


def execute_when_free(connection: Any, statements: Sequence[str], patience: float = LOCK_TIMEOUT) -> None:
    """Retry often while SQLite is busy. Its own waiting backs off so far that one writer starves the others."""
    deadline = time.monotonic() + patience
    for statement in statements:
        while True:
            try:
                connection.execute(statement).close()
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
