"""What the readers of Vowpal Wabbit's line formats share: reading lines, and batching their rows."""

import gzip
import itertools
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from hedgerow.data.logs.batch import SCHEMA, Batch, standard_rows
from hedgerow.errors import InputError

MAX_LINE = 1 << 24  # A line has at most this many characters.
BATCH_TEXT = 1 << 22  # A batch holds about this many characters of context at most.
BATCH_ROWS = 1 << 13
TEXT = " "  # This names the column of unparsed contexts. No table has such a header.

Lines = Iterable[tuple[int, str]]


class LogRow(NamedTuple):
    """One row of a batch, with the text that its context comes from."""

    line: int
    action: str | None = None
    probability: float | None = None
    reward: float | None = None
    offered: list[str] | None = None
    id: str | None = None
    text: str = ""
    kept: float = 1.0
    skip: str | None = None
    fault: str | None = None
    is_decision: bool = True


class BadRowError(Exception):
    """A mistake in one row, which `skip_bad_rows` can step over."""

    def __init__(self, reason: str, fault: str, line: int | None = None) -> None:
        self.reason, self.fault, self.line = reason, fault, line

    def row(self, line: int) -> LogRow:
        """Return the row that records this mistake."""
        return LogRow(self.line or line, skip=self.reason, fault=self.fault)


def read_lines(path: Path) -> Generator[tuple[int, str], None, None]:
    """Yield each line with its number, and without its ending."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise InputError(f"{path.name}, line {number}: over {MAX_LINE:,} characters long")
                yield number, line.rstrip("\n")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def batched(parsed: Iterable[LogRow], context: Callable[[str], Any]) -> Iterator[Batch]:
    """Gather rows into batches, whose contexts `context` parses only if a policy asks for them."""
    parsed, decisions = iter(parsed), 0
    while group := list(_next_rows(parsed)):
        columns = dict(zip(LogRow._fields, zip(*group, strict=True), strict=True))
        counted = pl.Series(columns.pop("is_decision"))
        index = pl.select(pl.when(counted).then(counted.cum_sum().cast(pl.Int64) + decisions - 1)).to_series()
        decisions += int(counted.sum())
        texts = pl.DataFrame({TEXT: columns.pop("text")})
        # Polars is slow to convert Python lists, but quick to split text at a mark that no name holds.
        offered = pl.Series([names and "\n".join(names) for names in columns.pop("offered")], dtype=pl.String)
        known = {name: pl.Series(values, dtype=SCHEMA[name]) for name, values in columns.items()}
        rows = standard_rows(index=index, offered=offered.str.split("\n"), **known)
        yield Batch(rows, texts, lambda cells: [context(text) for text in cells[TEXT]])


def _next_rows(rows: Iterator[LogRow]) -> Iterator[LogRow]:
    size = 0
    for row in itertools.islice(rows, BATCH_ROWS):
        yield row
        if (size := size + len(row.text)) > BATCH_TEXT:
            return
