"""A store in PostgreSQL. Nothing outlasts a transaction, so a pooler may hand each to another server connection."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import psycopg
import sqlalchemy as sa

from hedgerow.core.records import IdRecord
from hedgerow.store import schema
from hedgerow.store.dialect import POOL, Dialect, Rows, driver
from hedgerow.store.locks import LOCK_TIMEOUT

DEFAULTS = {"connect_timeout": 10, "tcp_user_timeout": 30_000, "keepalives_idle": 10}
SCHEMA_LOCK = int.from_bytes(b"hedgerow")
# The second limit keeps a frozen host from holding a lock for ever.
BEGIN_WRITING = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL lock_timeout = {{}}; SET LOCAL idle_in_transaction_session_timeout = {LOCK_TIMEOUT * 1000:.0f};
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"""
ALLOW_IDLING = "SET LOCAL idle_in_transaction_session_timeout = 0"
BEGIN_READING = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {ALLOW_IDLING}"
# The numbers count from `:first`, which the head has just moved past if others have committed in between.
ADD_IDS = """INSERT INTO hedgerow_ids
    SELECT bandit, decode(id, 'hex'), number::bigint + decisions - :count - :first, fingerprint
    FROM hedgerow_heads, unnest(
        string_to_array(:ids, ' '), string_to_array(:numbers, ' '), string_to_array(:fingerprints, ' ')
    ) AS new (id, number, fingerprint) WHERE bandit = :bandit"""


class PostgreSQL(Dialect):
    def __init__(self, url: sa.URL) -> None:
        # Among several hosts, only the primary will do.
        many_hosts = "," in ",".join(url.normalized_query.get("host", ()))
        defaults = DEFAULTS | ({"target_session_attrs": "read-write"} if many_hosts else {})
        options = {name: value for name, value in defaults.items() if name not in url.query}
        self.engine = sa.create_engine(
            url, connect_args=options | {"autocommit": True, "prepare_threshold": None}, **POOL
        )

    def writing(self, patience: float) -> AbstractContextManager[sa.Connection]:
        return self.connected(BEGIN_WRITING.format(round(patience * 1000)))

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return self.connected(BEGIN_READING)

    @contextmanager
    def connected(self, begin: str = "") -> Iterator[sa.Connection]:
        """Yield a connection. Unless it is told to `begin` one, each statement is a transaction of its own."""
        connection = self.engine.connect()
        try:
            try:
                if begin:
                    driver(connection).execute(begin)
            except psycopg.Error:  # The server has closed this connection, and so probably all the others.
                connection.invalidate()
                self.engine.dispose()
                driver(connection := self.engine.connect()).execute(begin)
            yield connection
        except (psycopg.Error, sa.exc.DBAPIError):
            connection.invalidate()  # It may be broken, or lead to a server that is no longer the primary.
            raise
        finally:
            connection.close()

    def time(self, connection: sa.Connection) -> float:
        """Hosts that share a database go by its clock, not by their own."""
        return float(connection.execute(sa.select(sa.func.clock_timestamp())).scalar_one().timestamp())

    def lock_store(self, connection: sa.Connection) -> None:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(SCHEMA_LOCK)))

    def tune_tables(self, connection: sa.Connection) -> None:
        """Turn off compression, which saves little here and would take longer than all the rest of a commit."""
        for column in (
            schema.journal.c.body,
            schema.snapshots.c.body,
            schema.pages.c.entries,
            schema.pages.c.rounds,
        ):
            connection.exec_driver_sql(f"ALTER TABLE {column.table} ALTER {column.name} SET STORAGE EXTERNAL")

    def allow_idling(self, connection: sa.Connection) -> None:
        driver(connection).execute(ALLOW_IDLING)

    def query(
        self, connection: sa.Connection, sql: str, values: Mapping[str, Any], *, lock: str = ""
    ) -> Rows:
        sql = f"{sql} FOR UPDATE OF {lock}" if lock else sql
        return list(driver(connection).execute(translated(sql), values, binary=True).fetchall())

    def lookup(self, connection: sa.Connection, sql: str, bandit: int, keys: Sequence[Any]) -> Rows:
        """Each key gets a probe of its own. With ANY, a planner that has no statistics yet reads the whole bandit."""
        sql = f"SELECT found.* FROM unnest(%b) AS wanted, LATERAL ({sql.replace('?', '%s')} = wanted LIMIT 1) found"
        return list(driver(connection).execute(sql, [list(keys), bandit], binary=True).fetchall())

    def execute_many(self, connection: sa.Connection, sql: str, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            driver(connection).cursor().executemany(translated(sql), rows)

    def append(
        self,
        connection: sa.Connection,
        script: Sequence[str],
        values: Mapping[str, Any],
        ids: Mapping[str, IdRecord],
    ) -> None:
        self._send(connection, [*script, *[ADD_IDS] * bool(ids)], values, ids)

    def append_alone(
        self,
        connection: sa.Connection,
        script: Sequence[str],
        values: Mapping[str, Any],
        ids: Mapping[str, IdRecord],
        query: str,
    ) -> Rows:
        """Do as `append` does in a transaction of its own. Return `query`'s rows in it, or none if a key was taken.

        It is one message, so no lock is held while this process runs, stalls or dies.
        """
        begin = BEGIN_WRITING.format(round(LOCK_TIMEOUT * 1000))
        try:
            cursor = self._send(
                connection, [begin, *script, *[ADD_IDS] * bool(ids), query, "COMMIT"], values, ids
            )
        except psycopg.errors.UniqueViolation:
            driver(connection).rollback()
            return []
        rows: Rows = []
        while cursor.nextset():
            rows = cursor.fetchall() if cursor.pgresult.nfields else rows
        return rows

    def _send(
        self,
        connection: sa.Connection,
        script: Sequence[str],
        values: Mapping[str, Any],
        ids: Mapping[str, IdRecord],
    ) -> Any:
        lists = {
            "ids": " ".join([key.encode().hex() for key in ids]),
            "numbers": " ".join([str(record.number) for record in ids.values()]),
            "fingerprints": " ".join([record.fingerprint for record in ids.values()]),
        }
        return psycopg.ClientCursor(driver(connection)).execute(
            translated("; ".join(script)), {**values, **lists}
        )


@cache
def translated(sql: str) -> str:
    return re.sub(r"(?<!:):(\w+)", r"%(\1)s", sql)
