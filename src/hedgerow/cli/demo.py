"""The `hedgerow demo` command."""

import gzip
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from hedgerow.cli.options import AsJson, ReportPath, flag, option
from hedgerow.cli.output import check_output, show
from hedgerow.cli.replay import replay
from hedgerow.errors import InputError
from hedgerow.report.blocks import Lead, Note

INTRODUCTION = (
    "24 models each read the same stream of handwritten digits. For each digit a learner gives one answer, "
    "and hears only whether that answer was right."
)
NEXT_STEPS = (
    "For charts, add --report report.html. To see this table, add --save digits.csv. "
    "To watch it live, add --live. For your own table, run: hedgerow replay FILE --label COLUMN"
)


def demo(
    save: Annotated[Path | None, option("FILE", "Write the table as CSV instead of replaying it.")] = None,
    live: Annotated[bool, flag("--live", "Feed the table to a service, and watch its dashboard.")] = False,
    port: Annotated[int, option("N", "For --live; 0 takes any free one.", min=0, max=65535)] = 0,
    report: ReportPath = None,
    as_json: AsJson = False,
) -> None:
    """Replay a real table: 24 models reading handwritten digits."""
    from hedgerow.data.demo import CREDIT, DEMO_FILE

    check_output(report)
    if live:
        if save or report:
            raise InputError("--live shows its results on the dashboard, so it takes no --save or --report.")
        run_live_demo(port, as_json)
    elif port:
        raise InputError("--port goes only with --live.")
    elif save:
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


def run_live_demo(port: int, as_json: bool) -> None:
    """Serve the demo's dashboard until the user stops it."""
    from hedgerow.data.demo import CREDIT
    from hedgerow.service.demo import serve_demo

    def print_address(url: str) -> None:
        if as_json:
            print(json.dumps({"url": url}))
        else:
            address = Lead(f"Watch it at {url}")
            show(INTRODUCTION, address, "Ctrl-C stops it, and nothing is kept.", Note(CREDIT))
        sys.stdout.flush()

    typer.echo("Warming up; the first start also compiles the learner.", err=True)
    serve_demo(port, print_address)


def save_table(text: bytes, path: Path) -> None:
    """Write the demo's table to `path`, unless that would overwrite a different file."""
    check_output(path)
    if path.suffix.lower() != ".csv":
        raise InputError(f"The table is saved as CSV, so {path.name} should end in .csv.")
    if path.exists() and path.read_bytes() != text:
        raise InputError(f"{path} already holds something else; name another file.")
    path.write_bytes(text)
