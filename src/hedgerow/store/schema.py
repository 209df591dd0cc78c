"""The tables of a store. docs/store.md describes them."""

from typing import Any

from sqlalchemy import BigInteger, Column, Double, Index, Integer, LargeBinary, MetaData, String, Table

VERSION = 1  # of the tables and of everything in them
TABLES = MetaData()


def key(name: str, kind: Any = BigInteger) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def value(name: str, kind: Any = BigInteger) -> Column[Any]:
    return Column(name, kind, nullable=False)


version = Table("hedgerow_version", TABLES, value("version", Integer))

bandits = Table(
    "hedgerow_bandits",
    TABLES,
    Column("id", Integer, primary_key=True),
    Column("name", String, nullable=False, unique=True),
    value("definition", String),  # the JSON of the settings that it was created with
    value("position"),  # these two repeat the journal's last row, so that a lost tail is noticed
    value("checksum"),
    value("snapshot"),  # the position of the current one
    sqlite_autoincrement=True,
)

journal = Table(
    "hedgerow_journal",
    TABLES,
    key("bandit", Integer),
    key("position"),
    value("time", Double),
    value("checksum"),  # of this body and of all before it
    value("body", LargeBinary),
)

snapshots = Table(
    "hedgerow_snapshots",
    TABLES,
    key("bandit", Integer),
    key("position"),  # of the last commit that it includes
    key("part"),
    value("body", LargeBinary),
)

blocks = Table(
    "hedgerow_blocks",
    TABLES,
    key("bandit", Integer),
    key("stop"),  # one more than the number of its last decision
    value("time", Double),  # of its last decision
    value("body", LargeBinary),
)

claims = Table(
    "hedgerow_claims",
    TABLES,
    key("bandit", Integer),
    key("id", LargeBinary),
    value("number"),
    value("fingerprint", String),
    Index("hedgerow_claims_by_number", "bandit", "number"),
    sqlite_with_rowid=False,
)

OF_A_BANDIT = (journal, snapshots, blocks, claims)
