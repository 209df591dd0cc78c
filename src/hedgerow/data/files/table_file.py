"""Any table, from a file or a frame, as a stream of chunks of bounded size."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from hedgerow.data.files.chunks import Chunk
from hedgerow.data.files.delimited import DelimitedReader
from hedgerow.data.files.frames import TypedReader, from_columns
from hedgerow.data.files.headers import name_columns
from hedgerow.data.files.numbers import Separators, choose_separators, decimal_marks
from hedgerow.data.files.workbooks import SUFFIXES, SheetReader
from hedgerow.data.names import column_key, find_column
from hedgerow.errors import InputError

# `Any` stands for a pandas frame or a dict.
TableSource = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Any
FileReader = DelimitedReader | SheetReader | TypedReader


class TableFile:
    """A CSV or TSV file (gzipped or not), a workbook, a Parquet file, a frame, or a dict of columns.

    `expect` lists likely headers, which helps to find the header row and the sheet.

    Example:
        >>> table = TableFile({"Reward ": ["50%", "0,25"]})
        >>> reward = table.column("reward")
        >>> [chunk.numbers(reward).tolist() for chunk in table.chunks([reward])]
        [[0.5, 0.25]]
    """

    def __init__(self, source: TableSource, *, expect: Sequence[str] = (), sheet: str | None = None) -> None:
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser()
            self.name, self.reader = path.name, open_file(path, expect, sheet)
        elif isinstance(source, pl.DataFrame | pl.LazyFrame) or hasattr(type(source), "iterrows"):
            self.name, self.reader = "DataFrame", TypedReader(source, "DataFrame")
        elif isinstance(source, Mapping):
            self.name, self.reader = "The dict", TypedReader(from_columns(source), "The dict")
        else:
            kinds = "a path, a Polars or pandas frame, or a dict of columns"
            raise InputError(f"A table is {kinds}, not {type(source).__name__}.")
        self.place = f"{self.name}, {'line' if isinstance(self.reader, DelimitedReader) else 'row'}"
        self.positions = name_columns(self.reader.header, self.name)
        self.columns = list(self.positions)

    def column(self, name: str) -> str:
        """Return the header that `name` means, whatever its case and spacing, or raise an error."""
        return find_column(name, self.positions, self.name)

    def optional_column(self, name: str | None, usual: str) -> str | None:
        """Return the column that the user named or, without a name, the `usual` one if the table has it."""
        return self.column(name or usual) if name or usual in map(column_key, self.columns) else None

    def chunks(self, columns: Sequence[str] | None = None, *, rows: int | None = None) -> Iterator[Chunk]:
        """Yield the first `rows` rows that are not blank, and refuse a table with none."""
        positions = self.positions if columns is None else {name: self.positions[name] for name in columns}
        done = 0
        for frame, lines in self.reader.read(positions):
            if rows is not None and done + len(lines) > rows:
                frame, lines = frame.head(rows - done), lines[: rows - done]
            if len(lines):
                yield Chunk(frame, lines, self.place, self._separators)
            if (done := done + len(lines)) == rows:
                break
        if not done:
            raise InputError(f"{self.name} has no rows under its header.")

    def _separators(self, column: str) -> Separators:
        return choose_separators(self._decimal_marks[column], set().union(*self._decimal_marks.values()))

    @cached_property
    def _decimal_marks(self) -> dict[str, set[str]]:
        """Return each column's decimal marks. This reads the table again, so it waits until it is needed."""
        marks: dict[str, set[str]] = {column: set() for column in self.columns}
        if not isinstance(self.reader, DelimitedReader) or self.reader.may_hold_commas():
            for chunk in self.chunks():
                for cells in chunk.frame.select(pl.col(pl.String, pl.Categorical).cast(pl.String)):
                    marks[cells.name] |= decimal_marks(cells)
        return marks


def open_file(path: Path, expect: Sequence[str], sheet: str | None) -> FileReader:
    """Return the reader for the file's suffix."""
    if not path.is_file():
        raise InputError(f"{path} is not a regular file." if path.exists() else f"There is no file {path}.")
    if path.suffix.lower() in SUFFIXES:
        return SheetReader(path, expect, sheet)
    if sheet is not None:
        raise InputError(f"{path.name} is not a workbook, so it has no sheets.")
    if path.suffix.lower() in (".parquet", ".pq"):
        return TypedReader(pl.scan_parquet(path, glob=False), path.name, seek=True)
    return DelimitedReader(path, expect)
