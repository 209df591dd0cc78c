"""The `hedgerow evaluate` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from hedgerow.cli.output import AsJson, ReportPath, check_output, progress, show, show_json, split_names

Text = str | None
Names = list[str] | None
POLICIES = "Columns, or logged, uniform, always:ACTION, played:COLUMN. By default, every column of advice."
FORMATS = "table, hedgerow, open-bandit, vw-cb, vw-adf or dsjson; detected by default."


def option(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, show_default=False)


def evaluate(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table, or a Vowpal Wabbit or DSJSON log; gzip is fine.")
    ],
    action: Annotated[
        Text, option("--action", "COLUMN", "The action played; in --cb_adf, a feature.")
    ] = None,
    reward: Annotated[Text, option("--reward", "COLUMN", "Its outcome, where higher is better.")] = None,
    loss: Annotated[Text, option("--loss", "COLUMN", "Its outcome, where lower is better.")] = None,
    probability: Annotated[Text, option("--probability", "COLUMN", "Its chance of being played.")] = None,
    policies: Annotated[Names, option("--policies", "NAMES", POLICIES)] = None,
    advice: Annotated[Path | None, option("--advice", "FILE", "A second table, of policies.")] = None,
    id: Annotated[Text, option("--id", "COLUMN", "The column that matches its rows to the log's.")] = None,
    context: Annotated[Names, option("--context", "COLUMNS", "What the reward model may use.")] = None,
    actions: Annotated[Names, option("--actions", "K|NAMES", "All the actions: a count or a list.")] = None,
    bounds: Annotated[
        tuple[float, float] | None, option("--bounds", "LOW HIGH", "The range of outcomes; 0 1 by default.")
    ] = None,
    missing_reward: Annotated[
        float | None, option("--missing-reward", "X", "What an empty reward cell is worth.")
    ] = None,
    skip_bad_rows: Annotated[bool, typer.Option("--skip-bad-rows", help="Count bad rows and go on.")] = False,
    format: Annotated[Text, option("--format", "NAME", FORMATS)] = None,
    sheet: Annotated[Text, option("--sheet", "NAME", "The sheet of a workbook.")] = None,
    incumbent: Annotated[Text, option("--incumbent", "POLICY", "Show differences from this one.")] = None,
    tolerance: Annotated[
        float, typer.Option(metavar="X", help="How far short of the best is good enough.")
    ] = 0.0,
    confidence: Annotated[
        float, typer.Option(metavar="LEVEL", help="Of the intervals and the verdict.")
    ] = 0.95,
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
            tolerance=tolerance,
            confidence=confidence,
            progress=lambda rows: advance(rows, None),
        )
    if report:
        result.report(report, file.name)
    if as_json:
        show_json(result.to_dict())
    else:
        show(*result.blocks())
