"""The content of a report, independent of how it is shown. Every string is plain text, never markup."""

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
