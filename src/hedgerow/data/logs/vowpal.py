"""Vowpal Wabbit's text formats: `--cb`, a line per decision, and `--cb_adf`, a block of lines.

A label is `action:cost:probability`, and the reward is minus the cost. Where Vowpal Wabbit would warn and
guess (a probability of 1.5, a cost that is no number), the row is refused.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from hedgerow.data.logs.lines import BadEvent, Event, Lines
from hedgerow.data.logs.log import Tally

POSITION, TAG = "position", "tag"  # two ways to name a candidate; anything else is a feature's name
MAX_CANDIDATES = 100_000
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
UNLABELLED = "no label"


class Label(NamedTuple):
    action: str
    reward: float | None = None
    probability: float | None = None


def split_head(line: str) -> tuple[list[str], str | None]:
    """The tokens of a line's label, and its tag."""
    head, bar, _ = line.partition("|")
    head = head.partition("\t")[2] if "\t" in head else head
    tokens = head.split()
    if tokens and (tokens[-1][0] == "'" or (bar and not head[-1].isspace())):
        return tokens[:-1], tokens[-1].removeprefix("'")
    return tokens, None


def parse_label(token: str) -> Label:
    action, *numbers = token.split(":")
    if len(numbers) > 2 or not all(map(NUMBER.fullmatch, numbers)):
        raise BadEvent("bad label", f"the label {token[:60]!r} is not action:cost:probability, in numbers")
    if not numbers:
        return Label(action)
    return Label(action, 0.0 - float(numbers[0]), float(numbers[1]) if numbers[1:] else None)


def read_cb(lines: Lines, actions: int, tally: Tally) -> Iterator[Event]:
    """Actions are 1 to `actions`. A label of several tokens lists those that were on offer."""
    names = {str(number) for number in range(1, actions + 1)}
    for number, line in lines:
        if not line.strip():
            continue
        try:
            tokens, tag = split_head(line)
            _refuse_touching(tokens, tag)
            labels = [parse_label(token) for token in tokens]
            listed = [label.action.lstrip("0") for label in labels]
            if len(listed) == 2 and listed[0] == listed[1] and labels[0].reward is None:
                raise tally.error(number, "this looks like Vowpal Wabbit's --eval format, which is not read")
            if not names.issuperset(listed) or len(set(listed)) < len(listed):
                shown = " ".join(tokens)[:60]
                raise BadEvent("bad action", f"{shown!r} must name actions from 1 to {actions}, each once")
            costed = [label for label in labels if label.reward is not None]
            if not costed:
                yield Event(number, id=tag, skip=UNLABELLED)
                continue
            played = next((label for label in costed if label.probability), costed[0])
            offered = listed if len(listed) > 1 else None
            yield Event(
                number, played.action.lstrip("0"), played.probability, played.reward, offered, tag, line
            )
        except BadEvent as bad:
            yield bad.event(number)


def read_adf(lines: Lines, naming: str) -> Iterator[Event]:
    """The labelled line is the action played, whatever its label's first field says."""
    for _, group in itertools.groupby(lines, key=lambda numbered: bool(numbered[1])):
        block = list(itertools.islice(group, MAX_CANDIDATES + 2))
        if any(line.strip() for _, line in block):
            try:
                yield _read_block(block, naming)
            except BadEvent as bad:
                yield bad.event(block[0][0])


def _read_block(block: list[tuple[int, str]], naming: str) -> Event:
    if len(block) > MAX_CANDIDATES + 1:
        raise BadEvent("bad block", f"over {MAX_CANDIDATES:,} candidates; an empty line must end each event")
    offered: list[str] = []
    event, event_id, played = Event(block[0][0], skip=UNLABELLED), None, 0
    for number, line in block:
        if line[0] == "|" and naming == POSITION:  # most lines, and nothing in them matters yet
            offered.append(str(len(offered)))
            continue
        try:
            if line.isspace():
                raise BadEvent("bad block", "Vowpal Wabbit reads a line of spaces as a candidate; empty it")
            tokens, tag = split_head(line)
            if tokens == ["shared"] or (tag == "shared" and not tokens):
                if number != block[0][0] or not tokens:
                    fault = "'shared' must be followed by a space, and follow an empty line"
                    raise BadEvent("bad block", fault)
                event_id = tag
                continue
            offered.append(str(len(offered)) if naming == POSITION else _name(line, tag, naming))
            _refuse_touching(tokens, tag)
            for label in map(parse_label, tokens):
                if label.reward is not None:
                    if event.skip is None:
                        raise BadEvent("bad block", "a second cost in one event; is an empty line missing?")
                    event, played = Event(number, None, label.probability, label.reward), len(offered) - 1
        except BadEvent as bad:
            raise BadEvent(bad.reason, bad.fault, number) from None
    if event.skip:
        return event._replace(id=event_id)
    offered, text = told_apart(offered), "\n".join([line for _, line in block])
    return Event(event.line, offered[played], event.probability, event.reward, offered, event_id, text)


def told_apart(names: list[str]) -> list[str]:
    """Candidates with one name have their own probabilities, so they become `name`, `name#2` and so on."""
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


def _refuse_touching(tokens: list[str], tag: str | None) -> None:
    if tag and not tokens and tag.count(":") == 2 and all(map(NUMBER.fullmatch, tag.split(":"))):
        raise BadEvent("bad label", f"{tag[:60]!r} touches the bar, which makes it a tag; add a space")


def _name(line: str, tag: str | None, naming: str) -> str:
    if naming == TAG and tag:
        return tag
    if found := re.search(rf"\s{re.escape(naming)}[=:]([^\s|]+)", line.partition("|")[2]):
        return found[1]
    raise BadEvent("unnamed candidate", f"this candidate has no {naming!r} to name it by")


def features(line: str) -> dict[str, Any]:
    """{namespace: {feature: value}}. The default namespace is "", and `name:text` is `name=text`."""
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
    """The shared features, with the candidates' under "_multi", as in DSJSON."""
    lines = text.split("\n")
    shared = features(lines.pop(0)) if split_head(lines[0])[0] == ["shared"] else {}
    return shared | {"_multi": [features(line) for line in lines]}
