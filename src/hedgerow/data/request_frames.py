"""Requests held in Polars or pandas, as the plain Python values that a bandit or a client takes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hedgerow.data.actions import ABSTAIN, UNKNOWN, ActionResolver
from hedgerow.data.layout import find_groups, group_codes
from hedgerow.data.names import column_key
from hedgerow.errors import InputError

Members = tuple[Sequence[Any], Sequence[Any]]  # the names of a bandit's experts, and of its actions
Columns = list[tuple[Any, list[Any]]]  # each header with its cells


class FrameReader:
    """Reads frames of advice by the rules for tables, and returns rows that hold the bandit's own names.

    A header or a cell that matches no name is passed on, for the bandit to refuse.

    Args:
        members: Returns the bandit's current names. A client must ask the service for them, so this is
            called only for a frame that holds something other than the names that it last returned.
    """

    def __init__(self, members: Callable[[], Members]) -> None:
        self._members = members
        self._learn_names(((), ()))

    def rows(self, batch: Any) -> Any:
        """Return a dict by expert for each row of a frame. Any other batch is returned as it is."""
        if hasattr(batch, "to_dicts"):
            cells = [column.to_list() for column in batch.get_columns()]
        elif hasattr(batch, "iterrows"):
            cells = batch.astype(object).to_numpy(na_value=None).T.tolist()
        else:
            return batch
        headers = list(batch.columns)
        if not self._experts.issuperset(headers) or any(map(self._inexact, cells)):
            if (members := self._members()) != self._names:
                self._learn_names(members)
            columns = list(self._resolve(list(zip(headers, cells, strict=True))))
            headers, cells = [header for header, _ in columns], [column for _, column in columns]
        if len(set(headers)) < len(headers):
            raise InputError(f"the advice has two columns named {max(headers, key=headers.count)!r}")
        return [dict(zip(headers, row, strict=True)) for row in zip(*cells, strict=True)]

    def _learn_names(self, members: Members) -> None:
        experts, actions = self._names = members
        self._experts, self._resolver = set(experts), ActionResolver(actions)
        self._actions = {self._resolver.find(str(action)): action for action in actions} | {ABSTAIN: None}
        positions = (i for i in range(-1, len(actions)) if self._resolver.find(str(i)) == UNKNOWN)
        self._exact = {None, *actions, *positions}
        self._experts_by_key: dict[str, list[Any]] = {}
        for expert in experts:
            self._experts_by_key.setdefault(column_key(str(expert)), []).append(expert)

    def _inexact(self, cells: list[Any]) -> set[Any]:
        try:
            return set(cells) - self._exact
        except TypeError:  # lists and dicts keep exact names
            return set()

    def _resolve(self, columns: Columns) -> Iterator[tuple[Any, list[Any]]]:
        """Yield each expert's name and advice."""
        others = [header for header, _ in columns if self._expert(header) not in self._experts]
        groups = find_groups(map(str, others), self._resolver)
        grouped = {header for group in groups.values() for header in group}
        for header, cells in columns:
            if header not in grouped:
                codes = {cell: self._resolver.find(str(cell)) for cell in self._inexact(cells)}
                meant = {cell: self._actions.get(code, cell) for cell, code in codes.items()}
                yield self._expert(header), list(map(meant.get, cells, cells)) if meant else cells
        for expert, group in groups.items():
            actions = [self._actions[code] for code in group_codes(group, self._resolver)]
            rows = zip(*(_numbers(cells) for header, cells in columns if header in group), strict=True)
            yield self._expert(expert), [dict(zip(actions, row, strict=True)) for row in rows]

    def _expert(self, header: Any) -> Any:
        """Return the only expert whose name differs from `header` just in case and spacing, or `header`."""
        matches = [] if header in self._experts else self._experts_by_key.get(column_key(str(header)), [])
        return matches[0] if len(matches) == 1 else header


def _numbers(cells: list[Any]) -> list[float]:
    import polars as pl  # only now, since a client may never need it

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
