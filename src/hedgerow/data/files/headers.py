"""Finding a table's header under its title rows, and a column in the header."""

import difflib
from collections import Counter
from collections.abc import Sequence
from statistics import median_low

from hedgerow.data.files.chunks import quote
from hedgerow.data.names import column_key, tidy
from hedgerow.errors import InputError

SAMPLE_ROWS = 60  # the header is among this many first rows
MAX_COLUMNS = 200_000

Row = Sequence[str | None]


def count_expected(row: Row, expect: Sequence[str]) -> int:
    """How many different cells are expected headers. An expected name that ends in a colon is a prefix."""
    keys = {column_key(name) for name in expect}
    prefixes = tuple(key for key in keys if key.endswith(":"))
    found = (column_key(cell) for cell in set(row) if cell)
    return sum(key in keys or key.startswith(prefixes) for key in found)


def find_header(rows: Sequence[Row], expect: Sequence[str], source: str) -> int:
    """The first row with the most expected names or, failing that, the first as wide as the data."""
    reaches = [max((i + 1 for i, cell in enumerate(row) if cell and cell.strip()), default=0) for row in rows]
    filled = [reach for reach in reaches if reach]
    if not filled:
        raise InputError(f"{source} is empty.")
    usual = median_low(filled[len(filled) // 2 :])
    return max(range(len(rows)), key=lambda i: (count_expected(rows[i], expect), reaches[i] >= usual))


def name_columns(header: Row, source: str) -> dict[str, int]:
    """Each named column's position. A column with no header, such as a saved index, is left out."""
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{source} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
    names = [tidy(cell or "") for cell in header]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(f"{source} has {count} columns named {quote(name)}.")
    return {name: position for position, name in enumerate(names) if name}


def find_column(name: str, columns: Sequence[str], source: str) -> str:
    """The header that `name` means: itself, or the only one that differs just in case and spacing."""
    if name in columns:
        return name
    key = column_key(name)
    matches = [column for column in columns if column_key(column) == key]
    if len(matches) == 1:
        return matches[0]
    if close := matches or difflib.get_close_matches(name, columns):
        raise InputError(f"{source} has no column {quote(name)}; did you mean {list_names(close, 'or')}?")
    raise InputError(f"{source} has no column {quote(name)}; it has {list_names(columns)}.")


def list_names(names: Sequence[str], conjunction: str = "and", most: int = 6) -> str:
    shown = [quote(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return (
        f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}" if len(shown) > 1 else "".join(shown) or "none"
    )
