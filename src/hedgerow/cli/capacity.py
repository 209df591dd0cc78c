"""The `hedgerow capacity` command."""

from typing import Annotated

from hedgerow.cli.options import AsJson, ReportPath, Sheet, Text, option
from hedgerow.cli.output import check_output, progress, show_result
from hedgerow.cli.table_options import ExactNames, Experts, File, Ignore, Rows
from hedgerow.report.blocks import Note


def capacity(
    file: File,
    label: Annotated[
        Text, option("COLUMN", "A column of right actions, which is then not an expert.")
    ] = None,
    alike: Annotated[float, option("SHARE", "The agreement from which an expert is a near copy.")] = 0.95,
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
        table = read_advice_table(file, label, experts, ignore, rows, sheet, exact_names)
        result = CapacityReport.of(table, alike)
        if report:
            write_page(report, "How different are the experts?", result.blocks(), table.name)
    note = Note(f"Wrote {report}." if report else "--report FILE draws who agrees with whom.")
    show_result(as_json, result.to_dict(), *result.blocks(), note)
