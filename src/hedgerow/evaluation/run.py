"""`evaluate`: one pass over a log, for any number of policies."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from hedgerow import verdict
from hedgerow.data.logs.columns import DISCARDED
from hedgerow.data.logs.log import Log
from hedgerow.data.logs.options import LogOptions
from hedgerow.data.logs.selection import PolicySelector
from hedgerow.data.logs.sources import open_log
from hedgerow.data.logs.table import AFTER_PENDING
from hedgerow.data.names import find_column
from hedgerow.evaluation.floor import assumption, floor_of
from hedgerow.evaluation.order import SORTED
from hedgerow.evaluation.results import Evaluation
from hedgerow.evaluation.segments import Segments
from hedgerow.evaluation.tally import Tally
from hedgerow.kernels.arrays import Floats
from hedgerow.phrases import list_names
from hedgerow.verdict.circumstances import Circumstances
from hedgerow.verdict.result import Amount
from hedgerow.verdict.settings import checked_confidence, checked_tolerance

CONTRADICTED = "Cannot tell: the log contradicts its own probabilities, so no interval here can be trusted."


def evaluate(
    log: Any,
    policies: Any = None,
    *,
    advice: Any = None,
    action: str | None = None,
    reward: str | None = None,
    loss: str | None = None,
    probability: str | None = None,
    id: str | None = None,
    context: Sequence[str] = (),
    actions: int | Sequence[object] | None = None,
    bounds: tuple[float, float] | None = None,
    missing_reward: float | None = None,
    skip_bad_rows: bool = False,
    format: str | None = None,
    sheet: str | None = None,
    incumbent: str | None = None,
    tolerance: Amount = "auto",
    confidence: float = 0.95,
    fixed_sample: bool = False,
    progress: Callable[[int], object] | None = None,
) -> Evaluation:
    """Estimate what each policy would have earned, and say which is best, from logged decisions.

    Args:
        log: A path, a Polars or pandas frame, a dict of columns, or obp's dict. Its decisions are in the
            order in which they were made.
        policies: Names of columns, or "logged", "uniform", "always:ACTION" and "played:COLUMN"; or a dict
            from names to those, to arrays or to functions of the context. By default, the columns of advice.
        advice: A second table of policies' columns, matched by `id` if it has that column, else row by row.
        action: The column of the action played, if it is not "action".
        reward: The column of its outcome where higher is better, if it is not "reward".
        loss: The column of its outcome where lower is better.
        probability: The column of its probability, if the header is not a usual one such as "propensity".
        id: The column that matches the rows of `advice` to the log's, if it is not "id".
        context: Columns that help the doubly robust estimate to predict rewards.
        actions: All the actions, as a list or a count.
        bounds: The lowest and the highest outcome that is possible; (0, 1) by default.
        missing_reward: What an empty reward cell is worth. Without this, it makes the row bad.
        skip_bad_rows: Whether to count bad rows and go on, rather than stop at the first.
        format: The log's format, if it is not to be detected.
        sheet: The sheet of a workbook.
        incumbent: The policy from which the others' differences are shown.
        tolerance: How far short of the best, in the outcome's units, is good enough. "auto" is about
            3% of the outcomes' standard deviation.
        confidence: The confidence of all the intervals together, and of the verdict.
        fixed_sample: Whether to give ordinary normal intervals, which are narrower but approximate, and hold
            only if the log's length was fixed before you looked.
        progress: A function that is called now and then with the number of rows used so far.

    Returns:
        Each policy's estimates and interval, the verdict, and any warnings.

    Raises:
        InputError: The log cannot be read, a row is bad, or an argument is wrong. The message names the place.

    Example:
        >>> import hedgerow as hr
        >>> log = {"action": ["hat", "scarf"] * 200, "probability": [0.5] * 400, "reward": [1, 0] * 200}
        >>> hr.evaluate(log, ["always:hat", "logged"]).verdict.expert
        'always:hat'
    """
    options = LogOptions(
        format=format, action=action, reward=reward, loss=loss, probability=probability, id=id, sheet=sheet,
        actions=actions, bounds=bounds, missing_reward=missing_reward, skip_bad_rows=skip_bad_rows,
    )  # fmt: skip
    selector = PolicySelector(source := open_log(log, options, advice))
    chosen = selector.select(policies, incumbent)
    context = [context] if isinstance(context, str) else context
    columns = [find_column(name, source.columns, "The log") for name in context]
    segments, ignored, names = Segments(selector.first_cells, columns), selector.ignored, list(chosen)
    del selector  # This frees its batch of rows.

    baseline = None if incumbent is None else names.index(str(incumbent))
    tolerance, confidence = checked_tolerance(tolerance), checked_confidence(confidence)
    tally = partial(Tally, source, chosen, segments, baseline, tolerance, confidence, fixed_sample, progress)
    totals = tally(None)
    if any(source.actions.find(cell) >= 0 for cell in source.actions.abstentions):
        # A word such as `none` was read as abstaining, and a later row showed that it is an action.
        totals = tally(None)
    is_sorted = totals.order.is_sorted
    floor = 0.0 if is_sorted else floor_of(totals.audit, totals.robust.sums, fixed_sample=fixed_sample)
    if floor != totals.floor or is_sorted:
        totals = tally(floor, is_sorted)

    worst, best = source.bounds
    audit, sums, discarded = totals.audit, totals.robust.sums, source.skipped[DISCARDED]
    given = Circumstances(
        source.actions.names, discarded=discarded, assumption=assumption(floor) if floor else ""
    )
    leaderboard = verdict.Leaderboard(
        totals.evidence, names, units=source.bounds, confidence=confidence, circumstances=given,
        fixed_sample=fixed_sample,
    )  # fmt: skip
    partials = [name for name in names if chosen[name].partial]
    robust = np.where(np.isin(names, partials), np.nan, worst + (best - worst) * totals.robust.values)
    table = _policy_table(leaderboard.table(baseline, estimators=True), names, robust)
    if baseline is not None:
        table = _without_unknown_differences(table, partials, names[baseline])
    effective_rows = dict(table["policy", "effective_rows"].iter_rows())
    effective = np.array([effective_rows[name] for name in names], np.float64)
    outcome = leaderboard.verdict(tolerance, baseline)
    if alarms := audit.alarms(sums, source.actions.names, names):
        table = table.with_columns(contender=True)
        outcome = dataclasses.replace(
            outcome, kind="cannot tell", expert=None, contenders=tuple(table["policy"]),
            shortfall=abs(best - worst), reason=CONTRADICTED, reached=None, more_rounds=None,
        )  # fmt: skip
    return Evaluation(
        policies=table,
        verdict=outcome,
        rows=totals.rows,
        skipped=dict(source.skipped),
        alarms=alarms,
        warnings=[
            *audit.overlap_warnings(sums, effective, names, source.place),
            *_reading_warnings(source),
            *[SORTED] * is_sorted,
        ],
        logged_value=float(worst + (best - worst) * audit.rewards / audit.rounds),
        bounds=source.bounds,
        format=source.format,
        incumbent=None if incumbent is None else str(incumbent),
        ignored=[name for name in ignored if name not in columns],
        floor=floor,
        fixed_sample=fixed_sample,
        _leaderboard=leaderboard,
        _names=names,
    )


def _policy_table(leaderboard: pl.DataFrame, names: list[str], robust: Floats) -> pl.DataFrame:
    """Return the leaderboard in a log's terms, with the doubly robust estimates."""
    table = leaderboard.rename({"expert": "policy", "effective_rounds": "effective_rows", "rounds": "rows"})
    values = table["policy"].replace_strict(names, robust).fill_nan(None).alias("dr")
    return table.insert_column(table.get_column_index("snips") + 1, values)


def _without_unknown_differences(table: pl.DataFrame, partial: list[str], incumbent: str) -> pl.DataFrame:
    """Blank a difference over only some of the rows if either policy is partial. Its interval still holds."""
    policy, rows = pl.col("policy"), pl.col("rows")
    some_rows = (rows < rows.max()) | (rows.filter(policy == incumbent).first() < rows.max())
    unknown = some_rows & (policy.is_in(partial) | (incumbent in partial)) & (policy != incumbent)
    return table.with_columns(pl.when(~unknown).then("difference"))


def _reading_warnings(log: Log) -> Iterator[str]:
    actions, played = log.actions, set(log.actions.observed.values())
    if not actions.closed and actions.matching == "loose":
        if merged := actions.merged_spellings():
            yield f"Actions such as {merged} were read as one; to keep them apart, list all with --actions."
        if unplayed := [name for code, name in enumerate(actions.names) if code not in played]:
            yield f"Advised but never played, so nothing is known of them: {list_names(unplayed)}."
    if waiting := log.skipped[AFTER_PENDING]:
        yield (
            f"The last {waiting:,} decisions are left out because the first of them still awaits its reward. "
            "Successes tend to arrive sooner than failures, so counting them now would raise the estimates."
        )
    if log.bad_rows:
        yield (
            f"Bad rows skipped: {log.bad_rows:,}. The results assume that whether a row is bad depends "
            "neither on its action nor on its reward."
        )
