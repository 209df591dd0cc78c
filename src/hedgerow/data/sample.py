"""A sample of a table's cells, which tells columns of probabilities from columns of actions."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl

from hedgerow.data.actions import ABSTAIN, UNKNOWN, ActionResolver
from hedgerow.data.advice import read_probabilities
from hedgerow.data.files.chunks import holds_scalars
from hedgerow.data.layout import AdviceColumns, ColumnGroup, find_groups
from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.validate import are_probabilities

SAMPLE_CELLS = 500


class ColumnSample:
    """The first filled cells of each column, however far down they are.

    `cells` counts them as text. It leaves out the columns of lists, objects and the like.
    """

    def __init__(self, columns: Iterable[str]) -> None:
        self.columns = list(columns)
        self.cells: dict[str, Counter[str]] = {column: Counter() for column in self.columns}
        self._needed, self._rows = dict.fromkeys(self.cells, SAMPLE_CELLS), 0
        # A column that may be EXPERT:ACTION also keeps each cell's row and number, to sum across columns.
        self._numbers = {column: np.empty((2, 0)) for column in self.cells if ":" in column}

    def add(self, frame: pl.DataFrame) -> None:
        """Take the cells that are still needed from the table's next rows."""
        for column in filter(self._needed.get, list(self.cells)):
            if not holds_scalars(cells := frame.get_column(column)):
                del self.cells[column]
                self._numbers.pop(column, None)
                continue
            filled = cells.drop_nulls().head(self._needed[column])
            self._needed[column] -= len(filled)
            self.cells[column].update(filled.cast(pl.String).to_list())
            if column in self._numbers:
                rows = np.flatnonzero(cells.is_not_null()) if cells.has_nulls() else np.arange(len(filled))
                found = [rows[: len(filled)] + self._rows, read_probabilities([filled])[:, 0]]
                self._numbers[column] = np.hstack([self._numbers[column], found])
        self._rows += frame.height

    def row_sums(self, group: ColumnGroup) -> Floats:
        """Return the sum across `group` of each row that the sample holds in full."""
        rows, numbers = np.hstack([self._numbers[column] for column in group])
        end = min(self._rows if self._needed[name] else self._numbers[name][0, -1] + 1 for name in group)
        return np.asarray(np.bincount(rows.astype(np.int64), numbers)[: int(end)], np.float64)

    def find_layout(self, actions: ActionResolver, prefix: str = "") -> AdviceColumns:
        """Return every readable column as an expert, or as part of one, in the table's order.

        Columns of numbers headed EXPERT:ACTION form a group, unless EXPERT is a column too. A `prefix`
        before an expert's name is dropped.
        """
        numeric = [name for name, found in self._numbers.items() if 2 * np.isnan(found).sum() <= len(found.T)]
        names = {column: column.removeprefix(prefix) for column in self.cells}
        singles, grouped = set(names.values()), {}
        for expert, group in find_groups(numeric, actions, prefix).items():
            if expert not in singles and self._holds_probabilities(group, actions):
                grouped.update(dict.fromkeys(group, (expert, group)))
        return dict(grouped.get(column, (name, column)) for column, name in names.items())

    def _holds_probabilities(self, group: ColumnGroup, actions: ActionResolver) -> bool:
        """Return False for experts named like `model:0` and `model:1`, whose cells are numbered actions."""
        if len(group) > 1 and are_probabilities(self.row_sums(group), 0, len(group)).all():
            return True
        return any(known_share(self.cells[column], actions)[1] < 0.9 for column in group)


def known_share(cells: Counter[str], actions: ActionResolver) -> tuple[Counter[str], float]:
    """Return the counts of the cells that do not abstain, and the share of them that name a known action."""
    codes = {cell: actions.find(cell) for cell in cells}
    answers = Counter({cell: count for cell, count in cells.items() if codes[cell] != ABSTAIN})
    return answers, sum(cells[cell] for cell in answers if codes[cell] >= 0) / max(answers.total(), 1)


def holds_actions(cells: Counter[str], actions: ActionResolver) -> bool:
    """Return whether these cells look like advice. Numbers can match by chance, so most of them must."""
    answers, share = known_share(cells, actions)
    numbers = pl.Series(list(answers), dtype=pl.String).cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        return share > 0
    fractions = [cell for cell, number in zip(answers, numbers, strict=True) if number % 1]
    return share > 0.5 and UNKNOWN not in map(actions.find, fractions)


def holds_fractions(cells: pl.Series, actions: ActionResolver) -> bool:
    """Return whether cells that should name actions look like probabilities instead."""
    if cells.dtype.is_integer():
        return False
    text = cells.drop_nulls().head(SAMPLE_CELLS).cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    return bool(((numbers > 0) & (numbers < 1)).any()) and not holds_actions(Counter(text), actions)
