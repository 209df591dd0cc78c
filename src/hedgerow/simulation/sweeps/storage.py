"""Store a sweep's runs: in a SQLite file while it is running, and in one Parquet file when it has finished."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl

from hedgerow.errors import ConflictError, StorageError
from hedgerow.files import replacing

FORMAT = 1
METADATA_KEY = "hedgerow.sweep"
SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;  -- one process at a time; the lock is released if it is killed
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;      -- a power cut may undo the last runs, but damages nothing
    CREATE TABLE IF NOT EXISTS sweep (stamp TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS runs (position INTEGER PRIMARY KEY, regret REAL, loss REAL, curve BLOB);
"""


class RunResult(NamedTuple):
    """What a sweep stores for one run."""

    regret: float
    loss: float
    curve: bytes  # It holds little-endian doubles, or nothing.


class PartialResults:
    """The finished runs, by their position in the plan. Each is committed as it is added."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def positions(self) -> set[int]:
        return {position for (position,) in self.database.execute("SELECT position FROM runs")}

    def add(self, position: int, result: RunResult) -> None:
        self.database.execute("INSERT INTO runs VALUES (?, ?, ?, ?)", (position, *result))

    def results(self) -> pl.DataFrame:
        rows = self.database.execute("SELECT regret, loss, curve FROM runs ORDER BY position")
        return pl.DataFrame(
            rows, {"regret": pl.Float64, "loss": pl.Float64, "curve": pl.Binary}, orient="row"
        )


@contextmanager
def open_partial_results(output: Path, identity: dict[str, str]) -> Iterator[PartialResults]:
    """Open the partial results beside `output`, and delete them if the block ends without an error."""
    path = output.with_name(f"{output.name}.partial")
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.executescript(SCHEMA)
            if database.execute("SELECT 1 FROM runs LIMIT 1").fetchone():
                check_metadata(path, database.execute("SELECT max(stamp) FROM sweep").fetchone()[0], identity)
            else:
                database.execute("REPLACE INTO sweep (rowid, stamp) VALUES (1, ?)", [metadata(identity)])
            yield PartialResults(database)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise ConflictError(f"another process is running a sweep into {output}") from None
        raise StorageError(f"{path} cannot be used: {error}") from None
    path.unlink(missing_ok=True)


def write_results(output: Path, runs: pl.DataFrame, identity: dict[str, str]) -> None:
    with replacing(output) as file:
        runs.write_parquet(file, metadata={METADATA_KEY: metadata(identity)})


def read_results(output: Path, identity: dict[str, str]) -> pl.DataFrame:
    try:
        with output.open("rb") as file:
            check_metadata(output, pl.read_parquet_metadata(file).get(METADATA_KEY), identity)
        return pl.read_parquet(output, glob=False)
    except pl.exceptions.PolarsError:
        raise output_conflict(output, "is damaged, or is not the result of a sweep") from None


def metadata(identity: dict[str, str]) -> str:
    """Return the text that is stored with the results to identify their sweep."""
    return json.dumps({"format": FORMAT, "identity": identity})


def check_metadata(path: Path, found: str | None, identity: dict[str, str]) -> None:
    """Raise `ConflictError` unless the metadata `found` at `path` identifies this sweep."""
    if found is None:
        raise output_conflict(path, "is not the result of a sweep")
    if (stored := json.loads(found))["format"] != FORMAT:
        raise output_conflict(path, "was written by another release of hedgerow")
    if changed := [part for part in identity if stored["identity"].get(part) != identity[part]]:
        raise output_conflict(path, f"holds a different sweep (changed: {', '.join(changed)})")


def output_conflict(path: Path, reason: str) -> ConflictError:
    return ConflictError(f"{path} {reason}; name another output, or delete it to start afresh")
