"""The `hedgerow evaluate` command."""

from pathlib import Path
from typing import Annotated

from hedgerow.cli.options import (
    AsJson,
    Bounds,
    Names,
    ReportPath,
    Sheet,
    Text,
    Tolerance,
    argument,
    auto_or_number,
    flag,
    option,
)
from hedgerow.cli.output import check_output, progress, show_result, split_names

POLICIES = "Columns, or logged, uniform, always:ACTION, played:COLUMN. By default, every column of advice."
FORMATS = "table, hedgerow, open-bandit, vw-cb, vw-adf or dsjson; detected by default."


def evaluate(
    file: Annotated[Path, argument("FILE", "A table, or a Vowpal Wabbit or DSJSON log; gzip is fine.")],
    action: Annotated[Text, option("COLUMN", "The action played; in --cb_adf, a feature.")] = None,
    reward: Annotated[Text, option("COLUMN", "Its outcome, where higher is better.")] = None,
    loss: Annotated[Text, option("COLUMN", "Its outcome, where lower is better.")] = None,
    probability: Annotated[Text, option("COLUMN", "Its chance of being played.")] = None,
    policies: Annotated[Names, option("NAMES", POLICIES)] = None,
    advice: Annotated[Path | None, option("FILE", "A second table, of policies.")] = None,
    id: Annotated[Text, option("COLUMN", "The column that matches its rows to the log's.")] = None,
    context: Annotated[Names, option("COLUMNS", "What the reward model may use.")] = None,
    actions: Annotated[Names, option("K|NAMES", "All the actions: a count or a list.")] = None,
    bounds: Bounds = None,
    missing_reward: Annotated[float | None, option("X", "What an empty reward cell is worth.")] = None,
    skip_bad_rows: Annotated[bool, flag("--skip-bad-rows", "Count bad rows and go on.")] = False,
    format: Annotated[Text, option("NAME", FORMATS)] = None,
    sheet: Sheet = None,
    incumbent: Annotated[Text, option("POLICY", "Show differences from this one.")] = None,
    tolerance: Tolerance = "auto",
    confidence: Annotated[float, option("LEVEL", "Of the intervals and the verdict.")] = 0.95,
    fixed_sample: Annotated[bool, flag("--fixed-sample", "Narrower intervals, for a single look.")] = False,
    report: ReportPath = None,
    as_json: AsJson = False,
) -> None:
    """Rank policies by what they would have earned on a log.

    Each row is a decision: the action played, the probability with which it was played, and its reward.
    Columns named action, probability and reward are found without options. Each other column of actions is a
    policy.
    """
    from hedgerow.evaluation import run

    check_output(report, file, advice or file)
    listed = split_names(actions)
    with progress(f"Reading {file.name}") as advance:
        result = run.evaluate(
            file,
            split_names(policies) or None,
            advice=advice,
            action=action,
            reward=reward,
            loss=loss,
            probability=probability,
            id=id,
            context=split_names(context),
            actions=int(listed[0][:18]) if len(listed) == 1 and listed[0].isdecimal() else listed or None,
            bounds=bounds,
            missing_reward=missing_reward,
            skip_bad_rows=skip_bad_rows,
            format=format,
            sheet=sheet,
            incumbent=incumbent,
            tolerance=auto_or_number(tolerance),
            confidence=confidence,
            fixed_sample=fixed_sample,
            progress=lambda rows: advance(rows, None),
        )
    if report:
        result.report(report, file.name)
    show_result(as_json, result.to_dict(), *result.blocks())
