"""The `hedgerow reproduce` command."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from hedgerow.cli.output import AsJson, progress, show, show_json, split_names
from hedgerow.errors import InputError
from hedgerow.report.blocks import Note


def reproduce(
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where to write report.html and the figures.")
    ] = Path("reproduction"),
    claim: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this claim, such as theorem-3.1; may be repeated."),
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Four times the runs, each four times as long.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Threads; every core if not given.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Test the papers' claims by experiment.

    The status is 1 if the runs do not support a claim.
    """
    from hedgerow.reproduce import CLAIMS, FULL, QUICK
    from hedgerow.reproduce.report import summary_blocks, write_report

    names = list(dict.fromkeys(name.lower() for name in split_names(claim))) or list(CLAIMS)
    if unknown := [name for name in names if name not in CLAIMS]:
        raise InputError(f"There is no claim {unknown[0]!r}; choose from {', '.join(CLAIMS)}.")
    if out.is_file():
        raise InputError(f"{out} is a file; name a folder to write in.")
    out.mkdir(parents=True, exist_ok=True)
    size, findings = replace(FULL if full else QUICK, workers=workers), {}
    with progress("Running the experiments (the first run compiles)") as advance:
        for done, name in enumerate(names):
            advance(done, len(names))
            findings[name] = CLAIMS[name](size)
        page = write_report(out, findings, size)
    if as_json:
        claims = {name: {"holds": finding.holds, **asdict(finding)} for name, finding in findings.items()}
        show_json({"report": str(page), "seeds": size.seeds, "claims": claims})
    else:
        show(*summary_blocks(findings), Note(f"Wrote {page} and its figures."))
    if not all(finding.holds for finding in findings.values()):
        raise typer.Exit(1)
