"""The forms that a candidate policy takes. Each turns a batch of rows into its advice for them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.data.files.chunks import quote
from hedgerow.data.logs.actions import EMPTY, UNKNOWN, Actions
from hedgerow.data.logs.batch import Batch
from hedgerow.data.logs.cells import is_plain, read_numbers
from hedgerow.data.logs.layout import holds_fractions
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats, Picks


class Spread(NamedTuple):
    """Probabilities [rows, M] of M actions. A row of zeros abstains."""

    actions: Picks
    shares: Floats


class Played(NamedTuple):
    """The probability of the action played, and of no other. NaN abstains."""

    shares: Floats


class Even(NamedTuple):
    """Equal probabilities for a row's offered actions or, where it lists none, for these."""

    actions: Picks


Part = Picks | Spread | Played | Even  # Picks: an action a row


@dataclass(frozen=True)
class Policy:
    advise: Callable[[Batch], Part]
    columns: Sequence[str] = ()  # those that it reads
    length: int | None = None  # how many decisions it is for, if it is an array
    partial: bool = False  # whether it gives `Played`


def column(name: str, actions: Actions) -> Policy:
    return Policy(lambda batch: actions.codes(batch.cells[name]), [name])


def group(names: dict[str, str], actions: Actions) -> Policy:
    codes = known_codes(list(names), actions)

    def advise(batch: Batch) -> Part:
        return Spread(codes, np.array([_numbers(batch.cells[name], 0.0) for name in names.values()]).T)

    return Policy(advise, list(names.values()))


def played_column(name: str) -> Policy:
    return Policy(lambda batch: Played(_numbers(batch.cells[name], np.nan)), [name], partial=True)


def logged() -> Policy:
    return Policy(lambda batch: Played(batch.rows["probability"].to_numpy()), partial=True)


def uniform(actions: list[int]) -> Policy:
    even = Even(np.array(actions, np.int32))
    return Policy(lambda batch: even)


def always(action: int) -> Policy:
    return Policy(lambda batch: np.full(len(batch), action, np.int32))


def array(name: str, given: NDArray[Any], actions: Actions) -> Policy:
    """[T] actions, [T, K] probabilities, or obp's [T, K, slots]."""
    if given.ndim == 1:
        cells = pl.Series(given.tolist() if given.dtype == object else given, strict=False, nan_to_null=True)
        if not is_plain(cells) or holds_fractions(cells, actions.played):
            raise InputError(
                f"Policy {quote(name)} holds fractions or lists; give [T] actions or a [T, K] array."
            )
        if cells.dtype.is_signed_integer() and "-1" not in actions.names:
            cells = cells.replace(-1, None)
        return Policy(lambda batch: actions.codes(cells.gather(batch.rows["index"])), length=len(given))
    if given.ndim not in (2, 3) or given.dtype.kind not in "biuf":
        raise InputError(
            f"Policy {quote(name)} must be a name, a function, [T] actions or [T, K] probabilities."
        )
    codes = in_order(name, given.shape[1], actions)

    def advise(batch: Batch) -> Part:
        index, slot = batch.rows["index"].to_numpy(), batch.rows["slot"].to_numpy()
        if given.ndim == 3:
            if slot.min() < 0 or slot.max() >= given.shape[2]:
                raise InputError(f"Policy {quote(name)} has {given.shape[2]} slots; the log has others.")
            return Spread(codes, given[index, :, slot])
        unbroken = index[-1] - index[0] < len(index)
        return Spread(codes, given[index[0] : index[-1] + 1] if unbroken else given[index])

    return Policy(advise, length=len(given))


def function(name: str, call: Callable[[Any], Any], columns: Sequence[str], actions: Actions) -> Policy:
    """`call(context)` gives an action, {action: probability}, probabilities in order, or None."""

    def shares(answer: Any, offered: list[str] | None) -> dict[int, Any]:
        if isinstance(answer, Mapping):
            return {actions.code(str(action)): share for action, share in answer.items()}
        if not _is_list(answer):
            return {} if answer is None or (code := actions.code(str(answer))) == EMPTY else {code: 1.0}
        codes = in_order(name, len(answer), actions) if offered is None else list(map(actions.code, offered))
        if len(codes) != len(answer):
            raise InputError(f"Policy {quote(name)} gave {len(answer)} numbers for {len(codes)} candidates.")
        return dict(zip(codes, answer, strict=True))

    def advise(batch: Batch) -> Part:
        answers = [call(context) for context in batch.contexts()]
        if not any(isinstance(answer, Mapping) or _is_list(answer) for answer in answers):
            return actions.codes(pl.Series([None if a is None else str(a) for a in answers], dtype=pl.String))
        rows = list(map(shares, answers, batch.rows["offered"].to_list()))
        places = {
            code: place
            for place, code in enumerate({code for row in rows for code in row} - {EMPTY, UNKNOWN})
        }
        table = np.zeros((len(rows), max(len(places), 1)))
        for t, row in enumerate(rows):
            try:
                table[t, [places[code] for code in row]] = list(row.values())
            except (KeyError, TypeError, ValueError):
                table[t] = np.nan
        return Spread(np.array(list(places) or [0], np.int32), table)

    return Policy(advise, columns)


def known_codes(names: Sequence[str], actions: Actions) -> Picks:
    codes = np.array([actions.code(name) for name in names], np.int32)
    if codes.min() < 0:
        raise InputError(f"{quote(names[int(codes.argmin())])} is not among the actions.")
    if len(set(codes)) < len(codes):
        raise InputError(f"A policy's columns name one action twice: {', '.join(map(quote, names[:6]))}.")
    return codes


def in_order(name: str, width: int, actions: Actions) -> Picks:
    """The actions that an array's columns stand for: the declared ones, or else 0, 1, 2 and so on."""
    if actions.closed and width == len(actions):
        return np.arange(width, dtype=np.int32)
    numbered = list(map(str, range(width)))
    if actions.closed or not width or not set(numbered).issuperset(actions.played):
        raise InputError(
            f"Policy {quote(name)} gives {width} probabilities; list that many `actions`, in order."
        )
    return known_codes(numbered, actions)


def _numbers(cells: pl.Series, empty: float) -> Floats:
    values, bad = read_numbers(cells)
    return np.where(bad.to_numpy(), -np.inf, values.fill_null(empty).to_numpy())


def _is_list(answer: Any) -> bool:
    return isinstance(answer, list | tuple) or (isinstance(answer, np.ndarray) and answer.ndim > 0)
