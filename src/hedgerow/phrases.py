"""Numbers and names as they appear in sentences."""

import math
from collections.abc import Sequence

UNITS = {"year": 31_557_600, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}


def number(value: float | None, digits: int = 3) -> str:
    """Format `value` with its whole part and at least `digits` significant digits. None and NaN give a dash.

    >>> number(12345.6), number(0.012345), number(None)
    ('12,346', '0.0123', '-')
    """
    if value is None or math.isnan(value):
        return "-"
    if value == 0 or not 1e-6 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def percent(share: float | None, decimals: int = 1) -> str:
    """Format a share as a percentage. None and NaN give a dash."""
    return "-" if share is None or math.isnan(share) else f"{share:z.{decimals}%}"


def count(amount: int, noun: str) -> str:
    """Format an amount with its noun, as in '1 round' or '1,200 rounds'."""
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def duration(seconds: float) -> str:
    """Return a length of time in its largest unit of which there are two, as in '36 hours'."""
    unit = next((unit for unit, length in UNITS.items() if seconds >= 2 * length), "second")
    return count(max(round(seconds / UNITS[unit]), 1), unit)


def quote(cell: object) -> str:
    """Return a cell or a header in a short, printable form for a message."""
    text = str(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def list_names(names: Sequence[str], conjunction: str = "and", limit: int = 6) -> str:
    """Return a phrase such as "'a', 'b' and 3 more" for a message."""
    return joined([*map(quote, names[:limit]), *names[limit:]] or ["none"], conjunction, limit)


def joined(words: Sequence[str], conjunction: str = "and", limit: int = 5) -> str:
    """Return a phrase such as "a, b and 3 more"."""
    *first, last = words if len(words) <= limit else [*words[:limit], f"{len(words) - limit:,} more"]
    return f"{', '.join(first)} {conjunction} {last}" if first else last
