"""The `hedgerow replay` command."""

from typing import Annotated

import typer

from hedgerow.cli.output import AsJson, ReportPath, check_output, progress, show, show_json, split_names
from hedgerow.cli.table_options import Bounds, ExactNames, Experts, File, Ignore, Label, Rows, Sheet
from hedgerow.report.blocks import Note


def replay(
    file: File,
    label: Label = None,
    algorithm: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A learner to run; may be repeated. The default and five rivals if none."
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Runs of each learner.")] = 8,
    delay: Annotated[int, typer.Option(min=0, metavar="N", help="Outcomes arrive N rounds late.")] = 0,
    experts: Experts = None,
    ignore: Ignore = None,
    bounds: Bounds = None,
    rows: Rows = None,
    sheet: Sheet = None,
    exact_names: ExactNames = False,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Threads; every core if not given.")
    ] = None,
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
        table = read_replay_table(
            file,
            label=label,
            experts=experts,
            ignore=ignore or (),
            bounds=bounds,
            rows=rows,
            sheet=sheet,
            exact_names=exact_names,
            progress=advance,
        )
    with progress("Replaying (the first run compiles)") as advance:
        from hedgerow.simulation.replay.run import replay_table

        results = replay_table(table, algorithms, seeds, delay=delay, workers=workers, progress=advance)
    if report:
        results.report(report)
    if as_json:
        show_json(results.to_dict())
    else:
        show(*results.blocks(), *([Note(f"Wrote {report}.")] if report else []))
