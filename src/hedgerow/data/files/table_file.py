"""Any table, from a file or a frame, as a stream of chunks of bounded size.

table = TableFile("log.csv.gz", expect=["reward"])
reward = table.column("reward")             # the header may say "Reward "
for chunk in table.chunks([reward]):
    values = chunk.numbers(reward)
    chunk.require(values >= 0, reward, "is negative")
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from hedgerow.data.files import workbooks
from hedgerow.data.files.chunks import Chunk
from hedgerow.data.files.delimited import Delimited
from hedgerow.data.files.frames import Frame, Parquet, from_columns
from hedgerow.data.files.headers import find_column, name_columns
from hedgerow.errors import InputError

TableSource = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Any  # or a pandas frame, or a dict


class TableFile:
    """A CSV, TSV (either may be gzipped), workbook or Parquet file, or a Polars or pandas frame.

    `expect` lists likely headers, which helps to find the header row and the sheet.
    """

    def __init__(self, source: TableSource, *, expect: Sequence[str] = (), sheet: str | None = None) -> None:
        self.reader: Delimited | workbooks.Sheet | Frame
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser()
            self.name, self.reader = path.name, open_file(path, expect, sheet)
        elif isinstance(source, pl.DataFrame | pl.LazyFrame) or hasattr(type(source), "iterrows"):
            self.name, self.reader = "DataFrame", Frame(source, "DataFrame")
        elif isinstance(source, Mapping):
            self.name, self.reader = "The dict", Frame(from_columns(source), "The dict")
        else:
            kinds = "a path, a Polars or pandas frame, or a dict of columns"
            raise InputError(f"A table is {kinds}, not {type(source).__name__}.")
        self.positions = name_columns(self.reader.header, self.name)
        self.columns = list(self.positions)

    def column(self, name: str) -> str:
        """The header that `name` means, whatever its case and spacing; an error if there is none."""
        return name if name in self.positions else find_column(name, self.columns, self.name)

    def chunks(self, columns: Sequence[str] | None = None, *, rows: int | None = None) -> Iterator[Chunk]:
        """The first `rows` rows that are not blank, and an error if there are none. May be called again."""
        positions = self.positions if columns is None else {name: self.positions[name] for name in columns}
        done = 0
        for chunk in self.reader.chunks(positions):
            if len(chunk):
                yield chunk if rows is None else chunk.head(rows - done)
                done += len(chunk)
            if rows is not None and done >= rows:
                break
        if not done:
            raise InputError(f"{self.name} has no rows under its header.")


def open_file(path: Path, expect: Sequence[str], sheet: str | None) -> Delimited | workbooks.Sheet | Frame:
    if not path.is_file():
        raise InputError(f"{path} is not a regular file." if path.exists() else f"There is no file {path}.")
    suffix = path.suffix.lower()
    if suffix in workbooks.SUFFIXES:
        return workbooks.Sheet(path, expect, sheet)
    if sheet is not None:
        raise InputError(f"{path.name} is not a workbook, so it has no sheets.")
    if suffix in (".parquet", ".pq"):
        return Parquet(path)
    return Delimited(path, expect)
