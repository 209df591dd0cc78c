"""The `hedgerow export` and `hedgerow prune` commands."""

from pathlib import Path
from typing import Annotated

import typer

from hedgerow.cli.output import AsJson, check_output, progress, show, show_json
from hedgerow.report.blocks import count

DEFAULT_STORE = "hedgerow.db"
Store = Annotated[
    str,
    typer.Option(metavar="URL", envvar="HEDGEROW_STORE", help="A SQLite file, or postgresql://USER@HOST/DB."),
]
BanditName = Annotated[str, typer.Argument(metavar="BANDIT", help="The bandit's name.")]


def export(
    bandit: BanditName,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .parquet or .csv file to write.")],
    store: Store = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Write a stored bandit's decisions as a log for evaluate."""
    from hedgerow.store import export
    from hedgerow.store.database import Database

    database = Database(store, create=False)
    check_output(file, Path(database.label))
    with progress("Exporting") as advance:
        rows = export.export(database, bandit, file, lambda rows: advance(rows, None))
    if as_json:
        show_json({"decisions": rows, "file": str(file)})
    else:
        show(f"Wrote {count(rows, 'decision')} to {file}.")


def prune(
    bandit: BanditName,
    days: Annotated[
        float, typer.Option("--keep-days", metavar="DAYS", help="At least the window plus a day.")
    ],
    store: Store = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Delete a stored bandit's old decisions and ids. What it has learned stays."""
    from hedgerow.core.settings import DAY
    from hedgerow.store import pruning
    from hedgerow.store.backend import StoredBackend
    from hedgerow.store.database import Database

    with progress("Pruning"):
        commits = pruning.prune(StoredBackend(Database(store, create=False), bandit), days * DAY)
    if as_json:
        show_json({"commits": commits})
    else:
        show(f"Deleted {count(commits, 'commit')} from the journal.")
