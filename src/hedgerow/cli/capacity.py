"""The `hedgerow capacity` command."""

from typing import Annotated

import typer

from hedgerow.cli.output import AsJson, ReportPath, check_output, progress, show, show_json
from hedgerow.cli.table_options import ExactNames, Experts, File, Ignore, Rows, Sheet
from hedgerow.report.blocks import Note


def capacity(
    file: File,
    label: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="A column of right actions, so that it is not an expert."),
    ] = None,
    alike: Annotated[
        float, typer.Option(metavar="SHARE", help="The agreement from which an expert is a near copy.")
    ] = 0.95,
    experts: Experts = None,
    ignore: Ignore = None,
    rows: Rows = None,
    sheet: Sheet = None,
    exact_names: ExactNames = False,
    report: ReportPath = None,
    as_json: AsJson = False,
) -> None:
    """See how different your experts are, before any reward.

    Each row is a round. An expert is a column of actions, where an empty cell abstains, or columns
    EXPERT:ACTION of probabilities. No outcomes are needed.
    """
    from hedgerow import checks
    from hedgerow.data.replay.table import read_advice_table
    from hedgerow.report.capacity import CapacityReport
    from hedgerow.report.page import write_page

    checks.number("--alike", alike, 0.01, 1)
    check_output(report, file)
    with progress("Comparing the experts"):
        table = read_advice_table(
            file,
            label=label,
            experts=experts,
            ignore=ignore or (),
            rows=rows,
            sheet=sheet,
            exact_names=exact_names,
        )
        result = CapacityReport.of(table, alike)
        if report:
            write_page(report, "How different are the experts?", result.blocks(), table.name)
    if as_json:
        show_json(result.to_dict())
    else:
        show(
            *result.blocks(),
            Note(f"Wrote {report}." if report else "--report FILE draws who agrees with whom."),
        )
