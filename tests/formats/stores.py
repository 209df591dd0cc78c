"""Copies of a released store, in SQLite or PostgreSQL, made without any of hedgerow's code."""

import shutil
import sqlite3
from contextlib import closing


def copy_of(folder, store):
    """Fill the empty `store` with the rows of the one in `folder`, and return it."""
    if not store.startswith("postgresql"):
        return str(shutil.copy(folder / "bandits.db", store))
    import psycopg

    source = sqlite3.connect(f"{(folder / 'bandits.db').as_uri()}?immutable=1", uri=True)
    with closing(source), psycopg.connect(store) as target:
        target.execute((folder / "postgresql.sql").read_text())
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'hedgerow%'"
        for (table,) in source.execute(tables).fetchall():
            with target.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in source.execute(f"SELECT * FROM {table}"):
                    copy.write_row(row)
        target.execute("SELECT setval('hedgerow_bandits_id_seq', max(id)) FROM hedgerow_bandits")
    return store
