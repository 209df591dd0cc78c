"""Deleting old history. What the bandit has learned is in its snapshot, and stays."""

from typing import Any

import sqlalchemy as sa

from hedgerow.bandit.settings import DAY
from hedgerow.errors import InputError
from hedgerow.store.keeper import Keeper
from hedgerow.store.schema import blocks, claims, journal

STEP = 10_000  # rows in a transaction, so that writers are never held up for long


def prune(keeper: Keeper, age: float | None = None) -> int:
    """Delete what is older than `age` seconds, by default the window plus a day; the commits deleted."""
    with keeper.transaction() as transaction:
        least = transaction.replica.bandit.settings.window + DAY
        if age is not None and not age >= least:
            raise InputError(f"ids must be kept for the window plus a day, which is {least / DAY:g} days")
        transaction.finish(snapshot=True)
        cutoff = transaction.time - (least if age is None else age)
        bandit, position = transaction.journal.id, transaction.journal.position
    old_commits = (journal.c.bandit == bandit) & (journal.c.time < cutoff) & (journal.c.position <= position)
    old_blocks = (blocks.c.bandit == bandit) & (blocks.c.time < cutoff)
    with keeper.database.reading() as connection:
        stop = connection.scalar(sa.select(sa.func.max(blocks.c.stop)).where(old_blocks)) or 0
    # In this order, whatever is left after a crash still has what it refers to.
    commits = delete(keeper, journal.c.position, old_commits)
    delete(keeper, claims.c.number, (claims.c.bandit == bandit) & (claims.c.number < stop))
    delete(keeper, blocks.c.stop, (blocks.c.bandit == bandit) & (blocks.c.stop <= stop))
    return commits


def delete(keeper: Keeper, order: sa.Column[Any], condition: Any) -> int:
    """Delete the matching rows, oldest first."""
    step, deleted = sa.select(order).where(condition).order_by(order).limit(STEP), 0
    while True:
        with keeper.database.reading() as connection:
            if not (found := connection.scalars(step).all()):
                return deleted
        with keeper.database.writing() as connection:
            deleted += connection.execute(order.table.delete().where(condition, order <= found[-1])).rowcount
