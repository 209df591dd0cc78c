"""Deleting old history. What the bandit has learned is in its snapshot, and stays."""

import sqlalchemy as sa

from hedgerow.core.settings import DAY
from hedgerow.errors import InputError
from hedgerow.store.backend import StoredBackend
from hedgerow.store.schema import blocks, ids, journal


def prune(backend: StoredBackend, age: float) -> int:
    """Delete what is older than `age` seconds, and return how many commits that was."""
    if not age >= (least := backend.state.settings.window + DAY):
        raise InputError(f"ids must be kept for the window plus a day, which is {least / DAY:g} days")
    with backend.transaction(snapshot=True) as replica:
        database, bandit, cutoff = backend.database, replica.source.bandit, replica.state.now() - age
    old_blocks = (blocks.c.bandit == bandit) & (blocks.c.time < cutoff)
    with database.reading() as connection:
        stop = connection.scalar(sa.select(sa.func.max(blocks.c.stop)).where(old_blocks)) or 0
        young = (journal.c.bandit == bandit) & (journal.c.time >= cutoff)
        positions = sa.select(journal.c.position).where(young).order_by(journal.c.position)
        kept = connection.scalar(positions.limit(1))
    old_commits = (journal.c.bandit == bandit) & (journal.c.position < kept)
    # In this order, whatever is left after a crash still has what it refers to.
    commits = database.delete(journal.c.position, old_commits)
    database.delete(ids.c.id, (ids.c.bandit == bandit) & (ids.c.number < stop))
    database.delete(blocks.c.stop, (blocks.c.bandit == bandit) & (blocks.c.stop <= stop))
    return commits
