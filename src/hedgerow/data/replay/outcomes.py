"""A replay table's outcomes: a column of labels, or a column of losses or rewards for each action."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hedgerow.data.actions import ABSTAIN, ActionResolver
from hedgerow.data.advice import ActionEncoder
from hedgerow.data.files.chunks import Chunk
from hedgerow.data.names import MISSING, action_key
from hedgerow.data.replay.advice import check_size, encode_columns
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats, Picks
from hedgerow.phrases import quote

ROUNDING = 1e-6  # Single precision can put a number this far outside the bounds, as a share of their width.


@dataclass(frozen=True)
class Scale:
    """How a file's own numbers map to losses in [0, 1]."""

    kind: str  # "loss", "reward" or "label"
    low: float
    high: float

    def to_losses(self, values: Floats) -> Floats:
        """Return the file's numbers as losses."""
        return (self.high - values if self.kind == "reward" else values - self.low) / (self.high - self.low)

    def from_loss(self, loss: float) -> float:
        """Return a mean loss in the file's own units. For labels, that is the share of right answers."""
        width = self.high - self.low
        return self.low + loss * width if self.kind == "loss" else self.high - loss * width


def declare_actions(columns: list[str], actions: ActionResolver) -> None:
    """Make the columns loss:ACTION or reward:ACTION the only actions, in their order."""
    for position, column in enumerate(columns):
        if not (action := column.partition(":")[2].strip()):
            raise InputError(f"Column {quote(column)} needs an action's name after the colon.")
        if (code := actions.declare(action)) != position:
            raise InputError(f"Columns {quote(columns[code])} and {quote(column)} are for the same action.")
    actions.closed = True


def read_losses(chunks: Iterable[Chunk], columns: Sequence[str], scale: Scale) -> Floats:
    """Return the losses [T, K], and refuse any outcome outside the bounds."""
    problem = f"is outside the bounds {scale.low:g} to {scale.high:g}; declare wider ones with --bounds"
    gathered = bytearray()  # It grows in place, whereas joining a list of arrays would hold everything twice.
    for chunk in chunks:
        losses = np.empty((len(chunk), len(columns)))
        check_size(len(gathered) + losses.nbytes, "outcomes")
        for action, column in enumerate(columns):
            losses[:, action] = values = scale.to_losses(chunk.numbers(column))
            chunk.require((values >= -ROUNDING) & (values <= 1 + ROUNDING), column, problem)
        gathered += losses.clip(0, 1).data
    return np.frombuffer(gathered).reshape(-1, len(columns))


def read_labels(chunks: Iterable[Chunk], column: str, exact: bool) -> tuple[list[str], Picks]:
    """Return the labels' different names, and each row's place among them. No spellings are merged yet."""
    labels, parts = ActionResolver(matching="exact"), []
    encoder = ActionEncoder(lambda cell: ABSTAIN if _is_missing(cell, exact) else labels.declare(cell))
    for chunk in chunks:
        parts.append(codes := encode_columns(chunk, [column], encoder, labels)[:, 0])
        if codes.min() == ABSTAIN:
            cell = chunk.frame[column][row := int(codes.argmin())]
            hint = f" (if {quote(cell)} is an action, pass --exact-names)" if str(cell or "").strip() else ""
            raise chunk.error(row, column, f"the label is missing{hint}")
    codes = np.concatenate(parts)
    is_total = action_key(labels.names[codes[-1]]) in ("total", "totals", "grand total")
    if is_total and (codes == codes[-1]).sum() == 1 and not exact:
        raise chunk.error(len(chunk) - 1, column, "this looks like a row of totals; delete it")
    return labels.names, codes


def _is_missing(cell: str, exact: bool) -> bool:
    """Return whether a label is blank or, unless `exact`, a marker such as NA or an error such as #REF!."""
    key = action_key(cell)
    return not key or (not exact and (key in MISSING or (key.startswith("#") and key.endswith(("!", "?")))))
