"""Which columns are experts, judged by their headers and their first filled cells."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from hedgerow.data.files.chunks import Chunk, quote
from hedgerow.data.files.headers import list_names
from hedgerow.data.files.numbers import parse_numbers
from hedgerow.data.replay.actions import Actions
from hedgerow.data.replay.layout import Layout
from hedgerow.data.replay.spellings import is_plain
from hedgerow.errors import InputError

SAMPLE_CELLS = 500
BOOKKEEPING = re.compile(
    r"(?i:(.*[\s_.-])?(id|uuid|idx|timestamp)|index|row|round|step|fold|date|time|datetime|unnamed: \d+)"
    r"|.*[a-z](Id|ID)"
)


class Samples:
    """The first filled cells of each column, however far down they are."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.cells: dict[str, list[str]] = {column: [] for column in columns}
        self.types: dict[str, str] = {}  # of the columns that cannot be read as text

    def taken_from(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        for chunk in chunks:
            for column, sample in self.cells.items():
                if len(sample) == SAMPLE_CELLS:
                    continue
                if is_plain(cells := chunk.frame.get_column(column)):
                    sample += cells.drop_nulls().head(SAMPLE_CELLS - len(sample)).cast(pl.String).to_list()
                else:
                    self.types[column] = str(cells.dtype)
            yield chunk


@dataclass(frozen=True)
class Experts:
    names: list[str]  # in the order of the file
    named: list[str]  # those that are one column of action names
    groups: dict[str, dict[str, str]]  # the others: each one's columns, and the action of each column
    left_out: dict[str, str]

    @property
    def group_columns(self) -> list[str]:
        return [column for group in self.groups.values() for column in group]

    @property
    def group_actions(self) -> list[list[str]]:
        return [list(group.values()) for group in self.groups.values()]

    def cautions(self) -> list[str]:
        if not self.left_out:
            return []
        reasons = [f"{quote(column)} ({why})" for column, why in self.left_out.items()]
        more = f", and {len(reasons) - 5:,} more" if len(reasons) > 5 else ""
        return [f"Not read as experts: {', '.join(reasons[:5])}{more}. Choose with --experts or --ignore."]


def find_experts(layout: Layout, samples: Samples, known: Actions, source: str) -> Experts:
    is_action, abstains = cache(known.__contains__), cache(known.abstains)
    counts = {
        column: Counter({text: times for text, times in Counter(cells).items() if not abstains(text)})
        for column, cells in samples.cells.items()
    }
    hits = {
        column: sum(times for text, times in seen.items() if is_action(text)) / max(seen.total(), 1)
        for column, seen in counts.items()
    }
    groups = {
        expert: group
        for expert, group in headed_by_actions(layout.candidates, known).items()
        if min(hits[column] for column in group) < 0.9 or sums_to_one([samples.cells[c] for c in group])
    }
    owners = {column: expert for expert, group in groups.items() for column in group}
    singles = [column for column in layout.candidates if column not in owners]
    for column in singles:
        if column in groups:
            raise InputError(f"{source} has both a column and a group of columns for {quote(column)}.")

    # An action that no label names is still an action if a sound expert advises it.
    advised = {text for column in singles if layout.label and hits[column] >= 0.5 for text in counts[column]}
    left_out = {}
    for column in singles:
        seen = counts[column]
        few = len(seen) <= len(known.names) + 2
        familiar = hits[column] >= 0.5 or (few and (hits[column] > 0 or len(known.names) == 1))
        if column in layout.vouched:
            continue
        if column in samples.types:
            left_out[column] = f"it holds {samples.types[column]} values"
        elif not seen:
            left_out[column] = "it is empty"
        elif BOOKKEEPING.fullmatch(column) or counts_up(samples.cells[column]):
            left_out[column] = "it looks like an id or a time"
        elif not (familiar or seen.keys() <= advised):
            left_out[column] = f"{quote(next(text for text in seen if not is_action(text)))} is not an action"

    names = [owners.get(column, column) for column in layout.candidates if column not in left_out]
    named = [column for column in singles if column not in left_out]
    experts = Experts(list(dict.fromkeys(names)), named, groups, left_out)
    if layout.label and left_out and not names:
        raise InputError(
            f"{source} has no experts: no column names the actions of {quote(layout.label)}, "
            f"which are {list_names(known.names)}."
        )
    return experts


def headed_by_actions(columns: Sequence[str], known: Actions) -> dict[str, dict[str, str]]:
    """Columns EXPERT:ACTION by expert. Either name may hold colons, so a known action marks the cut."""
    experts = {head for column in columns for head, tail in cuts(column) if tail in known and head}
    groups: dict[str, dict[str, str]] = {}
    for column in columns:
        options = [(head, tail) for head, tail in cuts(column) if head in experts]
        if options:
            head, tail = max(options, key=lambda option: option[1] in known)
            groups.setdefault(head, {})[column] = tail
    return groups


def cuts(column: str) -> list[tuple[str, str]]:
    return [(column[:at].strip(), column[at + 1 :].strip()) for at, mark in enumerate(column) if mark == ":"]


def as_numbers(cells: list[str]) -> pl.Series:
    return parse_numbers(pl.Series(cells, dtype=pl.String))


def sums_to_one(columns: list[list[str]]) -> bool:
    """Tells 0/1 probabilities from experts named `worker:0`, `worker:1` that advise the actions 0 and 1."""
    rows = min(map(len, columns))
    sums = np.sum([as_numbers(cells[:rows]).to_numpy() for cells in columns], axis=0)
    return bool(np.count_nonzero(abs(sums - 1) < 0.05) >= 0.9 * np.count_nonzero(sums))


def counts_up(cells: list[str]) -> bool:
    """Whether the cells are row numbers, which may by chance be actions too."""
    if len(cells) < 12 or len(set(cells)) < len(cells):
        return False
    values = as_numbers(cells)
    return not values.null_count() and values.is_sorted()
