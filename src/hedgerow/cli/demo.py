"""hedgerow demo"""

import gzip
from pathlib import Path
from typing import Annotated

import typer

from hedgerow.cli.output import AsJson, ReportPath, check_output, show
from hedgerow.cli.replay import replay
from hedgerow.errors import InputError
from hedgerow.report.blocks import Note

INTRODUCTION = (
    "24 models each read the same stream of handwritten digits. For each digit a learner gives one answer, "
    "and hears only whether that answer was right."
)
NEXT_STEPS = (
    "For charts, add --report report.html. To see this table, add --save digits.csv. "
    "For your own, run: hedgerow replay FILE --label COLUMN"
)


def demo(
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the demo's table as CSV instead of replaying it."),
    ] = None,
    report: ReportPath = None,
    as_json: AsJson = False,
) -> None:
    """Replay a small real table: 24 models reading handwritten digits."""
    from hedgerow.tables.demo import CREDIT, DEMO_FILE

    check_output(report)
    if save:
        if report or as_json:
            raise InputError("--save only writes the table, so it takes neither --report nor --json.")
        save_table(gzip.decompress(DEMO_FILE.read_bytes()), save)
        show(f"Wrote {save}. Replay it with: hedgerow replay {save} --label label", Note(CREDIT))
    elif as_json:
        replay(DEMO_FILE, report=report, as_json=True)
    else:
        show(INTRODUCTION)
        print()
        replay(DEMO_FILE, report=report)
        print()
        show(NEXT_STEPS, Note(CREDIT))


def save_table(text: bytes, path: Path) -> None:
    check_output(path)
    if path.suffix.lower() != ".csv":
        raise InputError(f"The table is saved as CSV, so {path.name} should end in .csv.")
    if path.exists() and path.read_bytes() != text:
        raise InputError(f"{path} already holds something else; name another file.")
    path.write_bytes(text)
