"""From a file or a frame to the compact arrays of a replay table.

The file is streamed two or three times (outcomes, named advice, probabilities), so that each array is
allocated once at its final size and nothing else grows with the number of rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow.data.files.chunks import Chunk
from hedgerow.data.files.table_file import TableFile, TableSource
from hedgerow.data.replay.actions import Actions, settle_actions
from hedgerow.data.replay.advice import read_picks, read_probabilities
from hedgerow.data.replay.experts import Samples, find_experts
from hedgerow.data.replay.layout import find_layout
from hedgerow.data.replay.outcomes import Scale, read_labels, read_losses
from hedgerow.data.replay.spellings import Codes, Spellings, check_size
from hedgerow.errors import InputError


@dataclass(frozen=True)
class ReplayTable:
    """Exactly one of `labels` and `losses` is set; `experts` and `advice` are both set, or neither."""

    name: str
    actions: list[str]
    labels: Codes | None  # [T] the right action
    losses: NDArray[np.float64] | None  # [T, K] in [0, 1]
    scale: Scale  # how the losses relate to the file's own numbers
    experts: list[str] | None
    advice: Codes | NDArray[np.float64] | None  # [T, N], -1 abstains; or [T, N, K], a zero row abstains
    left_out: dict[str, str]  # the columns that were judged not to be experts, and why
    cautions: list[str]  # every judgement made in reading, in words

    @property
    def rounds(self) -> int:
        return max(len(outcomes) for outcomes in (self.labels, self.losses) if outcomes is not None)


def read_replay_table(
    source: TableSource,
    *,
    label: str | None = None,
    experts: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    bounds: tuple[float, float] | None = None,
    rows: int | None = None,
    sheet: str | None = None,
    exact_names: bool = False,
    progress: Callable[[float, float | None], None] | None = None,
) -> ReplayTable:
    """Read and check a table. `hedgerow.replay` describes the arguments."""
    if rows is not None and (not isinstance(rows, int | np.integer) or rows < 1):
        raise InputError(f"rows must be a whole number, at least 1, not {rows!r}.")
    file = TableFile(source, expect=[label] if label else ["label", "loss:", "reward:"], sheet=sheet)
    layout = find_layout(file, label, experts, ignore)
    scale = Scale.of(layout, bounds)
    spellings, samples = Spellings(), Samples(layout.candidates)

    def chunks(columns: Sequence[str], total: int | None = None) -> Iterator[Chunk]:
        done = 0
        for chunk in file.chunks(columns, rows=total or rows):
            yield chunk
            done += len(chunk)
            if progress:
                progress(done, total)
        if total not in (None, done):
            raise InputError(f"{file.name} changed while it was being read.")

    labels = losses = None
    first_pass = samples.taken_from(chunks([*layout.outcomes, *layout.candidates]))
    if layout.label:
        labels = read_labels(first_pass, layout.label, spellings, exact_names)
        rounds = len(labels)
    else:
        spellings.add(layout.actions)
        losses = read_losses(first_pass, layout.outcomes, scale)
        rounds = len(losses)
    known = Actions(spellings.texts, exact_names)
    found = find_experts(layout, samples, known, file.name)

    check_size(rounds * len(found.named) * 2, "advice")
    picks = np.empty((rounds, 0), np.int16)
    if found.named:
        allowed = None if layout.label else known
        picks = read_picks(chunks(found.named, rounds), rounds, found.named, spellings, allowed)
    actions, cautions = settle_actions(known, spellings, found.group_actions, labels, picks)
    recode = actions.codes(spellings.texts)
    picks = recode_in_place(picks, recode)
    advice: Codes | NDArray[np.float64] = picks
    if found.groups:
        advice = read_probabilities(chunks(found.group_columns, rounds), found, actions, picks)
    if found.names and not (advice.any() if found.groups else advice.max() >= 0):
        raise InputError(f"In {file.name}, no expert ever gives advice.")

    return ReplayTable(
        name=file.name,
        actions=actions.names,
        labels=None if labels is None else recode[labels],
        losses=losses,
        scale=scale,
        experts=found.names or None,
        advice=advice if found.names else None,
        left_out=found.left_out,
        cautions=found.cautions() + cautions,
    )


def recode_in_place(picks: Codes, recode: Codes) -> Codes:
    """`recode[picks]`, without NumPy's copy of all the indices as 64-bit integers."""
    result = picks if picks.dtype == recode.dtype else np.empty(picks.shape, recode.dtype)
    step = max(2**20 // max(picks.shape[1], 1), 1)
    for start in range(0, len(picks), step):
        result[start : start + step] = recode[picks[start : start + step]]
    return result
