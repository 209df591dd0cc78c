"""A replay table's outcomes: a column of labels, or a column of losses or rewards for each action."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow.data.files.chunks import Chunk, quote
from hedgerow.data.names import MISSING, action_key
from hedgerow.data.replay.layout import Layout
from hedgerow.data.replay.spellings import EMPTY, Codes, Spellings, check_size
from hedgerow.errors import InputError

ROUNDING = 1e-6  # how far outside the bounds, as a share of their width, single precision can put a number


@dataclass(frozen=True)
class Scale:
    """How a file's own numbers map to losses in [0, 1]."""

    kind: str = "loss"  # or "reward", or "label"
    low: float = 0.0
    high: float = 1.0

    @staticmethod
    def of(layout: Layout, bounds: tuple[float, float] | None) -> "Scale":
        if bounds is None:
            return Scale(layout.kind)
        if layout.label:
            raise InputError("Bounds apply to loss: and reward: columns; a label is just right or wrong.")
        try:
            low, high = map(float, bounds)
        except (TypeError, ValueError):
            low = high = math.nan
        if not 0 < high - low < math.inf:
            raise InputError(f"Bounds must be two finite numbers, the lower first, not {bounds!r}.")
        return Scale(layout.kind, low, high)

    def to_losses(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return (self.high - values if self.kind == "reward" else values - self.low) / (self.high - self.low)

    def from_loss(self, loss: float) -> float:
        """A mean loss in the file's own terms; for labels, the share of right answers."""
        width = self.high - self.low
        return self.low + loss * width if self.kind == "loss" else self.high - loss * width


def read_losses(chunks: Iterable[Chunk], columns: Sequence[str], scale: Scale) -> NDArray[np.float64]:
    problem = f"is outside the bounds {scale.low:g} to {scale.high:g}; declare wider ones with --bounds"
    gathered = bytearray()  # it grows in place, where joining a list of arrays would hold everything twice
    for chunk in chunks:
        losses = np.empty((len(chunk), len(columns)))
        check_size(len(gathered) + losses.nbytes, "outcomes")
        for action, column in enumerate(columns):
            losses[:, action] = values = scale.to_losses(chunk.numbers(column))
            chunk.require((values >= -ROUNDING) & (values <= 1 + ROUNDING), column, problem)
        gathered += losses.clip(0, 1).data
    return np.frombuffer(gathered).reshape(-1, len(columns))


def is_gap(key: str) -> bool:
    """A marker of a missing value, or a spreadsheet's error such as #DIV/0!."""
    return key in MISSING or (key.startswith("#") and key.endswith(("!", "?")))


def read_labels(chunks: Iterable[Chunk], column: str, spellings: Spellings, exact: bool) -> Codes:
    """The code of each row's label."""
    parts = []
    for chunk in chunks:
        seen = len(spellings.texts)
        codes = spellings.encode(chunk, [column])[:, 0]
        keys = {code: action_key(text) for code, text in enumerate(spellings.texts[seen:], seen)}
        missing = [code for code, key in keys.items() if not key or (is_gap(key) and not exact)]
        if (faults := np.isin(codes, [EMPTY, *missing])).any():
            row = int(faults.argmax())
            cell = chunk.frame[column][row]
            hint = f" (if {quote(cell)} is an action, pass --exact-names)" if keys.get(codes[row]) else ""
            raise chunk.error(row, column, f"the label is missing{hint}")
        parts.append(codes)
    labels = np.concatenate(parts)
    last = action_key(spellings.texts[labels[-1]])
    if last in ("total", "totals", "grand total") and (labels == labels[-1]).sum() == 1 and not exact:
        raise chunk.error(len(chunk) - 1, column, "this looks like a row of totals; delete it")
    return labels
