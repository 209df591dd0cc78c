"""All the policies' advice for a log's rows, in the arrays that learners and estimators take."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.data.files.chunks import quote
from hedgerow.data.logs.actions import UNKNOWN
from hedgerow.data.logs.batch import Batch
from hedgerow.data.logs.log import Log
from hedgerow.data.logs.policies import Even, Part, Played, Policy, Spread
from hedgerow.errors import InputError
from hedgerow.kernels.advice import ASLEEP
from hedgerow.kernels.arrays import Flags, Floats, Picks
from hedgerow.kernels.validate import faulty_rows

CELLS = 1 << 20  # in one array of advice
WIDEST = 20_000_000  # policies times actions, where any policy gives probabilities


def advised(
    log: Log, policies: dict[str, Policy], context: Sequence[str] = ()
) -> Iterator[tuple[Batch, NDArray[Any]]]:
    """Runs of usable rows with their advice: [B, N] actions, where -1 abstains, or [B, N, K] probabilities.

    K counts the actions known so far. A `partial` policy's unknown probabilities go to a further action of
    its own, which keeps every comparison with it on the safe side.
    """
    columns = list(
        dict.fromkeys([*context, *(name for policy in policies.values() for name in policy.columns)])
    )
    for whole in log.batches(columns):
        _check_lengths(policies, log.tally.decisions, finished=False)
        for batch in (whole[part] for part in _slices(len(whole), len(policies) // 4 + 1)):
            parts = {name: policy.advise(batch) for name, policy in policies.items()}
            good = _screen(log, batch, parts)
            offers = _Offers(batch, log)
            soft = any(isinstance(part, tuple) for part in parts.values())
            width = len(log.actions) + sum(policy.partial for policy in policies.values())
            if soft and len(parts) * width > WIDEST:
                raise InputError(
                    f"{len(parts):,} policies times {width:,} actions is over the limit of {WIDEST:,}."
                )
            for rows in _slices(
                len(batch), len(parts) * width if soft else len(parts) + width * offers.listed
            ):
                offered = offers.mask(rows, len(log.actions))
                if soft:
                    advice = _shares(list(parts.values()), rows, batch, width, offered)
                else:
                    advice = _picks(list(parts.values()), rows, offered)
                if (keep := good[rows]).any():
                    yield batch[rows].filter(keep), advice if keep.all() else advice[keep]
    _check_lengths(policies, log.tally.decisions, finished=True)


def _slices(rows: int, width: int) -> Iterator[slice]:
    step = max(CELLS // width, 1)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def _check_lengths(policies: dict[str, Policy], decisions: int, *, finished: bool) -> None:
    for name, policy in policies.items():
        if policy.length is not None and (
            policy.length < decisions or (finished and policy.length > decisions)
        ):
            amount = f"{decisions:,}" if finished else "more"
            raise InputError(
                f"Policy {quote(name)} has {policy.length:,} rows, but the log has {amount} decisions."
            )


def _screen(log: Log, batch: Batch, parts: dict[str, Part]) -> Flags:
    """The rows in which every policy's advice makes sense."""
    good, first, fault = np.ones(len(batch), np.bool_), len(batch), ""
    for name, part in parts.items():
        if isinstance(part, Even):
            continue
        if isinstance(part, Spread):
            fine = ~faulty_rows(part.shares)
            rule = "must give known actions probabilities that sum to 1"
        elif isinstance(part, Played):
            fine, rule = ~((part.shares < 0) | (part.shares > 1)), "must give a probability from 0 to 1"
        else:
            fine, rule = part != UNKNOWN, "names an action that is not among those given"
        if not fine.all():
            good &= fine
            if (row := int(fine.argmin())) < first:
                first, fault = row, f"policy {quote(name)} {rule}"
    if fault:
        log.tally.reject(batch.rows["line"][first], fault, Counter({"bad advice": int((~good).sum())}))
    return good


class _Offers:
    """The actions that were on offer in each row."""

    def __init__(self, batch: Batch, log: Log) -> None:
        lists = batch.rows["offered"]
        self.listed = lists.count() > 0
        if self.listed:
            self.counts = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
            self.starts = np.concatenate([[0], self.counts.cumsum()])
            names = lists.drop_nulls().explode()
            self.codes = log.actions.codes(names)
            if self.codes.min() < 0:
                place = int(self.codes.argmin())
                line = batch.rows["line"][int(self.starts.searchsorted(place, "right")) - 1]
                raise log.tally.error(
                    line, f"the candidate {quote(names[place])} is not among the actions given"
                )

    def mask(self, rows: slice, actions: int) -> Flags | None:
        if not self.listed:
            return None
        counts = self.counts[rows]
        mask = np.zeros((len(counts), actions), np.bool_)
        mask[counts == 0] = True
        codes = self.codes[self.starts[rows.start] : self.starts[rows.stop]]
        mask[np.repeat(np.arange(len(counts)), counts), codes] = True
        return mask


def _picks(parts: list[Any], rows: slice, offered: Flags | None) -> NDArray[Any]:
    picks = np.array([part[rows] for part in parts]).T.astype(np.int64, order="C")
    if offered is not None:
        picks[~np.take_along_axis(offered, picks.clip(0), axis=1)] = ASLEEP
    return picks


def _shares(parts: list[Part], rows: slice, batch: Batch, width: int, offered: Flags | None) -> Floats:
    each = np.arange(rows.stop - rows.start)
    shares, spare = np.zeros((len(each), len(parts), width)), width
    for i, part in enumerate(parts):
        own = shares[:, i]
        if isinstance(part, Played):
            given, spare = part.shares[rows], spare - 1
            own[each, batch.rows["code"][rows].to_numpy()] = np.nan_to_num(given)
            own[:, spare] = np.nan_to_num(1 - given)
            continue
        if isinstance(part, Even):
            own[:, _columns(part.actions) if offered is None else slice(offered.shape[1])] = 1 / (
                len(part.actions) or 1
            )
        elif isinstance(part, Spread):
            own[:, _columns(part.actions)] = part.shares[rows]
        else:
            own[each, part[rows].clip(0)] = part[rows] >= 0
        if offered is not None:
            own[:, : offered.shape[1]] *= offered
            with np.errstate(invalid="ignore"):  # in rows of bad advice, which are left out
                np.divide(own, sums := own.sum(axis=1, keepdims=True), out=own, where=sums > 0)
    return shares


def _columns(actions: Picks) -> Picks | slice:
    """A slice where one will do, since it is several times faster to assign to."""
    return slice(len(actions)) if np.array_equal(actions, np.arange(len(actions))) else actions
