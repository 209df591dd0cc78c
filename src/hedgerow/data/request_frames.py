"""Requests held in Polars or pandas, as the plain Python values that a bandit or a client takes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import Any

from hedgerow.data.actions import ABSTAIN, ActionResolver
from hedgerow.data.layout import find_groups, group_codes
from hedgerow.data.names import column_key
from hedgerow.errors import InputError

# These are the names of a bandit's experts, and of its actions.
Members = tuple[Sequence[Any], Sequence[Any]]


class FrameReader:
    """Reads frames of advice by the rules for tables, and returns rows that hold the bandit's own names.

    A header or a cell that matches no name is passed on, for the bandit to refuse. Threads may share a reader.
    """

    def __init__(self) -> None:
        self._names = _BanditNames(((), ()))

    def rows(self, batch: Any, get_members: Callable[[], Members]) -> Any:
        """Return a dict by expert for each row of a frame. Any other batch is returned as it is.

        `get_members` returns the bandit's current names. A client must ask the service for them, so it is
        called only for a frame that holds something other than the names that it last returned.
        """
        if hasattr(batch, "to_dicts"):
            rows = batch.rows()
        elif hasattr(batch, "iterrows"):
            rows = batch.astype(object).to_numpy(na_value=None).tolist()
        else:
            return batch
        headers = list(batch.columns)
        if rows and not self._names.match_exactly(headers, rows):
            if (members := get_members()) != self._names.members:
                self._names = _BanditNames(members)
            advice = list(self._names.resolve(headers, list(zip(*rows, strict=True))))
            headers = [expert for expert, _ in advice]
            rows = zip(*(cells for _, cells in advice), strict=True)
        if len(set(headers)) < len(headers):
            raise InputError(f"the advice has two columns named {max(headers, key=headers.count)!r}")
        return list(map(dict, map(zip, repeat(headers), rows)))


class _BanditNames:
    """The lookups from a frame's headers and cells to one set of experts and actions."""

    def __init__(self, members: Members) -> None:
        experts, actions = self.members = members
        self.experts, self.exact_cells = set(experts), {None, *actions}
        self.experts_by_key: dict[str, list[Any]] = {}
        for expert in experts:
            self.experts_by_key.setdefault(column_key(str(expert)), []).append(expert)

    @cached_property
    def resolver(self) -> ActionResolver:
        return ActionResolver(self.members[1])

    @cached_property
    def actions(self) -> dict[int, Any]:
        return {self.resolver.find(str(action)): action for action in self.members[1]} | {ABSTAIN: None}

    def match_exactly(self, headers: list[Any], rows: list[Any]) -> bool:
        try:
            return self.experts.issuperset(headers) and self.exact_cells.issuperset(chain.from_iterable(rows))
        except TypeError:  # A cell is a list or a dict.
            return False

    def resolve(self, headers: list[Any], columns: list[Any]) -> Iterator[tuple[Any, Sequence[Any]]]:
        """Yield each expert's name and advice."""
        others = [str(header) for header in headers if self.expert(header) not in self.experts]
        groups = find_groups(others, self.resolver) if others else {}
        grouped = {header for group in groups.values() for header in group}
        for header, cells in zip(headers, columns, strict=True):
            if header not in grouped:
                yield self.expert(header), self.named_actions(cells)
        for expert, group in groups.items():
            actions = [self.actions[code] for code in group_codes(group, self.resolver)]
            shares = [_numbers(columns[i]) for i, header in enumerate(headers) if header in group]
            rows = zip(*shares, strict=True)
            yield self.expert(expert), [dict(zip(actions, row, strict=True)) for row in rows]

    def expert(self, header: Any) -> Any:
        """Return the only expert whose name differs from `header` just in case and spacing, or `header`."""
        matches = [] if header in self.experts else self.experts_by_key.get(column_key(str(header)), [])
        return matches[0] if len(matches) == 1 else header

    def named_actions(self, cells: Sequence[Any]) -> Sequence[Any]:
        """Return the action that each cell means. A column of lists or dicts keeps exact names."""
        try:
            inexact = set(cells) - self.exact_cells
        except TypeError:
            return cells
        meanings = {cell: self.actions.get(self.resolver.find(str(cell)), cell) for cell in inexact}
        # A whole number that names no action is a position, which the bandit reads by itself.
        self.exact_cells.update(cell for cell in inexact if type(cell) is int and meanings[cell] is cell)
        return list(map(meanings.get, cells, cells))


def _numbers(cells: Sequence[Any]) -> list[float]:
    import polars as pl  # It is imported late, since a client may never need it.

    from hedgerow.data.files.numbers import read_numbers

    if not {float, type(None)}.issuperset(map(type, cells)):
        cells = [None if cell is None else str(cell) for cell in cells]
    return read_numbers(pl.Series(cells)).fill_null(0).to_list()


def plain_row(advice: Any) -> Any:
    """Return a pandas series as a dict by expert and a Polars series as a list, and anything else as it is."""
    if hasattr(advice, "notna") and advice.ndim == 1:
        return advice.astype(object).where(advice.notna(), None).to_dict()
    return by_position(advice)


def by_position(column: Any) -> Any:
    """Return a series as a list, since pandas would take a row's number for a label of its index."""
    return column.to_list() if hasattr(column, "to_list") else column
