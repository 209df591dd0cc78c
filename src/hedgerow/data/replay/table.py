"""From a file or a frame to the compact arrays of a replay table.

The file is streamed two or three times (outcomes, named advice, probabilities), so that each array is
allocated once at its final size and nothing else grows with the number of rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow import checks
from hedgerow.data.actions import ActionResolver
from hedgerow.data.advice import ActionEncoder
from hedgerow.data.files.chunks import Chunk, holds_scalars
from hedgerow.data.files.numbers import checked_bounds
from hedgerow.data.files.table_file import TableFile, TableSource
from hedgerow.data.names import action_key
from hedgerow.data.replay import columns
from hedgerow.data.replay.advice import code_type, read_advice
from hedgerow.data.replay.outcomes import Scale, declare_actions, read_labels, read_losses
from hedgerow.data.sample import ColumnSample
from hedgerow.errors import InputError
from hedgerow.phrases import list_names, quote


@dataclass(frozen=True)
class ReplayTable:
    """Exactly one of `labels` and `losses` is set; `experts` and `advice` are both set, or neither."""

    name: str
    rounds: int
    actions: list[str]
    labels: NDArray[Any] | None  # [T] These are the right actions.
    losses: NDArray[np.float64] | None  # [T, K] They lie in [0, 1].
    scale: Scale  # It relates the losses to the file's own numbers.
    experts: list[str] | None
    advice: NDArray[Any] | None  # [T, N], where -1 abstains; or [T, N, K], where a row of zeros does
    left_out: dict[str, str]  # It says why each of these columns is not an expert.
    cautions: list[str]  # These describe every judgement that was made in reading.


@dataclass(frozen=True)
class AdviceTable:
    """A replay table without its outcomes."""

    name: str
    experts: list[str]
    actions: list[str]
    advice: NDArray[Any]
    cautions: list[str]


def read_replay_table(source: TableSource, *ordered: Any, **named: Any) -> ReplayTable:
    """Read and check a table of outcomes and advice. The other arguments are those of `TableOptions`."""
    options = columns.TableOptions(*ordered, **named)
    expect = [options.label] if options.label else ["label", "loss:", "reward:"]
    file = TableFile(source, expect=expect, sheet=options.sheet)
    outcomes = columns.find_outcomes(file, options)
    kind = columns.choose_outcome(file, outcomes, options)
    scale = Scale(kind, *checked_bounds(options.bounds))
    reader = _TableReader(file, outcomes[kind], options)
    actions, labels, losses = reader.actions, None, None
    if kind == "label":
        names, labels = read_labels(reader.first_pass(), outcomes[kind][0], options.exact_names)
        # The commonest spelling is the one shown.
        for code in np.argsort(-np.bincount(labels), kind="stable"):
            actions.resolve_observed(names[code])
    else:
        declare_actions(outcomes[kind], actions)
        losses = read_losses(reader.first_pass(), outcomes[kind], scale)

    experts, left_out = columns.find_experts(reader.sample, actions, options.experts is not None)
    if labels is not None and left_out and not experts:
        raise InputError(f"{file.name} has no experts: no column names {list_names(actions.names, 'or')}.")
    advice, final = read_advice(reader.chunks, reader.rounds, experts, actions)
    if experts and not (advice.any() if advice.ndim == 3 else advice.max() >= 0):
        raise InputError(f"In {file.name}, no expert ever gives advice.")
    cautions = list(_left_out_cautions(left_out))
    if labels is not None:
        recode = [final.find(actions.names[actions.observed[name]]) for name in names]
        labels = np.array(recode, code_type(final))[labels]
        cautions += _label_cautions(actions)
    return ReplayTable(
        name=file.name,
        rounds=reader.rounds,
        actions=final.names,
        labels=labels,
        losses=losses,
        scale=scale,
        experts=list(experts) or None,
        advice=advice if experts else None,
        left_out=left_out,
        cautions=cautions,
    )


def read_advice_table(source: TableSource, *ordered: Any, **named: Any) -> AdviceTable:
    """Read only the advice. Outcome columns help to name the actions, but may be absent or empty."""
    options = columns.TableOptions(*ordered, **named)
    file = TableFile(source, expect=[options.label] if options.label else [], sheet=options.sheet)
    outcomes = columns.find_outcomes(file, options)
    labels, scores = outcomes.get("label", []), outcomes.get("loss", []) + outcomes.get("reward", [])
    reader = _TableReader(file, labels + scores, options)
    actions, chosen = reader.actions, options.experts is not None
    for action in filter(None, (column.partition(":")[2] for column in scores)):
        actions.declare(action)
    encoder = ActionEncoder(actions.resolve_observed)
    for chunk in reader.first_pass():
        for cells in filter(holds_scalars, map(chunk.frame.get_column, labels)):
            encoder.encode(cells)
    actions.observed.clear()  # Only the actions that are advised count.
    columns.infer_actions(reader.sample, actions, chosen)
    experts, left_out = columns.find_experts(reader.sample, actions, chosen)
    if not experts or not actions.names:
        raise InputError(f"{file.name} has no columns of advice; name them with --experts.")
    advice, final = read_advice(reader.chunks, reader.rounds, experts, actions)
    cautions = list(_left_out_cautions(left_out))
    if not outcomes and "none" in map(action_key, actions.abstentions):
        cautions.append("'none' was read as an abstention; if it is an action, pass --exact-names.")
    return AdviceTable(file.name, list(experts), final.names, advice, cautions)


class _TableReader:
    """The passes over one table. The first counts its rows and samples the columns that may be experts."""

    def __init__(self, file: TableFile, outcomes: list[str], options: columns.TableOptions) -> None:
        self.file, self.outcomes, self.progress = file, outcomes, options.progress
        self.limit = None if options.rows is None else checks.whole("rows", options.rows)
        self.sample = ColumnSample(columns.find_candidates(file, outcomes, options))
        self.actions = ActionResolver(matching="exact" if options.exact_names else "loose")
        self.rounds = 0  # It stays 0 until the first pass ends.

    def first_pass(self) -> Iterator[Chunk]:
        for chunk in self.chunks([*self.outcomes, *self.sample.columns]):
            self.sample.add(chunk.frame)
            yield chunk

    def chunks(self, wanted: list[str]) -> Iterator[Chunk]:
        done = 0
        for chunk in self.file.chunks(wanted or None, rows=self.rounds or self.limit):
            yield chunk
            done += len(chunk)
            if self.progress:
                self.progress(done, self.rounds or None)
        if self.rounds not in (0, done):
            raise InputError(f"{self.file.name} changed while it was being read.")
        self.rounds = done


def _left_out_cautions(left_out: dict[str, str]) -> Iterator[str]:
    if reasons := [f"{quote(column)} ({why})" for column, why in left_out.items()]:
        more = f", and {len(reasons) - 5:,} more" if len(reasons) > 5 else ""
        yield f"Not read as experts: {', '.join(reasons[:5])}{more}. Choose with --experts or --ignore."


def _label_cautions(actions: ActionResolver) -> Iterator[str]:
    """Yield the signs of typing slips, such as an action that only the labels or only the experts name."""
    labels = set(actions.observed.values())
    if merged := actions.merged_spellings():
        yield f"Labels such as {merged} were read as one action; --exact-names keeps them apart."
    if wrong := [actions.names[code] for code in sorted(actions.advised - labels)]:
        yield f"No label is ever {list_names(wrong, 'or')}, so that advice always counts as wrong."
    if actions.advised and (missed := [actions.names[code] for code in sorted(labels - actions.advised)]):
        yield f"No expert ever advises {list_names(missed, 'or')}, so all are wrong where that is the label."
