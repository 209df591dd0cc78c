"""What a replay table's header says: where the outcomes are, and which columns may be experts."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from hedgerow.data.files.chunks import quote
from hedgerow.data.files.headers import list_names
from hedgerow.data.files.table_file import TableFile
from hedgerow.data.names import action_name, column_key, tidy
from hedgerow.errors import InputError


@dataclass(frozen=True)
class Layout:
    kind: str  # "label", "loss" or "reward"
    outcomes: list[str]  # the label column, or a column for each action
    candidates: list[str]  # the columns that may be experts
    vouched: frozenset[str]  # those among them that the user named as experts

    @property
    def label(self) -> str | None:
        return self.outcomes[0] if self.kind == "label" else None

    @property
    def actions(self) -> list[str]:
        return [column.partition(":")[2].strip() for column in self.outcomes]


def find_layout(
    file: TableFile, label: str | None, experts: Sequence[str] | None, ignore: Sequence[str]
) -> Layout:
    ignored = select(file, ignore)
    columns = [column for column in file.columns if column not in ignored]
    kind, outcomes = find_outcomes(file, columns, label)
    others = set(columns) - set(outcomes)
    vouched = frozenset() if experts is None else select(file, experts) & others
    if experts is not None and not vouched:
        raise InputError("--experts names no column that is not an outcome or ignored.")
    layout = Layout(kind, outcomes, [column for column in columns if column in (vouched or others)], vouched)
    if not layout.label:
        check_actions(layout, file.name)
    return layout


def find_outcomes(file: TableFile, columns: list[str], label: str | None) -> tuple[str, list[str]]:
    if label is not None:
        return "label", [file.column(label)]
    losses, rewards = with_prefix(columns, "loss"), with_prefix(columns, "reward")
    if losses and rewards:
        raise InputError(
            f"{file.name} has both loss: and reward: columns; drop one kind, as with --ignore 'loss:*'."
        )
    if losses or rewards:
        return ("loss", losses) if losses else ("reward", rewards)
    if any(column_key(column) == "label" for column in columns):
        return "label", [file.column("label")]
    raise InputError(
        f"{file.name} has no loss:ACTION or reward:ACTION columns, so name the column of right actions "
        f"with --label; it has {list_names(columns)}. For a log of the played actions' outcomes, use evaluate."
    )


def with_prefix(columns: list[str], prefix: str) -> list[str]:
    return [column for column in columns if column_key(column).startswith(f"{prefix}:")]


def check_actions(layout: Layout, source: str) -> None:
    seen: dict[str, str] = {}
    for column, action in zip(layout.outcomes, layout.actions, strict=True):
        if not action:
            raise InputError(f"{source}, column {quote(column)}: an action's name must follow the colon.")
        if (first := seen.setdefault(action_name(action), column)) != column:
            raise InputError(f"{source}: columns {quote(first)} and {quote(column)} are for the same action.")


def select(file: TableFile, names: Sequence[str]) -> frozenset[str]:
    """The columns meant by headers, names of EXPERT:ACTION groups, patterns, or lists of those."""
    names = [names] if isinstance(names, str) else names
    return frozenset(column for name in names for column in columns_meant(file, tidy(str(name))))


def columns_meant(file: TableFile, name: str) -> frozenset[str]:
    if name in file.positions:
        return frozenset([name])
    pattern = name.casefold().replace("[", "[[]")
    matching = [column for column in file.columns if fnmatchcase(column.casefold(), pattern)]
    if found := matching or with_prefix(file.columns, column_key(name)):
        return frozenset(found)
    if "," in name:
        return select(file, [part for part in name.split(",") if part.strip()])
    return frozenset([file.column(name)])
