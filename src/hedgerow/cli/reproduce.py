"""The `hedgerow reproduce` command."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from hedgerow.cli.options import AsJson, Names, Workers, flag, option
from hedgerow.cli.output import progress, show_result, split_names
from hedgerow.errors import InputError
from hedgerow.report.blocks import Note


def reproduce(
    out: Annotated[Path, option("FOLDER", "Where to write report.html and figures.")] = Path("reproduction"),
    claim: Annotated[Names, option("NAME", "Only this claim, such as theorem-3.1; may be repeated.")] = None,
    full: Annotated[bool, flag("--full", "Four times the runs, each four times as long.")] = False,
    workers: Workers = None,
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
    claims = {name: {"holds": finding.holds, **asdict(finding)} for name, finding in findings.items()}
    result = {"report": str(page), "seeds": size.seeds, "claims": claims}
    show_result(as_json, result, *summary_blocks(findings), Note(f"Wrote {page} and its figures."))
    if not all(finding.holds for finding in findings.values()):
        raise typer.Exit(1)
