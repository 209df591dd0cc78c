"""All the policies' advice for a log's rows, in the arrays that learners and estimators take."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.data.actions import UNKNOWN
from hedgerow.data.advice import Probabilities, write_probabilities
from hedgerow.data.logs.batch import Batch
from hedgerow.data.logs.log import Log
from hedgerow.data.logs.policies import CandidatePolicy, PolicyAdvice
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.validate import faulty_rows, restrict_batch
from hedgerow.phrases import quote

CELLS = 1 << 20  # One array of advice holds about this many cells.
MAX_ROW_CELLS = 20_000_000  # This limits policies times actions, where any policy gives probabilities.


def advised_batches(
    log: Log, policies: dict[str, CandidatePolicy], context: Sequence[str] = ()
) -> Iterator[tuple[Batch, NDArray[Any]]]:
    """Yield the usable rows with their advice: [B, N] actions, where -1 abstains, or [B, N, K] probabilities.

    K counts the actions known so far. The probability that a `partial` policy does not give to the action
    played goes to a further action of its own, which keeps every comparison with it conservative.
    """
    columns = dict.fromkeys([*context, *(name for policy in policies.values() for name in policy.columns)])
    partial = sum(policy.partial for policy in policies.values())
    for whole in log.batches(list(columns)):
        _check_lengths(policies, log.decisions, finished=False)
        for batch in (whole[part] for part in _slices(len(whole), len(policies) // 4 + 1)):
            offers = _Offers(log, batch) if batch.rows["offered"].count() else None
            given: dict[str, Any] = {name: policy.advise(batch) for name, policy in policies.items()}
            valid, width = _valid_rows(log, batch, given), len(log.actions) + partial
            soft = partial or any(isinstance(advice, Probabilities) for advice in given.values())
            row_cells = len(given) * width if soft else len(given) + width * bool(offers)
            if row_cells > MAX_ROW_CELLS:
                raise InputError(f"Policies times actions is {row_cells:,}; the limit is {MAX_ROW_CELLS:,}.")
            for rows in _slices(len(batch), row_cells):
                if soft:
                    advice = _stack_probabilities(list(given.values()), batch, rows, width)
                else:
                    advice = np.array([picks[rows] for picks in given.values()]).T.astype(np.int64, order="C")
                if not (keep := valid[rows]).all():
                    advice = advice[keep]
                if offers:
                    restrict_batch(advice, np.zeros(0, np.bool_), offers.mask(rows, width, partial)[keep])
                if len(advice):
                    yield batch[rows].filter(keep), advice
    _check_lengths(policies, log.decisions, finished=True)
    log.require_rows()


def _slices(rows: int, width: int) -> Iterator[slice]:
    step = max(CELLS // width, 1)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def _check_lengths(policies: dict[str, CandidatePolicy], decisions: int, *, finished: bool) -> None:
    for name, policy in policies.items():
        length = decisions if policy.length is None else policy.length
        if length < decisions or (finished and length > decisions):
            amount = f"{decisions:,}" if finished else "more"
            raise InputError(f"Policy {quote(name)} has {length:,} rows, but the log has {amount} decisions.")


def _valid_rows(log: Log, batch: Batch, given: dict[str, PolicyAdvice]) -> Flags:
    """Return the rows in which every policy's advice is valid, and report the others to the log."""
    valid, first, fault = np.ones(len(batch), np.bool_), len(batch), ""
    for name, advice in given.items():
        if isinstance(advice, Probabilities):
            if advice.checked:
                continue
            bad, rule = faulty_rows(advice.shares), "must give known actions probabilities that sum to 1"
        elif advice.dtype.kind == "f":
            bad, rule = (advice < 0) | (advice > 1), "must give a probability from 0 to 1"
        else:
            bad, rule = advice == UNKNOWN, "names an action that is not among those given"
        if bad.any():
            valid &= ~bad
            if (row := int(bad.argmax())) < first:
                first, fault = row, f"policy {quote(name)} {rule}"
    if fault:
        log.reject(batch.rows["line"][first], fault, Counter({"bad advice": int((~valid).sum())}))
    return valid


def _stack_probabilities(given: list[PolicyAdvice], batch: Batch, rows: slice, width: int) -> Floats:
    shares, spare = np.zeros((rows.stop - rows.start, len(given), width)), width
    for i, advice in enumerate(given):
        if isinstance(advice, Probabilities) or advice.dtype.kind != "f":
            write_probabilities(advice, rows, shares[:, i])
        else:
            spare -= 1
            played = batch.rows["code"][rows].to_numpy()
            shares[np.arange(len(shares)), i, played] = np.nan_to_num(advice[rows])
            shares[:, i, spare] = np.nan_to_num(1 - advice[rows])
    return shares


class _Offers:
    """The candidates that each row of a batch lists. A row that lists none offered every action."""

    def __init__(self, log: Log, batch: Batch) -> None:
        lists = batch.rows["offered"]
        self.counts = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
        self.starts = np.concatenate([[0], self.counts.cumsum()])
        self.codes = log.advice_encoder.encode(names := lists.drop_nulls().explode())
        if self.codes[at := int(self.codes.argmin())] < 0:
            line = batch.rows["line"][int(self.starts.searchsorted(at, "right")) - 1]
            raise log.error(line, f"the candidate {quote(names[at])} is not among the actions given")

    def mask(self, rows: slice, width: int, spare: int) -> Flags:
        """Return the eligible actions [rows, width]. The last `spare` ones are always eligible."""
        counts, codes = self.counts[rows], self.codes[self.starts[rows.start] : self.starts[rows.stop]]
        mask = (counts == 0)[:, None] | (np.arange(width) >= width - spare)
        mask[np.repeat(np.arange(len(counts)), counts), codes] = True
        return np.asarray(mask)
