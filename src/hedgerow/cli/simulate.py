"""The `hedgerow simulate` command."""

import logging
import sys
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from hedgerow.cli.options import AsJson, Text, Workers, argument, option
from hedgerow.cli.output import check_output, progress, show_result
from hedgerow.errors import InputError
from hedgerow.report.blocks import printable


def simulate(
    file: Annotated[Path, argument("FILE", "A TOML file of algorithms, environments, rounds and seeds.")],
    output: Annotated[Path | None, option("FILE", "The Parquet file; by default, beside the input.")] = None,
    workers: Workers = None,
    scheduler: Annotated[Text, option("ADDRESS", "Run on the Dask cluster with this scheduler.")] = None,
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
    result = {"output": str(output), "runs": len(runs), "reused": reused, "summary": summary.to_dicts()}
    show_result(as_json, result, *tidy.summary_blocks(summary, reused, str(output)))
