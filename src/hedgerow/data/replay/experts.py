"""Which columns of a replay table are experts, judged by their headers and a sample of their cells."""

import re
from collections import Counter

import numpy as np
import polars as pl

from hedgerow.data.actions import ABSTAIN, ActionResolver
from hedgerow.data.files.numbers import parse_numbers
from hedgerow.data.layout import AdviceColumns, ColumnGroup, split_header
from hedgerow.data.names import action_key, quote
from hedgerow.data.sample import ColumnSample, known_share

ID_OR_TIME = re.compile(
    r"(?i:(.*[\s_.-])?(id|uuid|idx|timestamp)|index|row|round|step|fold|date|time|datetime|unnamed: \d+)"
    r"|.*[a-z](Id|ID)"
)


def find_experts(
    sample: ColumnSample, actions: ActionResolver, chosen: bool
) -> tuple[AdviceColumns, dict[str, str]]:
    """Return the experts, and why each other column was left out. If the user has `chosen`, none is."""
    layout = sample.find_layout(actions)
    left_out = {column: f"it holds {dtype} values" for column, dtype in sample.unreadable.items()}
    if chosen:
        return layout | {column: column for column in left_out}, {}
    singles = {
        column: known_share(sample.cells[column], actions)
        for column in layout.values()
        if isinstance(column, str)
    }
    # An action that no label names is still an action if an evident expert advises it.
    advised = {
        cell for counts, share in singles.values() if share >= 0.5 and not actions.closed for cell in counts
    }
    for column, (counts, share) in singles.items():
        few_values = len(counts) <= len(actions) + 2 and (share > 0 or len(actions) == 1)
        if not counts:
            left_out[column] = "it is empty"
        elif is_id_or_time(column, sample.cells[column]):
            left_out[column] = "it looks like an id or a time"
        elif not (share >= 0.5 or few_values or counts.keys() <= advised):
            left_out[column] = (
                f"{quote(next(cell for cell in counts if actions.find(cell) < 0))} is not an action"
            )
    experts = {name: columns for name, columns in layout.items() if name not in left_out}
    return experts, {column: left_out[column] for column in sample.cells if column in left_out}


def infer_actions(sample: ColumnSample, actions: ActionResolver, chosen: bool) -> None:
    """Add the actions that the experts use, for a table whose outcomes may not list them.

    These head a group of probabilities, turn up in two columns, or fill a column that the user has `chosen`.
    """
    keeps_none = (
        actions.matching == "exact" and not actions.names
    )  # nothing else can say that it is an action
    groups: dict[str, ColumnGroup] = {}
    for column in sample.cells:
        for expert, action in split_header(column):
            groups.setdefault(expert, {})[column] = action
    headed: ColumnGroup = {}
    for group in groups.values():
        sums = sample.row_sums(group)
        # This is looser than the rule for probabilities, so that a faulty group is refused and not misread.
        if len(group) > 1 and np.count_nonzero(abs(sums - 1) < 0.05) >= 0.9 * np.count_nonzero(sums):
            headed |= group
    spellings: dict[str, list[str]] = {}  # by key, one from each column
    for column, counts in sample.cells.items():
        if column not in headed and (chosen or not is_id_or_time(column, counts)):
            for key, cell in {action_key(cell): cell for cell in counts}.items():
                if actions.find(cell) != ABSTAIN or (keeps_none and key == "none"):
                    spellings.setdefault(key, []).append(cell)
    for name in [*headed.values(), *(cells[0] for cells in spellings.values() if chosen or len(cells) > 1)]:
        actions.resolve(name)


def is_id_or_time(column: str, counts: Counter[str]) -> bool:
    """Return whether the header says so, or the cells count up like row numbers, which may be actions too."""
    if ID_OR_TIME.fullmatch(column):
        return True
    if len(counts) < max(12, counts.total()):
        return False
    values = parse_numbers(pl.Series(list(counts)))
    return not values.null_count() and values.is_sorted()
