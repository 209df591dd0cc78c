"""Durability: a journal, snapshots and an archive of old decisions, in SQLite or PostgreSQL."""

from importlib.util import find_spec

from hedgerow.errors import MissingExtraError

if find_spec("sqlalchemy") is None:
    raise MissingExtraError("A store", "serve")
