"""Delimited text, read a block at a time. Polars parses the regular blocks, and `csv` the others."""

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from hedgerow.data.files.chunks import CHUNK_CELLS, MIN_ROWS, Rows, select_cells
from hedgerow.data.files.headers import HEADER_ROWS, find_header
from hedgerow.errors import InputError

BLOCK_CHARACTERS = 4_000_000
MAX_LINE = 16_000_000
SEPARATORS = "\t;,|"


class DelimitedReader:
    """A UTF-8 text table, gzipped if its name ends in .gz."""

    def __init__(self, path: Path, expect: Sequence[str]) -> None:
        self.path = path
        with self.open() as file:
            sample = list(islice(iter(lambda: self.read_line(file), ""), HEADER_ROWS))
            self.separator = max(SEPARATORS, key=lambda separator: regularity(sample, separator))
            reader = csv.reader(sample, delimiter=self.separator, skipinitialspace=True)
            rows = [(row, reader.line_num) for row in reader]
        self.header, self.header_line = rows[find_header([row for row, _ in rows], expect, path.name)]
        self.schema = {str(i): pl.String for i in range(len(self.header))}

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, "rt", encoding="utf-8-sig") as file:
                yield file
        except UnicodeDecodeError:
            raise InputError(f"{self.path.name} is not UTF-8 text; save it as 'CSV UTF-8'.") from None
        except (OSError, EOFError, zlib.error, csv.Error) as error:
            raise InputError(f"{self.path.name} cannot be read: {error}.") from None

    def read_line(self, file: TextIO) -> str:
        line = file.readline(MAX_LINE)
        if len(line) == MAX_LINE:
            raise InputError(f"{self.path.name} has a line longer than the limit of {MAX_LINE:,} characters.")
        return line

    def may_hold_commas(self) -> bool:
        """Return False if a quick search shows that no cell holds a comma."""
        sign = '"' if self.separator == "," else ","
        with self.open() as file:
            return any(sign in block for block in iter(lambda: file.read(1 << 16), ""))

    def read(self, positions: dict[str, int]) -> Iterator[Rows]:
        """Yield the columns at `positions`, without blank rows and repeats of the header."""
        with self.open() as file:
            for _ in range(done := self.header_line):
                file.readline()
            size = BLOCK_CHARACTERS * (1 + MIN_ROWS * len(self.header) // CHUNK_CELLS)
            while block := file.read(size) + self.read_line(file):
                block = block.removesuffix("\n") + "\n"
                frame = self.parse_regular(block)
                if frame is None:
                    frame, lines, used = self.parse_irregular(block, file, done)
                else:
                    lines, used = np.arange(frame.height) + done + 1, frame.height
                done += used
                kept = ~(blank_rows(frame) | rows_like(frame, self.header))
                yield select_cells(frame, positions, kept), lines[kept]

    def parse_regular(self, block: str) -> pl.DataFrame | None:
        """Return the block's cells if each line is one whole row, or else None."""
        separator, width, quoted = self.separator, len(self.header), '"' in block
        if quoted and (block.count('"') % 2 or f'{separator} "' in block):
            return None
        data = block.encode()
        try:
            frame = pl.read_csv(data, has_header=False, separator=separator, schema=self.schema)
        except pl.exceptions.PolarsError:
            return None
        characters = np.frombuffer(data, np.uint8)
        extra = np.count_nonzero(characters == ord(separator)) - frame.height * (width - 1)
        if extra and quoted:
            extra -= sum(frame.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0))
        return None if extra or np.count_nonzero(characters == ord("\n")) != frame.height else frame

    def parse_irregular(self, block: str, rest: TextIO, done: int) -> tuple[pl.DataFrame, np.ndarray, int]:
        """Return the cells, their lines and the count of lines used. A quoted cell may run on into `rest`."""
        width, count = len(self.header), block.count("\n")
        needed = max(i + 1 for i, name in enumerate(self.header) if name.strip())
        text = chain(io.StringIO(block), iter(lambda: self.read_line(rest), ""))
        reader = csv.reader(text, delimiter=self.separator, skipinitialspace=True, strict=True)
        rows, lines = [], []
        while reader.line_num < count:
            line = done + reader.line_num + 1
            place = f"{self.path.name}, line {line}"
            try:
                row = next(reader)
            except csv.Error as error:
                raise InputError(f"{place}: a quote is out of place ({error}).") from None
            if not "".join(row).strip() or (len(row) < needed and row[0].startswith("#")):
                continue
            if len(row) < needed or "".join(row[width:]).strip():
                raise InputError(f"{place}: {len(row)} cells under {needed} headers.")
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
            lines.append(line)
        return pl.DataFrame(rows, self.schema, orient="row"), np.array(lines, np.int64), reader.line_num


def regularity(sample: list[str], separator: str) -> tuple[int, int]:
    """Return how many rows `separator` cuts into the same number of cells, and that number."""
    try:
        widths = Counter(len(row) for row in csv.reader(sample, delimiter=separator) if len(row) > 1)
    except csv.Error:
        return 0, 0
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def blank_rows(text: pl.DataFrame) -> np.ndarray:
    return rows_like(text, [""] * text.width)


def rows_like(text: pl.DataFrame, row: Sequence[str]) -> np.ndarray:
    """Return which rows equal `row`, apart from spaces. One or two columns usually rule them all out."""
    alike = np.ones(text.height, np.bool_)
    for position, cell in enumerate(row):
        alike &= (text.to_series(position).str.strip_chars().fill_null("") == cell.strip()).to_numpy()
        if not alike.any():
            break
    return alike
