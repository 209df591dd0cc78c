"""Which action each spelling means."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hedgerow.data.files.headers import list_names
from hedgerow.data.names import MISSING, action_key, action_name
from hedgerow.data.replay.spellings import EMPTY, Codes, Spellings, code_type

ABSTENTIONS = MISSING | {"none", "-", "\N{EN DASH}", "\N{EM DASH}", "?"}  # unless an action has that name
UNKNOWN = -2
EVIDENCE_ROWS = 2_000


class Actions:
    """Actions in order. A cell means the action of its name or, failing that, the only one of its key."""

    def __init__(self, texts: Iterable[str], exact: bool) -> None:
        self.exact = exact
        self.names = list(dict.fromkeys(map(action_name, texts)))
        self.by_name = {name: index for index, name in enumerate(self.names)}
        self.by_key: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            self.by_key.setdefault(self.key(name), []).append(index)

    def key(self, text: str) -> str:
        return action_name(text) if self.exact else action_key(text)

    def __contains__(self, text: str) -> bool:
        return self.key(text) in self.by_key

    def abstains(self, text: str) -> bool:
        return text not in self and action_key(text) in ABSTENTIONS

    def index(self, text: str) -> int:
        """The action's position, EMPTY for an abstention, or UNKNOWN."""
        if (name := action_name(text)) in self.by_name:
            return self.by_name[name]
        if len(alike := self.by_key.get(self.key(text), [])) == 1:
            return alike[0]
        return EMPTY if self.abstains(text) else UNKNOWN

    def codes(self, texts: Sequence[str]) -> Codes:
        """`index` of each text, and one more entry so that EMPTY indexes EMPTY."""
        return np.array([*map(self.index, texts), EMPTY], code_type(len(self.names)))


def settle_actions(
    known: Actions, spellings: Spellings, groups: list[list[str]], labels: Codes | None, picks: Codes
) -> tuple[Actions, list[str]]:
    """The final actions, and cautions. With labels they are all that the labels or any expert name."""
    if labels is None:
        return known, []
    headers = [action for group in groups for action in group]
    every = Actions([*(text for text in spellings.texts if not known.abstains(text)), *headers], known.exact)
    by_name = every.codes(spellings.texts)
    named_labels = by_name[labels]
    uses = np.bincount(named_labels, minlength=len(every.names))
    headed = [Actions(group, known.exact) for group in groups]

    names, merged, apart = [], [], []
    for key, alike in every.by_key.items():
        spelled = [every.names[index] for index in alike]
        as_labels = [index for index in alike if uses[index]]
        if any(len(group.by_key.get(key, [])) > 1 for group in headed):
            names += spelled
        elif len(as_labels) > 1 and told_apart(as_labels, named_labels, picks, by_name):
            names += spelled
            apart.append(spelled)
        else:
            names.append(every.names[max(alike, key=lambda index: uses[index])])
            merged += [spelled] if len(as_labels) > 1 else []

    cautions = []
    if merged:
        cautions.append(
            f"Labels such as {list_names(merged[0])} were read as one action; --exact-names keeps them apart."
        )
    if apart:
        cautions.append(
            f"Labels such as {list_names(apart[0])} were kept apart, as the experts tell them apart."
        )
    heard = [*(spellings.texts[code] for code in codes_in(picks, len(spellings.texts))), *headers]
    cautions += mismatches(names, known, Actions(heard, known.exact))
    return Actions(sorted(names, key=natural_order), known.exact), cautions


def mismatches(names: list[str], labels: Actions, advised: Actions) -> Iterator[str]:
    """A typing slip in a label or in advice shows up as an action that only one side ever names."""
    if strays := [name for name in names if name not in labels]:
        yield f"No label is ever {list_names(strays, 'or')}, so that advice always counts as wrong."
    if advised.names and (unheard := [name for name in names if name not in advised]):
        yield f"No expert ever advises {list_names(unheard, 'or')}, so all are wrong where that is the label."


def codes_in(picks: Codes, count: int) -> list[int]:
    used = np.zeros(count + 1, np.bool_)  # the last is for EMPTY
    for block in np.array_split(picks, 1 + picks.size // 2**20):
        used[block] = True
    return [int(code) for code in np.flatnonzero(used[:-1])]


def told_apart(alike: list[int], labels: Codes, picks: Codes, by_name: Codes) -> bool:
    """Whether some expert follows the label's spelling, for two spellings, by two standard errors."""
    followed = np.zeros(picks.shape[1], np.int64)
    for name in alike:
        advice = by_name[picks[np.flatnonzero(labels == name)[:EVIDENCE_ROWS]]]
        same, either = (advice == name).sum(axis=0), np.isin(advice, alike).sum(axis=0)
        followed += 2 * same - either >= 2 * np.sqrt(np.maximum(either, 1))
    return bool((followed >= 2).any())


def natural_order(name: str) -> tuple[list[tuple[int, str]], str]:
    """'2' before '10', and the same order whatever the case."""
    parts = re.split(r"(\d+)", action_key(name))
    return [(len(part) if index % 2 else 0, part) for index, part in enumerate(parts)], name
