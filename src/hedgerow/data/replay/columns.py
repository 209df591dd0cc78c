"""What each column of a replay table is: an outcome, an expert, or neither."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import polars as pl

from hedgerow.data.actions import ABSTAIN, ActionResolver
from hedgerow.data.files.numbers import read_numbers
from hedgerow.data.files.table_file import TableFile
from hedgerow.data.layout import AdviceColumns, ColumnGroup, split_header
from hedgerow.data.names import action_key, column_key, tidy
from hedgerow.data.sample import ColumnSample, known_share
from hedgerow.errors import InputError
from hedgerow.phrases import list_names, quote

ID_OR_TIME = re.compile(
    r"(?i:(.*[\s_.-])?(id|uuid|idx|timestamp)|index|row|round|step|fold|date|time|datetime|unnamed: \d+)"
    r"|.*[a-z](Id|ID)"
)


@dataclass(frozen=True)
class TableOptions:
    """How to read a replay table. `hedgerow.replay` explains each option."""

    label: str | None = None
    experts: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    rows: int | None = None
    sheet: str | None = None
    exact_names: bool = False
    bounds: tuple[float, float] | None = None
    progress: Callable[[float, float | None], None] | None = None


def find_outcomes(file: TableFile, options: TableOptions) -> dict[str, list[str]]:
    """Return the columns of each kind of outcome that the table has: "label", "loss" or "reward"."""
    ignored = select(file, options.ignore)
    columns = [column for column in file.columns if column not in ignored]
    outcomes = {kind: with_prefix(columns, kind) for kind in ("loss", "reward")}
    if options.label is not None or "label" in map(column_key, columns):
        outcomes["label"] = [file.column(options.label or "label")]
    return {kind: found for kind, found in outcomes.items() if found}


def choose_outcome(file: TableFile, outcomes: dict[str, list[str]], options: TableOptions) -> str:
    """Return the kind of outcome to replay. Losses or rewards win over a label that the user did not name."""
    if not outcomes:
        raise InputError(
            f"{file.name} has no loss:ACTION or reward:ACTION columns, so name the column of right actions "
            f"with --label; it has {list_names(file.columns)}. For a log of actions played, use evaluate."
        )
    kind = next(iter(outcomes)) if options.label is None else "label"
    if kind == "loss" and "reward" in outcomes:
        raise InputError(f"{file.name} has both loss: and reward: columns; drop one kind: --ignore 'loss:*'.")
    if kind == "label" and options.bounds is not None:
        raise InputError("Bounds apply to loss: and reward: columns; a label is just right or wrong.")
    return kind


def find_candidates(file: TableFile, outcomes: list[str], options: TableOptions) -> list[str]:
    """Return the columns that may be experts: those that the user chose, or else all that remain."""
    allowed = set(file.columns) if options.experts is None else select(file, options.experts)
    allowed -= {*outcomes, *select(file, options.ignore)}
    if options.experts is not None and not allowed:
        raise InputError("--experts names no column that is not an outcome or ignored.")
    return [column for column in file.columns if column in allowed]


def find_experts(
    sample: ColumnSample, actions: ActionResolver, chosen: bool
) -> tuple[AdviceColumns, dict[str, str]]:
    """Return the experts, and why each other column was left out. If the user has `chosen`, none is."""
    layout = sample.find_layout(actions)
    unreadable = [column for column in sample.columns if column not in sample.cells]
    if chosen:
        return layout | {column: column for column in unreadable}, {}
    singles = {name: known_share(sample.cells[name], actions) for name in layout if layout[name] == name}
    # An action that no label names is still an action if an evident expert advises it.
    advised = {cell for answers, share in singles.values() if share >= 0.5 for cell in answers}
    reasons = dict.fromkeys(unreadable, "it holds neither text nor numbers")
    for column, (answers, share) in singles.items():
        few_values = len(answers) <= len(actions) + 2 and (share > 0 or len(actions) == 1)
        if not answers:
            reasons[column] = "it is empty"
        elif _is_id_or_time(column, sample.cells[column]):
            reasons[column] = "it looks like an id or a time"
        elif not (share >= 0.5 or few_values or (not actions.closed and answers.keys() <= advised)):
            unknown = next(cell for cell in answers if actions.find(cell) < 0)
            reasons[column] = f"{quote(unknown)} is not an action"
    experts = {name: columns for name, columns in layout.items() if name not in reasons}
    return experts, {column: reasons[column] for column in sample.columns if column in reasons}


def infer_actions(sample: ColumnSample, actions: ActionResolver, chosen: bool) -> None:
    """Add the actions that the experts use, for a table whose outcomes may not list them.

    These head a group of probabilities, turn up in two columns, or fill a column that the user has `chosen`.
    """
    # With no outcomes, only --exact-names can say that `none` is an action.
    keeps_none = actions.matching == "exact" and not actions.names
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
    spellings: dict[str, list[str]] = {}  # Each key has one spelling from each column.
    for column, counts in sample.cells.items():
        if column not in headed and (chosen or not _is_id_or_time(column, counts)):
            for key, cell in {action_key(cell): cell for cell in counts}.items():
                if actions.find(cell) != ABSTAIN or (keeps_none and key == "none"):
                    spellings.setdefault(key, []).append(cell)
    for name in [*headed.values(), *(cells[0] for cells in spellings.values() if chosen or len(cells) > 1)]:
        actions.resolve(name)


def _is_id_or_time(column: str, counts: Counter[str]) -> bool:
    """Return whether the header says so, or the cells count up like row numbers, which may be actions too."""
    if ID_OR_TIME.fullmatch(column):
        return True
    if len(counts) < max(12, counts.total()):
        return False
    values = read_numbers(pl.Series(list(counts))).to_numpy()
    return bool((values[:-1] <= values[1:]).all())


def with_prefix(columns: list[str], prefix: str) -> list[str]:
    """Return the columns PREFIX:NAME, whatever their case and spacing."""
    return [column for column in columns if column_key(column).startswith(f"{prefix}:")]


def select(file: TableFile, names: Sequence[str] | None) -> set[str]:
    """Return the columns meant by headers, names of EXPERT:ACTION groups, patterns, or lists of those."""
    names = [names] if isinstance(names, str) else () if names is None else names
    return {column for name in names for column in _columns_meant(file, tidy(str(name)))}


def _columns_meant(file: TableFile, name: str) -> set[str]:
    if name in file.positions:
        return {name}
    pattern = name.casefold().replace("[", "[[]")
    matching = [column for column in file.columns if fnmatchcase(column.casefold(), pattern)]
    if found := matching or with_prefix(file.columns, column_key(name)):
        return set(found)
    return select(file, list(filter(str.strip, name.split(",")))) if "," in name else {file.column(name)}
