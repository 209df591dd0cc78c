"""What a replay table's header says: which columns hold outcomes, and which may be experts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from hedgerow.data.files.table_file import TableFile
from hedgerow.data.layout import ColumnGroup
from hedgerow.data.names import column_key, list_names, tidy
from hedgerow.errors import InputError


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to read a replay table. `hedgerow.replay` explains each option."""

    label: str | None = None
    experts: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    bounds: tuple[float, float] | None = None
    rows: int | None = None
    sheet: str | None = None
    exact_names: bool = False
    progress: Callable[[float, float | None], None] | None = None


def find_outcomes(file: TableFile, options: TableOptions) -> tuple[str, list[str]]:
    """Return the kind of outcome ("label", "loss" or "reward") and the columns that hold it."""
    ignored = select(file, options.ignore)
    columns = [column for column in file.columns if column not in ignored]
    losses, rewards = with_prefix(columns, "loss"), with_prefix(columns, "reward")
    if options.label is None and losses and rewards:
        raise InputError(f"{file.name} has both loss: and reward: columns; drop one kind: --ignore 'loss:*'.")
    if options.label is None and (losses or rewards):
        return ("loss", losses) if losses else ("reward", rewards)
    if options.label is not None or "label" in map(column_key, columns):
        return "label", [file.column("label" if options.label is None else options.label)]
    raise InputError(
        f"{file.name} has no loss:ACTION or reward:ACTION columns, so name the column of right actions "
        f"with --label; it has {list_names(columns)}. For a log of the played actions' outcomes, use evaluate."
    )


def find_candidates(file: TableFile, outcomes: list[str], options: TableOptions) -> list[str]:
    """Return the columns that may be experts: those that the user chose, or else all that remain."""
    allowed = set(file.columns) if options.experts is None else select(file, options.experts)
    allowed -= {*outcomes, *select(file, options.ignore)}
    if options.experts is not None and not allowed:
        raise InputError("--experts names no column that is not an outcome or ignored.")
    return [column for column in file.columns if column in allowed]


def with_prefix(columns: list[str], prefix: str) -> list[str]:
    """Return the columns PREFIX:NAME, whatever their case and spacing."""
    return [column for column in columns if column_key(column).startswith(f"{prefix}:")]


def outcome_actions(columns: list[str]) -> ColumnGroup:
    """Return the action of each column loss:ACTION or reward:ACTION."""
    return {column: column.partition(":")[2].strip() for column in columns}


def select(file: TableFile, names: Sequence[str]) -> set[str]:
    """Return the columns meant by headers, names of EXPERT:ACTION groups, patterns, or lists of those."""
    names = [names] if isinstance(names, str) else names
    return {column for name in names for column in _columns_meant(file, tidy(str(name)))}


def _columns_meant(file: TableFile, name: str) -> set[str]:
    if name in file.positions:
        return {name}
    pattern = name.casefold().replace("[", "[[]")
    matching = [column for column in file.columns if fnmatchcase(column.casefold(), pattern)]
    if found := matching or with_prefix(file.columns, column_key(name)):
        return set(found)
    return select(file, list(filter(str.strip, name.split(",")))) if "," in name else {file.column(name)}
