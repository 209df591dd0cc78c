"""Logs that are tables: any with named columns, the Open Bandit Dataset's, and hedgerow's own."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from hedgerow.data.files.chunks import Chunk, quote
from hedgerow.data.files.delimited import Delimited
from hedgerow.data.files.frames import Frame
from hedgerow.data.files.headers import list_names
from hedgerow.data.files.table_file import TableFile, TableSource
from hedgerow.data.logs import columns as own
from hedgerow.data.logs.actions import Actions
from hedgerow.data.logs.batch import Batch, standard_rows, typed_rows
from hedgerow.data.logs.cells import is_plain, read_numbers
from hedgerow.data.logs.log import Log, Tally
from hedgerow.data.logs.options import Options
from hedgerow.data.names import column_key
from hedgerow.errors import InputError

USUAL = {  # the headers that need no option
    "action": (own.ACTION,),
    "reward": (own.REWARD,),
    "probability": (own.PROBABILITY, "propensity", "propensity_score", "pscore", "prob"),
}
OPEN_BANDIT = {"action": "item_id", "reward": "click", "probability": "propensity_score"}
AFFINITY = "user-item_affinity_"  # the Open Bandit Dataset has one such column per item
WAITING = "from the first pending decision on"


def open_table(source: TableSource, options: Options) -> Log:
    named = [options.action, options.reward, options.loss, options.probability]
    expect = [*filter(None, named), *OPEN_BANDIT.values(), *(name for row in USUAL.values() for name in row)]
    table = TableFile(source, expect=expect, sheet=options.sheet)
    kind = options.format or _kind(table.columns)
    if kind == "open-bandit":
        items = sum(name.startswith(AFFINITY) for name in table.columns) or None
        defaults: dict[str, Any] = OPEN_BANDIT | {"actions": items}
        options = dataclasses.replace(options, **{k: getattr(options, k) or v for k, v in defaults.items()})
    roles = {
        "action": _find(table, "action", options.action),
        "reward": _find(table, "reward", options.loss or options.reward),
        "probability": _find(table, "probability", options.probability),
    }
    if len(set(roles.values())) < len(roles):
        raise InputError("The action, the reward and the probability must be three different columns.")
    if options.id or own.ID in map(column_key, table.columns):
        roles["id"] = table.column(options.id or own.ID)
    others = [name for name in table.columns if name not in roles.values()]
    actions, bounds = Actions(options.actions, typed=kind != "hedgerow"), options.worst_and_best
    tally = Tally(table.name, options.skip_bad_rows)
    if kind == "hedgerow":
        options.refuse("hedgerow's own log", "loss", "bounds", "missing_reward")
        bounds, others = _own_bounds(table), [name for name in others if name not in own.FIXED]

    def read(wanted: list[str]) -> Iterator[Batch]:
        extra = [own.STATUS, own.WORST_REWARD, own.BEST_REWARD] if kind == "hedgerow" else []
        done, waiting = 0, False
        for chunk in table.chunks([*roles.values(), *extra, *wanted]):
            tally.place = chunk.place
            if extra and isinstance(table.reader, Delimited):
                plain = pl.all().str.replace(f"^'({own.FORMULA_START})", "$1")
                chunk = dataclasses.replace(chunk, frame=chunk.frame.select(plain))
            rows = _rows(chunk, roles, done, options.missing_reward)
            if extra:
                rows, waiting = _settled(rows, chunk, bounds, waiting)
            done += len(chunk)
            cells = pl.DataFrame([chunk.frame[name] for name in wanted])
            yield Batch(rows, cells, pl.DataFrame.to_dicts if isinstance(table.reader, Frame) else typed_rows)

    return Log(kind, tally, actions, bounds, others, read)


def _kind(columns: list[str]) -> str:
    if {own.STATUS, own.WORST_REWARD, own.BEST_REWARD} <= set(columns):
        return "hedgerow"
    return "open-bandit" if {*OPEN_BANDIT.values(), "position", f"{AFFINITY}0"} <= set(columns) else "table"


def _find(table: TableFile, role: str, name: str | None) -> str:
    if name is not None:
        return table.column(name)
    found = [column for column in table.columns if column_key(column) in map(column_key, USUAL[role])]
    if len(found) != 1:
        choices = list_names(found or table.columns, "or", most=12)
        raise InputError(f"{table.name}: say which column holds the {role} (--{role}): {choices}.")
    return found[0]


def _rows(chunk: Chunk, roles: dict[str, str], done: int, missing_reward: float | None) -> pl.DataFrame:
    for name in roles.values():
        if not is_plain(chunk.frame[name]):
            raise chunk.error(0, name, f"it holds {chunk.frame[name].dtype} values")
    known: dict[str, Any] = {role: chunk.frame[name] for role, name in roles.items()}
    for role in ("reward", "probability"):
        cells = known[role]
        known[role], bad = read_numbers(cells)
        if bad.any():
            text = pl.lit(cells).cast(pl.String).str.slice(0, 60)
            fault = pl.format("the {} '{}' is no number, or can be read two ways", pl.lit(role), text)
            for name, value in {"skip": pl.lit(f"bad {role}"), "fault": fault}.items():
                known[name] = pl.select(pl.when(bad).then(value).otherwise(known.get(name))).to_series()
    if missing_reward is not None:
        known["reward"] = known["reward"].fill_null(missing_reward)
    return standard_rows(line=chunk.lines, index=np.arange(len(chunk)) + done, **known)


def _own_bounds(table: TableFile) -> tuple[float, float]:
    table.column(own.STATUS)
    first = next(table.chunks([table.column(own.WORST_REWARD), table.column(own.BEST_REWARD)], rows=1))
    worst, best = (float(first.numbers(name)[0]) for name in first.frame.columns)
    if worst == best:
        raise first.error(0, own.BEST_REWARD, "it equals the worst reward")
    return worst, best


def _settled(
    rows: pl.DataFrame, chunk: Chunk, bounds: Iterable[float], waiting: bool
) -> tuple[pl.DataFrame, bool]:
    """Mark the decisions without an outcome, and all after a pending one: good news arrives sooner."""
    status = chunk.frame[own.STATUS].cast(pl.String).str.strip_chars().str.to_lowercase()
    chunk.require(status.is_in(own.STATUSES), own.STATUS, f"is not {list_names(own.STATUSES, 'or')}")
    for name, bound in zip((own.WORST_REWARD, own.BEST_REWARD), bounds, strict=True):
        chunk.require(chunk.numbers(name) == bound, name, f"differs from the first row's {quote(bound)}")
    late = (status == own.PENDING).cum_max() | waiting
    unused = status.is_in([own.DISCARDED, own.CANCELLED])
    skip = pl.when(late).then(pl.lit(WAITING)).when(unused).then(status).otherwise("skip")
    return rows.with_columns(skip=skip), bool(late[-1])
