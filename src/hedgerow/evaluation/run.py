"""`evaluate`: one pass over a log, for any number of policies."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from hedgerow import verdict
from hedgerow.data.files.headers import find_column, list_names
from hedgerow.data.logs import columns as own
from hedgerow.data.logs.advising import advised
from hedgerow.data.logs.batch import Batch
from hedgerow.data.logs.choosing import Chooser, no_rows
from hedgerow.data.logs.joining import join_advice
from hedgerow.data.logs.log import Log
from hedgerow.data.logs.options import Options
from hedgerow.data.logs.sources import open_log
from hedgerow.data.logs.table import WAITING
from hedgerow.evaluation.audit import Audit
from hedgerow.evaluation.results import Evaluation
from hedgerow.evaluation.robust import Robust, Rounds
from hedgerow.evaluation.segments import Segments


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
    tolerance: float = 0.0,
    confidence: float = 0.95,
    progress: Callable[[int], object] | None = None,
) -> Evaluation:
    """Estimate what each policy would have earned, and say which is best, from logged decisions.

    Args:
        log: A path, a Polars or pandas frame, or obp's dict, with the decisions in the order they were made.
        policies: Names of columns, or "logged", "uniform", "always:ACTION" and "played:COLUMN"; or a dict
            from names to those, to arrays or to functions of the context. By default, the columns of advice.
        advice: A second table of policies' columns, matched by `id` if it has that column, else row by row.
        action, reward, loss, probability, id: The columns, where their names are not the usual ones.
        context: Columns that help the doubly robust estimate to predict rewards.
        actions: All the actions, as a list or a count.
        bounds: The lowest and the highest outcome that is possible; (0, 1) by default.
        missing_reward: What an empty reward cell is worth. Without this, it makes the row bad.
        skip_bad_rows: Count bad rows and go on, rather than stop at the first.
        format, sheet: The log's format, if it is not to be detected, and the sheet of a workbook.
        incumbent: The policy from which the others' differences are shown.
        tolerance: How far short of the best, in the outcome's units, is good enough.
        confidence: Of all the intervals together, and of the verdict.
        progress: Called now and then with the number of rows used so far.
    """
    options = Options(
        format=format, action=action, reward=reward, loss=loss, probability=probability, id=id, sheet=sheet,
        actions=actions, bounds=bounds, missing_reward=missing_reward, skip_bad_rows=skip_bad_rows,
    )  # fmt: skip
    source, advisers = open_log(log, options), None
    if advice is not None:
        source, advisers = join_advice(source, advice, id)
    chooser = Chooser(source, advisers)
    chosen = chooser.choose(policies, incumbent)
    names = list(chosen)
    rival = None if incumbent is None else names.index(str(incumbent))
    columns = [find_column(name, source.columns, "The log") for name in _listed(context)]
    segments, ignored = Segments(chooser.sample.cells, columns), chooser.ignored
    del chooser  # and its sample

    evidence = verdict.start(len(names), 1, rival)
    # refuses bad settings early
    verdict.Leaderboard(evidence, names, confidence=confidence).verdict(tolerance)
    robust, audit, rows = Robust(len(names), segments.layers), Audit(), 0
    for batch, given in advised(source, chosen, columns):
        rounds = _rounds(batch, source, segments)
        width = given.shape[2] if given.ndim == 3 else len(source.actions)
        if width != evidence.actions.shape[1]:
            evidence = verdict.resize(evidence, len(names), width)
        verdict.feed(
            evidence, given, rounds.actions, rounds.probabilities, rounds.rewards, weights=rounds.weights
        )
        robust.add(given, rounds, width)
        audit.add(rounds, batch.rows["line"].to_numpy(), len(source.actions))
        rows += len(batch)
        if progress:
            progress(rows)
    if not rows:
        raise no_rows(source)

    (worst, best), skipped = source.bounds, source.tally.skipped
    standings = verdict.Leaderboard(
        evidence, names, units=source.bounds, confidence=confidence, discarded=skipped[own.DISCARDED]
    )
    partial = [name for name in names if chosen[name].partial]
    robust_values = np.where(np.isin(names, partial), np.nan, worst + (best - worst) * robust.values)
    board = _board(standings.table(rival, estimators=True), dict(zip(names, robust_values, strict=True)))
    if rival is not None:
        board = _without_unknown_differences(board, partial, names[rival])
    rows_by_name = dict(board.select("policy", "effective_rows").iter_rows())
    effective = np.array([rows_by_name[name] for name in names], np.float64)
    ruling = standings.verdict(tolerance)
    if alarms := audit.alarms(robust.sums, source.actions.names, names):
        reason = "Cannot tell: the log contradicts its own probabilities, so no interval here can be trusted."
        ruling = dataclasses.replace(
            ruling,
            kind="cannot tell",
            expert=None,
            contenders=tuple(board["policy"]),
            shortfall=abs(best - worst),
            reason=reason,
        )
        board = board.with_columns(contender=True)
    return Evaluation(
        policies=board,
        verdict=ruling,
        rows=rows,
        skipped=dict(skipped),
        alarms=alarms,
        warnings=audit.overlap(robust.sums, effective, names, source.tally.place) + _omissions(source),
        logged_value=float(worst + (best - worst) * audit.rewards / audit.rounds),
        bounds=source.bounds,
        format=source.format,
        incumbent=None if rival is None else names[rival],
        ignored=[name for name in ignored if name not in columns],
    )


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _rounds(batch: Batch, log: Log, segments: Segments) -> Rounds:
    worst, best = log.bounds
    rows = batch.rows
    return Rounds(
        rows["code"].to_numpy().astype(np.int64),
        rows["probability"].to_numpy().copy(),
        ((rows["reward"].to_numpy() - worst) / (best - worst)).clip(0, 1),
        1 / rows["kept"].to_numpy(),
        segments.of(batch),
    )


def _board(leaderboard: pl.DataFrame, robust: dict[str, float]) -> pl.DataFrame:
    board = leaderboard.rename({"expert": "policy", "effective_rounds": "effective_rows", "rounds": "rows"})
    values = pl.Series("dr", [robust[name] for name in board["policy"]], pl.Float64).fill_nan(None)
    return board.insert_column(board.get_column_index("snips") + 1, values)


def _without_unknown_differences(board: pl.DataFrame, partial: list[str], incumbent: str) -> pl.DataFrame:
    """Over only some of the rows, a difference needs both whole distributions. Its limits hold without."""
    policy, rows = pl.col("policy"), pl.col("rows")
    apart = (rows < rows.max()) | (rows.filter(policy == incumbent).first() < rows.max())
    unknown = apart & (policy.is_in(partial) | (incumbent in partial)) & (policy != incumbent)
    return board.with_columns(pl.when(~unknown).then("difference"))


def _omissions(log: Log) -> list[str]:
    warnings = []
    if strays := log.actions.strays:
        warnings.append(f"Advised but never played, so nothing is known of them: {list_names(strays)}.")
    if waiting := log.tally.skipped[WAITING]:
        warnings.append(
            f"The last {waiting:,} decisions are left out because the first of them still awaits its reward. "
            "Successes tend to arrive sooner than failures, so counting them now would flatter."
        )
    if log.tally.mistakes:
        warnings.append(
            f"Bad rows skipped: {log.tally.mistakes:,}. The results assume that whether a row is bad depends "
            "neither on its action nor on its reward."
        )
    return warnings
