"""The tables of a store. docs/formats.md describes them."""

from typing import Any

from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, MetaData, String, Table

VERSION = 2  # `hedgerow.migrations` has the steps from earlier ones.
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
    value("definition", String),  # This is the JSON of the settings that it was created with.
    value("snapshot"),  # This is the position of its snapshot. Whoever writes one locks this row.
    sqlite_autoincrement=True,
)

heads = Table(
    "hedgerow_heads",
    TABLES,
    key("bandit", Integer),
    value("position"),  # These three repeat the journal's last row, so that a lost tail is noticed.
    value("checksum"),
    value("time", Double),
    Column("decisions", BigInteger),
    value("reconfigured"),  # This is the last commit that was more than traffic.
    Column("counts", LargeBinary),
    value("counted"),  # The counts are as of this commit.
    value("due", Double),  # From this time on, it needs a commit to close a window or to update the counts.
)

journal = Table(
    "hedgerow_journal",
    TABLES,
    key("bandit", Integer),
    key("position"),
    value("time", Double),
    value("checksum"),  # It covers this body and all before it.
    value("body", LargeBinary),
    Column("first_decision", BigInteger),  # This many decisions came before it.
)

snapshots = Table(
    "hedgerow_snapshots",
    TABLES,
    key("bandit", Integer),
    key("position"),  # This is the last commit that it includes.
    key("part"),
    value("body", LargeBinary),
)

pages = Table(
    "hedgerow_pages",
    TABLES,
    key("bandit", Integer),
    key("stop"),  # This is one more than the number of its last decision.
    value("changed"),  # This is the last commit that changed an entry.
    value("entries", LargeBinary),
    value("rounds", LargeBinary),
)

blocks = Table(
    "hedgerow_blocks",
    TABLES,
    key("bandit", Integer),
    key("stop"),
    value("time", Double),  # This is the time of its last decision.
    value("body", LargeBinary),
)

ids = Table(
    "hedgerow_ids",
    TABLES,
    key("bandit", Integer),
    key("id", LargeBinary),
    value("number"),
    value("fingerprint", String),
    sqlite_with_rowid=False,
)

OF_A_BANDIT = (journal, pages, blocks, ids, snapshots)
