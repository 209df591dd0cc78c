"""Finding a table's header below its title rows."""

from collections import Counter
from collections.abc import Sequence
from statistics import median_low

from hedgerow.data.names import column_key, tidy
from hedgerow.errors import InputError
from hedgerow.phrases import quote

HEADER_ROWS = 60  # The header is among this many first rows.
MAX_COLUMNS = 200_000

Row = Sequence[str | None]


def count_expected(row: Row, expect: Sequence[str]) -> int:
    """Return how many different cells are expected headers. A name that ends in a colon is a prefix."""
    keys = {column_key(name) for name in expect}
    prefixes = tuple(key for key in keys if key.endswith(":"))
    found = (column_key(cell) for cell in set(row) if cell)
    return sum(key in keys or key.startswith(prefixes) for key in found)


def find_header(rows: Sequence[Row], expect: Sequence[str], source: str) -> int:
    """Return the first row with the most expected names or, failing that, the first as wide as the data."""
    widths = [max((i + 1 for i, cell in enumerate(row) if cell and cell.strip()), default=0) for row in rows]
    if not (filled := [width for width in widths if width]):
        raise InputError(f"{source} is empty.")
    usual = median_low(filled[len(filled) // 2 :])
    return max(range(len(rows)), key=lambda i: (count_expected(rows[i], expect), widths[i] >= usual))


def name_columns(header: Row, source: str) -> dict[str, int]:
    """Return each named column's position. A column with no header, such as a saved index, is left out."""
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{source} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
    names = [tidy(cell or "") for cell in header]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(f"{source} has {count} columns named {quote(name)}.")
    return {name: position for position, name in enumerate(names) if name}
