"""The `hedgerow export` and `hedgerow prune` commands."""

from pathlib import Path
from typing import Annotated

from hedgerow.cli.options import DEFAULT_STORE, AsJson, Store, argument, option
from hedgerow.cli.output import check_output, progress, show_result
from hedgerow.phrases import count

BanditName = Annotated[str, argument("BANDIT", "The bandit's name.")]


def export(
    bandit: BanditName,
    file: Annotated[Path, argument("FILE", "A .parquet or .csv file to write.")],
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
    message = f"Wrote {count(rows, 'decision')} to {file}."
    show_result(as_json, {"decisions": rows, "file": str(file)}, message)


def prune(
    bandit: BanditName,
    days: Annotated[float, option("DAYS", "At least the window plus a day.", "--keep-days")],
    store: Store = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Delete a stored bandit's old decisions and ids. What it has learned stays."""
    from hedgerow.core.settings import DAY
    from hedgerow.store import pruning
    from hedgerow.store.backend import StoredBackend

    with progress("Pruning"):
        commits = pruning.prune(StoredBackend.open(store, bandit), days * DAY)
    show_result(as_json, {"commits": commits}, f"Deleted {count(commits, 'commit')} from the journal.")
