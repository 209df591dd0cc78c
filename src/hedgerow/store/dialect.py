"""What differs between the two kinds of database, apart from the SQL that SQLAlchemy writes for each.

The statements of every commit go straight to the driver, which takes a fraction of SQLAlchemy's time.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import sqlalchemy as sa

from hedgerow.core.records import IdRecord

Rows = list[tuple[Any, ...]]
CONNECTIONS = 16
POOL: dict[str, Any] = {"pool_size": CONNECTIONS, "pool_use_lifo": True, "hide_parameters": True}


class Dialect(ABC):
    """Parameters in its SQL are written `:name`."""

    engine: sa.Engine

    @abstractmethod
    def writing(self, patience: float) -> AbstractContextManager[sa.Connection]:
        """Begin a transaction whose commit is durable, and which waits `patience` seconds for a lock."""

    @abstractmethod
    def reading(self) -> AbstractContextManager[sa.Connection]:
        """Begin a view of one moment, which keeps no writer waiting."""

    @abstractmethod
    def time(self, connection: sa.Connection) -> float:
        """Return the time of day."""

    def lock_store(self, connection: sa.Connection) -> None:  # noqa: B027 - A lone writer needs no more.
        """Keep others from creating tables or bandits until this transaction ends."""

    def tune_tables(self, connection: sa.Connection) -> None:  # noqa: B027
        """Set how new tables are stored."""

    def allow_idling(self, connection: sa.Connection) -> None:  # noqa: B027
        """Let this transaction stay open through long work."""

    @abstractmethod
    def query(
        self, connection: sa.Connection, sql: str, values: Mapping[str, Any], *, lock: str = ""
    ) -> Rows:
        """Return a query's rows. If `lock` names one of its tables, those rows stay locked."""

    @abstractmethod
    def lookup(self, connection: sa.Connection, sql: str, bandit: int, keys: Sequence[Any]) -> Rows:
        """Return a query's rows. It ends with `WHERE bandit = ? AND column`, which must be among the `keys`."""

    @abstractmethod
    def execute_many(
        self, connection: sa.Connection, sql: str, rows: Sequence[Mapping[str, Any]]
    ) -> None: ...

    @abstractmethod
    def append(
        self,
        connection: sa.Connection,
        script: Sequence[str],
        values: Mapping[str, Any],
        ids: Mapping[str, IdRecord],
    ) -> None:
        """Run the statements that add a commit, and then add its `ids`."""


def driver(connection: sa.Connection) -> Any:
    return connection.connection.dbapi_connection
