"""The journal as a decision log, in Parquet or CSV, which `evaluate` reads as it is."""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hedgerow.core.events import DecisionsMade
from hedgerow.core.state import BanditState
from hedgerow.data.logs import columns
from hedgerow.data.names import tidy
from hedgerow.errors import InputError, StorageError
from hedgerow.files import replacing
from hedgerow.kernels.advice import ASLEEP, SOFT
from hedgerow.kernels.arrays import Records, padded
from hedgerow.kernels.ledger import DEFAULTED, DISCARDED, PENDING, STATUS_NAMES
from hedgerow.kernels.validate import restrict_batch
from hedgerow.store.database import Database
from hedgerow.store.encoding import DamageError
from hedgerow.store.journal import Journal

CELLS = 2**21  # This many cells of advice are in memory at once.


def export(
    database: Database, name: str, path: str | os.PathLike[str], progress: Callable[[int], Any] = int
) -> int:
    """Write the decisions that have not been pruned, as of one moment, and return how many."""
    if (suffix := Path(path).suffix.lower()) not in (".parquet", ".csv"):
        raise InputError(f"name a .parquet or a .csv file to export to, not {Path(path).name}")
    rows = 0
    with tempfile.TemporaryDirectory(prefix=".hedgerow-", dir=Path(path).parent) as folder:
        parts: list[Path] = []
        try:
            for frame in frames(database, name):
                parts.append(Path(folder, f"{len(parts)}.parquet"))
                frame.write_parquet(parts[-1], compression="lz4")
                progress(rows := rows + len(frame))
        except DamageError as error:
            raise StorageError(f"the bandit {name!r} is damaged: {error}") from None
        if not rows:
            raise InputError(f"the bandit {name!r} has no decisions to export")
        log = pl.scan_parquet(parts, glob=False, hive_partitioning=False)
        with replacing(path) as file:
            if suffix == ".parquet":
                log.sink_parquet(file)
            else:
                text = pl.col(pl.String).str.replace(f"^({columns.FORMULA_START})", "'$1")
                log.with_columns(text).sink_csv(file)
    return rows


def frames(database: Database, name: str) -> Iterator[pl.DataFrame]:
    with database.reading() as connection:
        journal = Journal(database.dialect, name)
        replica = journal.follow(connection)
        state, now = replica.state, max(database.now(), replica.metadata.now)
        width = 16 + len(state.experts or ()) * (len(state.actions) if has_shares(state) else 1)
        decided = (
            event
            for row in journal.checked_rows(connection)
            for event in row.commit().events
            if isinstance(event, DecisionsMade)
        )
        for events in in_groups(decided, CELLS // width):
            numbers = np.concatenate([event.first + np.arange(len(event.advice)) for event in events])
            chosen = [
                identity and identity[0] for e in events for identity in e.ids or [None] * len(e.advice)
            ]
            ids = pl.Series(chosen, dtype=pl.String).fill_null(pl.Series(numbers + state.ids.first).cast(str))
            yield pl.DataFrame(
                {
                    columns.ID: ids,
                    **outcomes(state, state.records.fetch(numbers), now),
                    **advice(state, events),
                }
            )


def has_shares(state: BanditState) -> bool:
    return state.driver.engine.ledger.rounds.form() == SOFT


def in_groups(events: Iterator[DecisionsMade], rows: int) -> Iterator[list[DecisionsMade]]:
    group, count = [], 0
    for event in events:
        group.append(event)
        if (count := count + len(event.advice)) >= min(rows, 50_000):
            yield group
            group, count = [], 0
    if group:
        yield group


def outcomes(state: BanditState, entries: Records, now: float) -> dict[str, Any]:
    """A window that has passed by `now` counts as closed, whether or not a commit has closed it."""
    (low, high), default = state.settings.bounds, state.settings.default_loss
    overdue = (entries["status"] == PENDING) & (now - entries["time"] >= state.settings.window)
    entries["status"][overdue], entries["loss"][overdue] = (
        DISCARDED if np.isnan(default) else DEFAULTED,
        default,
    )
    return {
        columns.TIME: pl.Series((entries["time"] * 1e6).astype(np.int64), dtype=pl.Datetime("us", "UTC")),
        columns.ACTION: action_names(state, entries["action"]),
        columns.PROBABILITY: entries["probability"],
        columns.REWARD: pl.Series(state.settings.rewards(entries["loss"]), nan_to_null=True),
        columns.STATUS: pl.Series(entries["status"]).replace_strict(STATUS_NAMES),
        columns.WORST_REWARD: np.full(len(entries), low),
        columns.BEST_REWARD: np.full(len(entries), high),
    }


def advice(state: BanditState, events: list[DecisionsMade]) -> dict[str, Any]:
    """Return the advice as the learner took it: without forbidden actions, and empty from an expert that slept."""
    if state.experts is None:
        return {}
    experts, actions = spellings_of(state.experts.names), spellings_of(state.actions.names)
    if not has_shares(state):
        picks = np.concatenate([restricted(event, len(experts), None) for event in events])
        return {
            columns.advice_column(name): action_names(state, picks[:, i]) for i, name in enumerate(experts)
        }
    shares = np.concatenate([restricted(event, len(experts), len(actions)) for event in events])
    return {
        columns.advice_column(expert, action): pl.Series(shares[:, i, j], nan_to_null=True)
        for i, expert in enumerate(experts)
        for j, action in enumerate(actions)
    }


def restricted(event: DecisionsMade, experts: int, actions: int | None) -> Any:
    """Return an event's advice for today's experts: as actions, or as probabilities of this many `actions`."""
    restrict_batch(given := event.advice, event.retired, event.eligible)
    if actions is None:
        return padded(given, (len(given), experts), ASLEEP)
    shares = given if given.ndim == 3 else 1.0 * (given[..., None] == np.arange(actions))
    shares = padded(shares, (len(given), experts, actions))
    return np.where(shares.any(axis=2, keepdims=True), shares, np.nan)


def spellings_of(names: list[Any]) -> list[str]:
    """Return the names as a table's reader will see them in a header, where spacing does not count."""
    spellings = {tidy(str(name)): name for name in names}
    for name in names:
        if not (spelling := tidy(str(name))) or spellings[spelling] is not name:
            raise InputError(f"in a log, the name {name!r} would be empty or the same as another")
    return list(spellings)


def action_names(state: BanditState, positions: Any) -> pl.Series:
    """Return the actions' names, with null for position -1."""
    return pl.Series([None, *spellings_of(state.actions.names)], dtype=pl.String).gather(positions + 1)
