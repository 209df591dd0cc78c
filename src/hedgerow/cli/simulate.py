"""The `hedgerow simulate` command."""

import logging
import sys
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from hedgerow.cli.output import AsJson, check_output, progress, show, show_json
from hedgerow.errors import InputError
from hedgerow.report.blocks import printable


def simulate(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A TOML file of algorithms, environments, rounds and seeds."),
    ],
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The Parquet file; by default, beside the TOML file.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Threads on this machine; by default, one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a grid of algorithms, environments and seeds. Run it again to go on from where it stopped."""
    from hedgerow.simulation.broadcast import connect
    from hedgerow.simulation.sweeps import run, tidy
    from hedgerow.simulation.sweeps.plan import read_plan

    if scheduler is not None and workers is not None:
        raise InputError("--workers counts this machine's threads, so it does not go with --scheduler.")
    with warnings.catch_warnings(record=True) as cautions:
        plan = read_plan(file)
    for caution in cautions:
        print(f"Caution: {printable(str(caution.message))}", file=sys.stderr)
    output = output or file.with_suffix(".parquet")
    check_output(output, file)
    with nullcontext() if scheduler is None else connect(scheduler) as client:
        # Dask logs a traceback for failures that this command reports in one sentence.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        if client and not client.nthreads():
            print("The cluster has no workers yet; waiting for them.", file=sys.stderr)
        with progress(f"Running {file.name}") as advance:
            runs, reused = run.run_plan(plan, output, workers, client, advance)
    summary = tidy.summarise(runs)
    if as_json:
        show_json({"output": str(output), "runs": len(runs), "reused": reused, "summary": summary.to_dicts()})
    else:
        show(*tidy.summary_blocks(summary, reused, str(output)))
