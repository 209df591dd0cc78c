"""A replay table's advice alone. With no outcomes to name the actions, the experts have to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow.data.files.table_file import TableFile, TableSource
from hedgerow.data.names import action_key, column_key
from hedgerow.data.replay.actions import ABSTENTIONS, Actions, settle_actions
from hedgerow.data.replay.advice import read_picks, read_probabilities
from hedgerow.data.replay.experts import BOOKKEEPING, Samples, counts_up, cuts, find_experts, sums_to_one
from hedgerow.data.replay.layout import Layout, select, with_prefix
from hedgerow.data.replay.spellings import Codes, Spellings, check_size
from hedgerow.data.replay.table import recode_in_place
from hedgerow.errors import InputError

SILENCES = ABSTENTIONS - {
    "none"
}  # "none" may be an action, and taking it for one can only raise the capacity


@dataclass(frozen=True)
class AdviceTable:
    name: str
    experts: list[str]
    actions: list[str]
    advice: Codes | NDArray[np.float64]  # [T, N], -1 abstains; or [T, N, K], a zero row abstains
    cautions: list[str]


def read_advice_table(
    source: TableSource,
    *,
    label: str | None = None,
    experts: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    rows: int | None = None,
    sheet: str | None = None,
    exact_names: bool = False,
) -> AdviceTable:
    """Outcome columns are set aside. They may be missing, or empty."""
    file = TableFile(source, expect=[label] if label else [], sheet=sheet)
    labels = [file.column(label)] if label else [name for name in file.columns if column_key(name) == "label"]
    scored = [*with_prefix(file.columns, "loss"), *with_prefix(file.columns, "reward")]
    vouched, aside = select(file, experts or ()), {*labels, *scored, *select(file, ignore)}
    candidates = [name for name in file.columns if name not in aside and (name in vouched or not vouched)]

    samples = Samples([*candidates, *labels])
    rounds = (
        sum(map(len, samples.taken_from(file.chunks(list(samples.cells), rows=rows)))) if candidates else 0
    )
    headed = [name.partition(":")[2] for name in scored]
    known = Actions([*headed, *likely_actions(samples, vouched.union(labels))], exact_names)
    layout = Layout("none", [], candidates, vouched)
    found = find_experts(layout, samples, known, file.name)
    if not found.names or not known.names:
        raise InputError(f"{file.name} has no columns of advice; name them with --experts.")

    check_size(rounds * len(found.named) * 2, "advice")
    spellings, picks = Spellings(), np.empty((rounds, 0), np.int16)
    if found.named:
        picks = read_picks(file.chunks(found.named, rows=rounds), rounds, found.named, spellings, None)
    actions, _ = settle_actions(known, spellings, found.group_actions, np.empty(0, np.int16), picks)
    advice: Codes | NDArray[np.float64]
    advice = picks = recode_in_place(picks, actions.codes(spellings.texts))
    if found.groups:
        advice = read_probabilities(file.chunks(found.group_columns, rows=rounds), found, actions, picks)

    cautions = found.cautions()
    if "none" in map(action_key, actions.names):
        cautions.append("'none' was read as an action; an expert abstains with an empty cell.")
    return AdviceTable(file.name, found.names, actions.names, advice, cautions)


def likely_actions(samples: Samples, trusted: frozenset[str]) -> list[str]:
    """What heads a group of probabilities, fills a trusted column, or turns up in two other columns."""
    groups: dict[str, dict[str, str]] = {}
    for column in samples.cells:
        for head, tail in cuts(column):
            groups.setdefault(head, {})[column] = tail
    headers: dict[str, str] = {}
    for group in groups.values():
        if len(group) > 1 and sums_to_one([samples.cells[column] for column in group]):
            headers |= group

    spelled: dict[str, str] = {}
    votes: Counter[str] = Counter()
    for column, cells in samples.cells.items():
        if column not in headers and (
            column in trusted or not (BOOKKEEPING.fullmatch(column) or counts_up(cells))
        ):
            keys = {key: text for text in dict.fromkeys(cells) if (key := action_key(text)) not in SILENCES}
            spelled.update(keys)
            votes.update(dict.fromkeys(keys, 2 if column in trusted else 1))
    return [*headers.values(), *(spelled[key] for key, count in votes.items() if count > 1)]
