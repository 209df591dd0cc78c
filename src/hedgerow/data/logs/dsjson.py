"""DSJSON, the joined log of Vowpal Wabbit's decision service and Azure Personalizer, with an object on each line."""

import json
import math
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from hedgerow.data.logs.lines import BadRowError, Lines, LogRow
from hedgerow.data.logs.vowpal import POSITION, TAG, UNLABELLED, unique_names
from hedgerow.errors import InputError


class _Candidate(Struct, gc=False):
    tag: str | int | None = field(name="_tag", default=None)


class _DsjsonContext(Struct, gc=False):
    candidates: list[_Candidate] = field(name="_multi", default=[])
    slots: list[Any] | None = field(name="_slots", default=None)


class _DsjsonLine(Struct, gc=False):
    cost: float | None = field(name="_label_cost", default=None)
    # It differs from `cost` in Personalizer's apprentice mode.
    real_cost: float | None = field(name="_original_label_cost", default=None)
    probability: float | None = field(name="_label_probability", default=None)
    played: int | None = field(name="_labelIndex", default=None)  # It counts from 0.
    ranking: list[int] = field(name="a", default=[])  # It counts from 1, and starts with the action played.
    probabilities: list[float] = field(name="p", default=[])  # They follow the order of `ranking`.
    context: _DsjsonContext | None = field(name="c", default=None)
    skip: bool = field(name="_skipLearn", default=False)
    pdrop: float = 0.0
    id: str | int | None = field(name="EventId", default=None)
    orphan: Any = field(name="RewardValue", default=None)
    outcomes: Any = field(name="_outcomes", default=None)


_decoder = msgspec.json.Decoder(_DsjsonLine, strict=False)


def read_dsjson(lines: Lines, naming: str | None, place: str) -> Iterator[LogRow]:
    """Yield a row for each line. Candidates are named by `_tag`, or else by their position from 0."""
    for number, line in lines:
        if not (line := line.strip()):
            continue
        try:
            record = _decode(line)
            if record.outcomes is not None or (record.context and record.context.slots):
                raise InputError(f"{place} {number}: the multi-slot format (--ccb, --slates) is not read.")
            yield _row(record, number, line, naming)
        except BadRowError as bad:
            yield bad.row(number)._replace(is_decision=line[0] == "{")


def _decode(line: str) -> _DsjsonLine:
    try:
        if "NaN" in line:  # NaN is not JSON, but the service writes it, and it is harmless in a feature.
            return _decoder.decode(msgspec.json.encode(json.loads(line, parse_constant=str)))
        return _decoder.decode(line)
    except msgspec.ValidationError as error:
        raise BadRowError("bad field", f"this is not a DSJSON decision: {error}") from None
    except (ValueError, RecursionError):
        raise BadRowError("not JSON", "this is not a complete JSON object") from None


def _row(record: _DsjsonLine, number: int, line: str, naming: str | None) -> LogRow:
    if record.orphan is not None and not record.ranking:
        return LogRow(number, skip="reward without a decision", is_decision=False)
    if record.skip:
        return LogRow(number, skip="never activated")
    if not record.ranking or not record.context or not record.context.candidates:
        raise BadRowError("no candidates", "a DSJSON decision needs its actions in 'a' and in 'c._multi'")
    if record.cost is None and record.probability is None:
        return LogRow(number, skip=UNLABELLED)
    offered = _names(record.context.candidates, naming)
    if record.played is None or not 0 <= record.played < len(offered):
        raise BadRowError("bad action", f"_labelIndex is {record.played}, not from 0 to {len(offered) - 1}")
    if not 0 <= record.pdrop < 1:
        raise BadRowError("bad pdrop", f"pdrop is {record.pdrop}, but must be at least 0 and below 1")
    probability, kept = record.probability, 1 - record.pdrop
    if probability and record.pdrop and record.probabilities:
        first = record.probabilities[0]
        # Some writers fold pdrop into the label's probability as well. It must count once.
        if math.isclose(probability, first * kept, rel_tol=1e-4):
            probability = first
    cost = record.cost if record.real_cost is None else record.real_cost
    reward = None if cost is None else 0.0 - cost
    event_id = None if record.id is None else str(record.id)
    return LogRow(number, offered[record.played], probability, reward, offered, event_id, line, kept)


def _names(candidates: list[_Candidate], naming: str | None) -> list[str]:
    tags = [str(candidate.tag) for candidate in candidates if candidate.tag is not None]
    if naming == POSITION or not (tags or naming == TAG):
        return list(map(str, range(len(candidates))))
    if len(tags) < len(candidates) or not all(tags) or "\n" in "".join(tags):
        raise BadRowError("unnamed candidate", "a candidate lacks a one-line _tag; name actions by position")
    return unique_names(tags)


def context(line: str) -> Any:
    """Return the decision's `c` object."""
    return json.loads(line)["c"]
