"""What a report says, apart from how it is shown. Every string is plain text, never markup."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Lead:
    """The answer, set larger than the rest."""

    text: str


@dataclass(frozen=True)
class Note:
    """Small print: a definition, an assumption or a credit."""

    text: str


@dataclass(frozen=True)
class Caution:
    """Something the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Facts:
    """A few headline figures, by their labels."""

    figures: dict[str, str]


@dataclass(frozen=True)
class Table:
    """Formatted cells. Columns listed in `left` are text; the rest are numbers, aligned right."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    highlight: Sequence[int] = ()  # rows
    left: Sequence[int] = (0,)


@dataclass(frozen=True)
class Chart:
    """A plot. It is drawn only for a page, so printing a report never loads Matplotlib."""

    draw: Callable[[], "Figure"]
    caption: str


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]


Block = str | Lead | Note | Caution | Facts | Table | Chart | Section  # a string is a paragraph

CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` with a space for each character that a terminal would obey rather than show."""
    return CONTROLS.sub(" ", text)


def number(value: float | None, digits: int = 3) -> str:
    """About `digits` significant digits and all of the whole part: 12,346 and 0.0123. A dash for none."""
    if value is None or math.isnan(value):
        return "-"
    if value == 0 or not 1e-6 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def percent(share: float | None, decimals: int = 1) -> str:
    return "-" if share is None or math.isnan(share) else f"{share:z.{decimals}%}"


def count(amount: int, noun: str) -> str:
    """'1 round', '1,200 rounds'."""
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"
