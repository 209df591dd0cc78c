"""Logs that are tables: any with named columns, the Open Bandit Dataset's, and hedgerow's own."""

import dataclasses
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from hedgerow.data.files.chunks import Chunk
from hedgerow.data.files.delimited import DelimitedReader
from hedgerow.data.files.frames import TypedReader
from hedgerow.data.files.numbers import read_numbers
from hedgerow.data.files.table_file import TableFile, TableSource
from hedgerow.data.logs import columns as own
from hedgerow.data.logs.batch import Batch, mark_bad, standard_rows
from hedgerow.data.logs.log import Log
from hedgerow.data.logs.options import LogOptions, declared_actions
from hedgerow.data.names import column_key
from hedgerow.errors import InputError
from hedgerow.phrases import list_names, quote

# These headers are found without an option.
USUAL_HEADERS = {
    "action": (own.ACTION,),
    "reward": (own.REWARD,),
    "probability": (own.PROBABILITY, "propensity", "propensity_score", "pscore", "prob"),
}
OPEN_BANDIT = ("item_id", "click", "propensity_score")  # These are its action, reward and probability.
AFFINITY = "user-item_affinity_"  # The Open Bandit Dataset has one such column for each item.
OWN_COLUMNS = (own.STATUS, own.WORST_REWARD, own.BEST_REWARD)  # These mark hedgerow's own log.
AFTER_PENDING = "from the first pending decision on"
WHOLE = re.compile(r"-?(0|[1-9]\d{0,17})", re.ASCII)
FRACTION = re.compile(r"-?(\d+\.\d+|\d+(\.\d+)?[eE][+-]\d+)", re.ASCII)


def open_table(source: TableSource, options: LogOptions) -> Log:
    """Find the table's columns of actions, rewards and probabilities, and return it as a log."""
    named = [options.action, options.loss or options.reward, options.probability]
    expect = [*filter(None, named), *OPEN_BANDIT, *chain.from_iterable(USUAL_HEADERS.values())]
    table = TableFile(source, expect=expect, sheet=options.sheet)
    kind, declared = options.format or _detect_format(table.columns), options.actions
    if kind == "open-bandit":
        named = [name or usual for name, usual in zip(named, OPEN_BANDIT, strict=True)]
        declared = declared or sum(name.startswith(AFFINITY) for name in table.columns) or None
    roles = {role: _find_role(table, role, name) for role, name in zip(USUAL_HEADERS, named, strict=True)}
    if len(set(roles.values())) < len(roles):
        raise InputError("The action, the reward and the probability must be three different columns.")
    if key := table.optional_column(options.id, own.ID):
        roles["id"] = key
    is_own = kind == "hedgerow"
    others = [name for name in table.columns if name not in (*roles.values(), *(own.FIXED if is_own else ()))]
    parse = pl.DataFrame.to_dicts if isinstance(table.reader, TypedReader) else _parse_text

    def read(wanted: list[str]) -> Iterator[Batch]:
        done, pending = 0, False
        for chunk in table.chunks([*roles.values(), *(OWN_COLUMNS if is_own else ()), *wanted]):
            if is_own and isinstance(table.reader, DelimitedReader):
                unescaped = pl.all().str.replace(f"^'({own.FORMULA_START})", "$1")
                chunk = dataclasses.replace(chunk, frame=chunk.frame.select(unescaped))
            rows = _rows(chunk, roles, done, options.missing_reward)
            if is_own:
                rows, pending = _skip_by_status(rows, chunk, log.bounds, pending)
            done += len(chunk)
            yield Batch(rows, pl.DataFrame([chunk.frame[name] for name in wanted]), parse)

    actions = declared_actions(declared, "verbatim" if is_own else "loose")
    log = Log(kind, table.place, options, actions, others, read)
    if is_own:
        options.refuse("hedgerow's own log", "loss", "bounds", "missing_reward")
        first = next(table.chunks(list(map(table.column, OWN_COLUMNS)), rows=1))
        log.bounds = float(first.numbers(own.WORST_REWARD)[0]), float(first.numbers(own.BEST_REWARD)[0])
        if log.bounds[0] == log.bounds[1]:
            raise first.error(0, own.BEST_REWARD, "it equals the worst reward")
    return log


def _detect_format(columns: list[str]) -> str:
    if set(OWN_COLUMNS) <= set(columns):
        return "hedgerow"
    return "open-bandit" if {*OPEN_BANDIT, "position", f"{AFFINITY}0"} <= set(columns) else "table"


def _find_role(table: TableFile, role: str, name: str | None) -> str:
    if name is not None:
        return table.column(name)
    keys = set(map(column_key, USUAL_HEADERS[role]))
    if len(found := [column for column in table.columns if column_key(column) in keys]) != 1:
        choices = list_names(found or table.columns, "or", limit=12)
        raise InputError(f"{table.name}: say which column holds the {role} (--{role}): {choices}.")
    return found[0]


def _rows(chunk: Chunk, roles: dict[str, str], done: int, missing_reward: float | None) -> pl.DataFrame:
    cells = {role: chunk.scalars(name) for role, name in roles.items()}
    rewards = chunk.optional_numbers(roles["reward"])
    numbers = {"probability": read_numbers(cells["probability"]), "reward": rewards}
    if missing_reward is not None:
        numbers["reward"] = rewards.fill_null(missing_reward)
    rows = standard_rows(line=chunk.lines, index=np.arange(len(chunk)) + done, **cells | numbers)
    for role, values in numbers.items():
        if (bad := values.is_nan()).any():
            text = pl.lit(cells[role]).cast(pl.String).str.head(60)
            fault = pl.format("the {} '{}' is no number, or can be read two ways", pl.lit(role), text)
            rows = mark_bad(rows, bad, f"bad {role}", fault)
    return rows


def _skip_by_status(
    rows: pl.DataFrame, chunk: Chunk, bounds: tuple[float, float], pending: bool
) -> tuple[pl.DataFrame, bool]:
    """Skip the decisions without an outcome, and all that follow a pending one, as successes arrive sooner.

    Return the rows, and whether a pending decision has been seen by their end.
    """
    status = chunk.frame[own.STATUS].cast(pl.String).str.strip_chars().str.to_lowercase().fill_null("")
    known = status.is_in(own.STATUSES).to_numpy()
    chunk.require(known, own.STATUS, f"is not {list_names(own.STATUSES, 'or')}")
    for name, bound in zip((own.WORST_REWARD, own.BEST_REWARD), bounds, strict=True):
        chunk.require(chunk.numbers(name) == bound, name, f"differs from the first row's {quote(bound)}")
    late = (status == own.PENDING).cum_max() | pending
    unused = status.is_in([own.DISCARDED, own.CANCELLED])
    skip = pl.when(late).then(pl.lit(AFTER_PENDING)).when(unused).then(status).otherwise("skip")
    return rows.with_columns(skip=skip, defaulted=status == own.DEFAULTED), bool(late[-1])


def _parse_text(cells: pl.DataFrame) -> list[Any]:
    """Return a dict for each row of a text file, in which text that is plainly a number has become one."""

    def convert(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        return int(cell) if WHOLE.fullmatch(cell) else float(cell) if FRACTION.fullmatch(cell) else cell

    return [{name: convert(cell) for name, cell in row.items()} for row in cells.iter_rows(named=True)]
