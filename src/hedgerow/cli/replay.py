"""The `hedgerow replay` command."""

from typing import Annotated

from hedgerow.cli.options import (
    AsJson,
    Bounds,
    Names,
    ReportPath,
    Sheet,
    Text,
    Tolerance,
    Workers,
    auto_or_number,
    option,
)
from hedgerow.cli.output import check_output, progress, show_result, split_names
from hedgerow.cli.table_options import ExactNames, Experts, File, Ignore, Rows
from hedgerow.report.blocks import Note

LABEL = "The column of right actions, if there are no loss: or reward: columns."
ALGORITHM = "A learner to run; may be repeated. The default and five rivals if none."


def replay(
    file: File,
    label: Annotated[Text, option("COLUMN", LABEL)] = None,
    algorithm: Annotated[Names, option("NAME", ALGORITHM)] = None,
    seeds: Annotated[int, option("N", "Runs of each learner.", min=1)] = 8,
    delay: Annotated[int, option("N", "Outcomes arrive N rounds late.", min=0)] = 0,
    incumbent: Annotated[Text, option("EXPERT", "Show the lift over this one.")] = None,
    explore: Annotated[str, option("auto|SHARE", "The traffic spent on a verdict; 0 for none.")] = "auto",
    tolerance: Tolerance = "auto",
    experts: Experts = None,
    ignore: Ignore = None,
    bounds: Bounds = None,
    rows: Rows = None,
    sheet: Sheet = None,
    exact_names: ExactNames = False,
    workers: Workers = None,
    report: ReportPath = None,
    as_json: AsJson = False,
) -> None:
    """See how learners would have done on a table of past rounds.

    Each row is a round. Outcomes are a column of right actions (--label), or columns loss:ACTION or
    reward:ACTION. An expert is a column of actions, where an empty cell abstains, or columns EXPERT:ACTION
    of probabilities.
    """
    from hedgerow.data.replay.table import read_replay_table

    check_output(report, file)
    algorithms = None
    if names := split_names(algorithm):
        from hedgerow.algorithms import as_algorithm

        algorithms = [as_algorithm(name) for name in names]
    with progress("Reading") as advance:
        table = read_replay_table(file, label, experts, ignore, rows, sheet, exact_names, bounds, advance)
    with progress("Replaying (the first run compiles)") as advance:
        from hedgerow.simulation.replay.run import replay_table

        results = replay_table(
            table, algorithms, seeds, auto_or_number(tolerance), explore=auto_or_number(explore),
            incumbent=incumbent, delay=delay, workers=workers, progress=advance,
        )  # fmt: skip
    if report:
        results.report(report)
    notes = [Note(f"Wrote {report}.")] if report else []
    show_result(as_json, results.to_dict(), *results.blocks(), *notes)
