"""Vowpal Wabbit's text formats: `--cb`, a line per decision, and `--cb_adf`, a block of lines.

A label is `action:cost:probability`, and the reward is minus the cost. Where Vowpal Wabbit would warn and
guess (a probability of 1.5, a cost that is no number), the row is refused.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from hedgerow.data.logs.lines import BadRowError, Lines, LogRow
from hedgerow.errors import InputError

# These are two ways to name a candidate. Any other word is the name of a feature.
POSITION, TAG = "position", "tag"
MAX_CANDIDATES = 100_000
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
UNLABELLED = "no label"


class CostLabel(NamedTuple):
    """One token of a label, with its cost turned into a reward."""

    action: str
    reward: float | None = None
    probability: float | None = None


def split_head(line: str) -> tuple[list[str], str | None]:
    """Return the tokens of a line's label, and its tag."""
    head, bar, _ = line.partition("|")
    head = head.partition("\t")[2] if "\t" in head else head
    tokens = head.split()
    if tokens and (tokens[-1][0] == "'" or (bar and not head[-1].isspace())):
        return tokens[:-1], tokens[-1].removeprefix("'")
    return tokens, None


def parse_label(token: str) -> CostLabel:
    """Parse `action`, `action:cost` or `action:cost:probability`."""
    action, *numbers = token.split(":")
    if len(numbers) > 2 or not all(map(NUMBER.fullmatch, numbers)):
        raise BadRowError("bad label", f"the label {token[:60]!r} is not action:cost:probability, in numbers")
    if not numbers:
        return CostLabel(action)
    return CostLabel(action, 0.0 - float(numbers[0]), float(numbers[1]) if numbers[1:] else None)


def read_cb(lines: Lines, actions: int, place: str) -> Iterator[LogRow]:
    """Yield a row for each line. Actions are 1 to `actions`; a label of several lists those on offer."""
    names = {str(number) for number in range(1, actions + 1)}
    for number, line in lines:
        if not line.strip():
            continue
        try:
            tokens, tag = split_head(line)
            _refuse_label_as_tag(tokens, tag)
            labels = [parse_label(token) for token in tokens]
            listed = [label.action.lstrip("0") for label in labels]
            if len(listed) == 2 and listed[0] == listed[1] and labels[0].reward is None:
                raise InputError(f"{place} {number}: this looks like the --eval format, which is not read.")
            if not names.issuperset(listed) or len(set(listed)) < len(listed):
                shown = " ".join(tokens)[:60]
                raise BadRowError("bad action", f"{shown!r} must name actions from 1 to {actions}, each once")
            costed = [label for label in labels if label.reward is not None]
            if not costed:
                yield LogRow(number, id=tag, skip=UNLABELLED)
                continue
            action, reward, probability = next((label for label in costed if label.probability), costed[0])
            offered = listed if len(listed) > 1 else None
            yield LogRow(number, action.lstrip("0"), probability, reward, offered, tag, line)
        except BadRowError as bad:
            yield bad.row(number)


def read_adf(lines: Lines, naming: str) -> Iterator[LogRow]:
    """Yield a row for each block. The labelled line is the action played, whatever its first field says."""
    for _, group in itertools.groupby(lines, key=lambda numbered: bool(numbered[1])):
        block = list(itertools.islice(group, MAX_CANDIDATES + 2))
        if any(line.strip() for _, line in block):
            try:
                yield _read_block(block, naming)
            except BadRowError as bad:
                yield bad.row(block[0][0])


def _read_block(block: list[tuple[int, str]], naming: str) -> LogRow:
    if len(block) > MAX_CANDIDATES + 1:
        raise BadRowError("bad block", f"over {MAX_CANDIDATES:,} candidates; is an empty line missing?")
    offered: list[str] = []
    row, block_id, played = LogRow(block[0][0], skip=UNLABELLED), None, 0
    for number, line in block:
        if line[0] == "|" and naming == POSITION:  # Most lines are like this, and need no parsing yet.
            offered.append(str(len(offered)))
            continue
        try:
            if line.isspace():
                raise BadRowError("bad block", "a line of spaces would count as a candidate; empty it")
            tokens, tag = split_head(line)
            if tokens == ["shared"] or (tag == "shared" and not tokens):
                if number != block[0][0] or not tokens:
                    raise BadRowError("bad block", "'shared' needs an empty line before it and a space after")
                block_id = tag
                continue
            offered.append(str(len(offered)) if naming == POSITION else _name(line, tag, naming))
            _refuse_label_as_tag(tokens, tag)
            for label in map(parse_label, tokens):
                if label.reward is not None:
                    if row.skip is None:
                        raise BadRowError("bad block", "a second cost in a block; is an empty line missing?")
                    row, played = LogRow(number, None, label.probability, label.reward), len(offered) - 1
        except BadRowError as bad:
            raise BadRowError(bad.reason, bad.fault, number) from None
    if row.skip:
        return row._replace(id=block_id)
    offered, text = unique_names(offered), "\n".join([line for _, line in block])
    return LogRow(row.line, offered[played], row.probability, row.reward, offered, block_id, text)


def unique_names(names: list[str]) -> list[str]:
    """Return repeats as `name`, `name#2` and so on, since each candidate has its own probability."""
    if len(set(names)) == len(names):
        return names
    counts: Counter[str] = Counter()
    taken: dict[str, None] = {}
    for name in names:
        unique = name
        while unique in taken:
            counts[name] += 1
            unique = f"{name}#{counts[name] + 1}"
        taken[unique] = None
    return list(taken)


def _refuse_label_as_tag(tokens: list[str], tag: str | None) -> None:
    if tag and not tokens and tag.count(":") == 2 and all(map(NUMBER.fullmatch, tag.split(":"))):
        raise BadRowError("bad label", f"{tag[:60]!r} touches the bar, which makes it a tag; add a space")


def _name(line: str, tag: str | None, naming: str) -> str:
    if naming == TAG and tag:
        return tag
    if found := re.search(rf"\s{re.escape(naming)}[=:]([^\s|]+)", line.partition("|")[2]):
        return found[1]
    raise BadRowError("unnamed candidate", f"this candidate has no {naming!r} to name it by")


def features(line: str) -> dict[str, Any]:
    """Return {namespace: {feature: value}}. The default namespace is "", and `name:text` is `name=text`."""
    spaces: dict[str, dict[str, float]] = {}
    for section in line.split("|")[1:]:
        tokens = section.split()
        space, _, scale = tokens.pop(0).partition(":") if section[:1].strip() else ("", "", "")
        values = spaces.setdefault(space, {})
        for token in tokens:
            name, colon, value = token.partition(":")
            if not NUMBER.fullmatch(value):
                name, value = f"{name}={value}" if colon else name, "1"
            if scaled := float(value) * (float(scale) if NUMBER.fullmatch(scale) else 1.0):
                values[name] = values.get(name, 0.0) + scaled
    return spaces


def block_features(text: str) -> dict[str, Any]:
    """Return the shared features, with the candidates' under "_multi", as in DSJSON."""
    lines = text.split("\n")
    shared = features(lines.pop(0)) if split_head(lines[0])[0] == ["shared"] else {}
    return shared | {"_multi": [features(line) for line in lines]}
