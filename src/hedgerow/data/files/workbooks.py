"""One sheet of an Excel or OpenDocument workbook. The formats cannot be streamed, so it is read whole."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from hedgerow.data.files.chunks import CHUNK_CELLS, Rows, select_cells
from hedgerow.data.files.delimited import blank_rows
from hedgerow.data.files.headers import HEADER_ROWS, count_expected, find_header
from hedgerow.errors import InputError
from hedgerow.phrases import list_names, quote

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class SheetReader:
    """The sheet that was asked for, or else the only one with the expected headers."""

    def __init__(self, path: Path, expect: Sequence[str], sheet: str | None) -> None:
        sheets = read_sheets(path, sheet)
        tops = {name: cells.head(HEADER_ROWS).rows() for name, cells in sheets.items()}
        fitting = [name for name, rows in tops.items() if any(count_expected(row, expect) for row in rows)]
        names = fitting or [name for name, rows in tops.items() if rows] or list(sheets)
        if len(names) > 1 and (fitting or not expect):
            raise InputError(f"{path.name} has tables on {list_names(names)}; choose one with --sheet.")
        self.cells = sheets[names[0]]
        self.header_row = find_header(tops[names[0]], expect, path.name)
        self.header = self.cells.row(self.header_row)

    def read(self, positions: dict[str, int]) -> Iterator[Rows]:
        """Yield the columns at `positions`, without blank rows."""
        step = max(CHUNK_CELLS // self.cells.width, 1)
        for start in range(self.header_row + 1, self.cells.height, step):
            cells = self.cells.slice(start, step)
            kept = ~blank_rows(cells)
            yield select_cells(cells, positions, kept), np.flatnonzero(kept) + start + 1


def read_sheets(path: Path, only: str | None) -> dict[str, pl.DataFrame]:
    """Return the cells of every sheet, or of the `only` one, as text."""
    try:
        book = fastexcel.read_excel(path)
        if only not in (None, *(names := book.sheet_names)):
            raise InputError(f"{path.name} has no sheet {quote(only)}; it has {list_names(names)}.")
        return {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in names
            if only in (None, name)
        }
    except fastexcel.FastExcelError as error:
        raise InputError(f"{path.name} cannot be read: {str(error).splitlines()[0]}.") from None
