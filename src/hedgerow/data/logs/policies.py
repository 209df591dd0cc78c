"""The forms that a candidate policy takes. Each turns a batch of rows into advice for them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.data.actions import ABSTAIN, UNKNOWN, ActionResolver
from hedgerow.data.advice import Probabilities, read_probabilities
from hedgerow.data.files.chunks import holds_scalars
from hedgerow.data.files.numbers import read_numbers
from hedgerow.data.layout import ColumnGroup, group_codes
from hedgerow.data.logs.batch import Batch
from hedgerow.data.logs.log import Log
from hedgerow.data.sample import holds_fractions
from hedgerow.errors import InputError
from hedgerow.kernels.validate import are_probabilities
from hedgerow.phrases import quote

PolicyAdvice = NDArray[Any] | Probabilities  # An array holds codes, unless the policy is partial.


@dataclass(frozen=True)
class CandidatePolicy:
    """A policy to evaluate on a log."""

    advise: Callable[[Batch], PolicyAdvice]
    columns: Sequence[str] = ()  # It reads these columns.
    length: int | None = None  # An array has advice for this many decisions.
    # A partial policy gives only its probability of the action played, with NaN to abstain.
    partial: bool = False


def column_policy(columns: str | ColumnGroup, log: Log) -> CandidatePolicy:
    """Return the policy for a column of actions, or for columns POLICY:ACTION of probabilities."""
    if isinstance(columns, str):
        return CandidatePolicy(lambda batch: log.advice_encoder.encode(batch.cells[columns]), [columns])
    codes = group_codes(columns, log.actions)

    def advise(batch: Batch) -> Probabilities:
        return Probabilities(codes, read_probabilities(map(batch.cells.get_column, columns)))

    return CandidatePolicy(advise, list(columns))


def played_policy(column: str) -> CandidatePolicy:
    """Return the policy for a column of its probabilities of the action played."""

    def advise(batch: Batch) -> PolicyAdvice:
        return read_numbers(batch.cells[column]).fill_nan(-1).to_numpy()  # -1 is refused; NaN would abstain

    return CandidatePolicy(advise, [column], partial=True)


def uniform_policy(log: Log) -> CandidatePolicy:
    """Return equal probabilities. Where each row lists its candidates, they are confined to those later."""
    fixed = None if log.format in ("vw-adf", "dsjson") else np.array(log.all_actions, np.int32)

    def advise(batch: Batch) -> Probabilities:
        codes = np.arange(len(log.actions), dtype=np.int32) if fixed is None else fixed
        return Probabilities(codes, np.broadcast_to(1 / len(codes), (len(batch), len(codes))), checked=True)

    return CandidatePolicy(advise)


def array_policy(name: str, given: NDArray[Any], log: Log) -> CandidatePolicy:
    """Return the policy for [T] actions, [T, K] probabilities, or obp's [T, K, slots]."""
    if given.ndim == 1:
        cells = pl.Series(given.tolist() if given.dtype == object else given, strict=False, nan_to_null=True)
        if not holds_scalars(cells) or holds_fractions(cells, log.actions):
            raise InputError(f"Policy {quote(name)} holds fractions or lists; give [T] actions or [T, K].")
        if cells.dtype.is_signed_integer() and log.actions.find("-1") < 0:
            cells = cells.replace(-1, None)
        return CandidatePolicy(
            lambda batch: log.advice_encoder.encode(cells.gather(batch.rows["index"])), length=len(given)
        )
    if given.ndim not in (2, 3) or given.dtype.kind not in "biuf":
        raise InputError(f"Policy {quote(name)} must be a name, a function, [T] actions or [T, K] numbers.")
    codes = _positional_codes(name, given.shape[1], log.actions)

    def advise(batch: Batch) -> Probabilities:
        index, slot = batch.rows["index"].to_numpy(), batch.rows["slot"].to_numpy()
        if given.ndim == 2:
            consecutive = index[-1] - index[0] < len(index)  # A slice needs no copy.
            return Probabilities(codes, given[index[0] : index[-1] + 1] if consecutive else given[index])
        if slot.min() < 0 or slot.max() >= given.shape[2]:
            raise InputError(f"Policy {quote(name)} has {given.shape[2]} slots; the log has others.")
        return Probabilities(codes, given[index, :, slot])

    return CandidatePolicy(advise, length=len(given))


def function_policy(name: str, call: Callable[[Any], Any], log: Log) -> CandidatePolicy:
    """Return the policy for a function that gives an action, {action: probability}, a list, or None."""
    actions = log.actions

    def by_code(answer: Any, offered: list[str] | None) -> list[tuple[int, Any]]:
        if isinstance(answer, Mapping):
            return [(actions.resolve(str(action)), share) for action, share in answer.items()]
        if not _is_list(answer):
            code = ABSTAIN if answer is None else actions.resolve_advice(str(answer))
            return [] if code == ABSTAIN else [(code, 1.0)]
        codes = list(map(actions.resolve, offered or ())) or _positional_codes(name, len(answer), actions)
        if len(codes) != len(answer):
            raise InputError(f"Policy {quote(name)} gave {len(answer)} numbers for {len(codes)} candidates.")
        return list(zip(codes, answer, strict=True))

    def advise(batch: Batch) -> PolicyAdvice:
        answers = [call(context) for context in batch.contexts()]
        if not any(isinstance(answer, Mapping) or _is_list(answer) for answer in answers):
            names = [None if answer is None else str(answer) for answer in answers]
            return log.advice_encoder.encode(pl.Series(names, dtype=pl.String))
        rows = list(map(dict, map(by_code, answers, batch.rows["offered"].to_list())))
        codes = sorted({code for row in rows for code in row} - {UNKNOWN}) or [0]
        columns, shares = {code: i for i, code in enumerate(codes)}, np.zeros((len(rows), len(codes)))
        for t, row in enumerate(rows):
            try:
                shares[t, [columns[code] for code in row]] = list(row.values())
            except (KeyError, TypeError, ValueError):
                shares[t] = np.nan
        # Each answer is judged by its own length, since the matrix's width depends on the batch.
        shares[~are_probabilities(shares.sum(axis=1), 0, np.array(list(map(len, rows))))] = np.nan
        return Probabilities(codes, shares)

    return CandidatePolicy(advise, log.columns)


def _positional_codes(name: str, width: int, actions: ActionResolver) -> list[int]:
    """Return the actions that an array's columns stand for: the declared ones, or else 0, 1, 2 and so on."""
    if actions.closed and width == len(actions):
        return list(range(width))
    numbered = list(map(str, range(width)))
    if actions.closed or not width or not set(numbered).issuperset(actions.observed):
        raise InputError(f"Policy {quote(name)} gives {width} probabilities; list that many `actions`.")
    return list(map(actions.resolve, numbered))


def _is_list(answer: Any) -> bool:
    return isinstance(answer, list | tuple) or (isinstance(answer, np.ndarray) and answer.ndim > 0)
