"""The settings that bear on a verdict, wherever they are given."""

from collections.abc import Sequence

from hedgerow import checks
from hedgerow.errors import InputError
from hedgerow.kernels.evidence.layout import (
    CLEARED,
    CLEARED_TIME,
    LIFT_SQUARES,
    LIFTS,
    SHORTFALL_SQUARES,
    SHORTFALLS,
)
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.phrases import list_names
from hedgerow.verdict.accumulate import AUTOMATIC, expert_sums
from hedgerow.verdict.result import Amount

MAX_EXPLORE = 0.95


def checked_confidence(confidence: object) -> float:
    return checks.number("confidence", confidence, 0.5, 0.999999)


def checked_tolerance(tolerance: object) -> Amount:
    return _auto_or_number("tolerance", tolerance)


def checked_explore(share: object) -> Amount:
    return _auto_or_number("explore", share, MAX_EXPLORE)


def incumbent_position(incumbent: str | None, experts: Sequence[str]) -> int | None:
    if incumbent is not None and incumbent not in experts:
        raise InputError(f"The incumbent {incumbent!r} is not {list_names(experts, 'or')}.")
    return None if incumbent is None else experts.index(incumbent)


def aim(evidence: Evidence, tolerance: Amount, confidence: float, span: float) -> None:
    """Tell the trial what a verdict must show. `span` is the width of the rewards' range."""
    totals, new = (
        evidence.totals[0],
        (AUTOMATIC if tolerance == "auto" else tolerance / abs(span), 1 - confidence),
    )
    if new != (totals["tolerance"], totals["risk"]):
        totals["tolerance"], totals["risk"] = new
        # The trials soon mark again the rivals that are still ruled out.
        evidence.trials.pairs[:, [CLEARED, CLEARED_TIME]] = totals["is_settled"] = 0


def change_incumbent(evidence: Evidence, expert: int) -> None:
    """Give an expert the holdout. Its sums go on from the ordinary ones, so its lift still covers every round."""
    totals = evidence.totals[0]
    totals["incumbent"], totals["holdout_drop"] = expert, totals["max_drop"]
    totals["holdout_lifts"] = expert_sums(evidence)[
        [LIFTS, SHORTFALLS, LIFT_SQUARES, SHORTFALL_SQUARES], expert
    ]


def _auto_or_number(name: str, value: object, *highest: float) -> Amount:
    if not isinstance(value, str):
        return checks.number(name, value, 0, *highest)
    if value != "auto":
        raise InputError(f"{name} must be 'auto' or a number, not {value!r:.80}")
    return "auto"
