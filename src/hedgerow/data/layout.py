"""The headers of advice: one column EXPERT of actions, or columns EXPERT:ACTION of probabilities."""

from collections import Counter
from collections.abc import Iterable

from hedgerow.data.actions import ActionResolver
from hedgerow.data.names import action_key
from hedgerow.errors import InputError
from hedgerow.phrases import list_names, quote

ColumnGroup = dict[str, str]  # It maps each of one expert's columns of probabilities to its action.
AdviceColumns = dict[str, str | ColumnGroup]  # It maps each expert to its column or columns.


def split_header(header: str) -> list[tuple[str, str]]:
    """Return each way to read `header` as EXPERT:ACTION, since either name may hold colons too."""
    colons = [at for at, letter in enumerate(header) if letter == ":" and at]
    return [(header[:at].strip(), header[at + 1 :].strip()) for at in colons]


def find_groups(headers: Iterable[str], actions: ActionResolver, prefix: str = "") -> dict[str, ColumnGroup]:
    """Return the columns EXPERT:ACTION by expert, where at least one of them ends in a known action.

    A `prefix` before the expert's name is dropped.
    """
    splits = {header: split_header(header.removeprefix(prefix)) for header in headers}
    known = {header: [split for split in splits[header] if actions.find(split[1]) >= 0] for header in splits}
    experts = {found[0][0] for found in known.values() if found}
    groups: dict[str, ColumnGroup] = {}
    for header, options in splits.items():
        # Prefer the longest known action, and then the longest name of an expert that other columns show.
        for expert, action in known[header][:1] or [split for split in options if split[0] in experts][-1:]:
            groups.setdefault(expert, {})[header] = action
    return groups


def group_codes(group: ColumnGroup, actions: ActionResolver) -> list[int]:
    """Return the action of each column. `Cat` and `cat` are two actions if each has its own column."""
    keys = Counter(map(action_key, group.values()))
    columns: dict[int, str] = {}
    for column, action in group.items():
        keep_apart = keys[action_key(action)] > 1 and not actions.closed
        if (code := actions.declare(action) if keep_apart else actions.resolve(action)) < 0:
            raise InputError(f"Column {quote(column)} is for none of {list_names(actions.names, 'or')}.")
        if columns.setdefault(code, column) != column:
            raise InputError(f"Columns {list_names([columns[code], column])} are for the same action.")
    actions.advised.update(columns)
    return list(columns)
