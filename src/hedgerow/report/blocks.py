"""The content of a report, independent of how it is shown. Every string is plain text, never markup."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Lead:
    """The main result, which is shown larger than the rest."""

    text: str


@dataclass(frozen=True)
class Note:
    """Small print, such as a definition, an assumption or a credit."""

    text: str


@dataclass(frozen=True)
class Caution:
    """A warning that the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Facts:
    """A few headline figures, keyed by their labels."""

    figures: dict[str, str]


@dataclass(frozen=True)
class TableBlock:
    """A table of formatted cells. The columns listed in `left` are aligned left, and the rest right."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    highlight: Sequence[int] = ()  # The rows at these positions are emphasised.
    left: Sequence[int] = (0,)


@dataclass(frozen=True)
class Chart:
    """A plot. It is drawn only for HTML, so printing a report never loads Matplotlib."""

    draw: Callable[[], "Figure"]
    caption: str


@dataclass(frozen=True)
class Section:
    """A group of blocks under a title."""

    title: str
    blocks: Sequence["Block"]


Block = str | Lead | Note | Caution | Facts | TableBlock | Chart | Section  # A string is a paragraph.

CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Return `text` with a space for each control character, so that it cannot drive a terminal."""
    return CONTROL_CHARACTERS.sub(" ", text)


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
