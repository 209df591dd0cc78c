"""Numbers as people type them: `0,5`, `50%`, `$1,200.50`, `(3)`, `TRUE`.

Only a cell such as `1,234` or `1.234` can be read two ways. Its whole column decides which, so the result
never depends on where a file's chunks break.
"""

import math
import re
from collections.abc import Callable, Collection
from typing import Any

import polars as pl

from hedgerow.data.names import MISSING, action_key
from hedgerow.errors import InputError

BOOLEANS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}%?$"
COMMA_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?%?$"
POINT_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?%?$"
# Each pattern matches the cells that show its decimal mark, unless they are ambiguous.
DECIMAL_MARKS = {
    ".": rf"^[-+]?(\d+\.\d*|\.\d+)(e[-+]?\d+)?%?$|{COMMA_THOUSANDS}",
    ",": r"^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+(e[-+]?\d+)?%?$",
}

# What replaces the separator in an ambiguous cell: "." for a decimal mark, "" for thousands, "?" to refuse.
Separators = dict[str, str]


def read_numbers(cells: pl.Series, separators: Callable[[], Separators] | None = None) -> pl.Series:
    """Return floats, with null for an empty cell, such as `NA`, and NaN for any other that is no number.

    `separators` says how to read ambiguous cells. It may read the whole table, so it is called only if these
    cells leave the question open. Without it, `1,000` is 1, as it must be in a column of probabilities.
    """
    typed = cells.dtype.is_numeric() or cells.dtype == pl.Boolean
    text = cells if typed else cells.cast(pl.String)
    values = text.cast(pl.Float64, strict=False)
    plain = values.null_count() == text.null_count()
    if typed or (plain and (not separators or _shows_decimal_point(text) or separators()["."] == ".")):
        return values.fill_nan(None) if math.isnan(values.sum()) else values
    spellings = text.drop_nulls().unique()
    numbers = _parse(normalise(spellings), separators).fill_null(math.nan)
    missing = [cell for cell in spellings.filter(numbers.is_nan()) if action_key(cell) in MISSING]
    numbers = numbers.set(spellings.is_in(missing), None)
    return text.replace_strict(spellings, numbers, default=None, return_dtype=pl.Float64)


def checked_bounds(bounds: Any) -> tuple[float, float]:
    """Return the lowest and the highest outcome that is possible. Without `bounds`, they are 0 and 1."""
    try:
        low, high = map(float, (0, 1) if bounds is None else bounds)
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 < high - low < math.inf:
        raise InputError(f"Bounds must be two finite numbers, the lower first, not bounds={bounds!r}.")
    return low, high


def decimal_marks(text: pl.Series) -> set[str]:
    """Return the decimal marks used by the cells that can be read only one way."""
    return _marks_in(normalise(text.filter(text.str.contains(r"^.{0,40}[.,].{0,40}$")).unique()))


def choose_separators(column: Collection[str], table: Collection[str]) -> Separators:
    """Return how to read ambiguous cells, given the decimal marks of their `column` and of its `table`."""
    if column:
        return {mark: "." if mark in column else "" for mark in ".,"}
    return {".": "?" if "," in table else ".", ",": "?"}


def normalise(text: pl.Series) -> pl.Series:
    """Return the cells without currencies and spaces, and with any minus sign in front."""
    text = text.str.normalize("NFKC").str.to_lowercase().str.strip_chars().replace(BOOLEANS)
    text = text.str.replace_all(r"\s*\p{Sc}\s*", "").str.replace_all("[\u2212\u2013]", "-")
    text = text.str.replace_all(r"[ '\u2019](\d{3})\b", "$1").str.replace(r"\s+%$", "%")
    return text.str.replace(r"^\((.*)\)$", "-$1").str.replace(r"^(.*\d)-$", "-$1")


def _marks_in(text: pl.Series) -> set[str]:
    clear = text.filter(~text.str.contains(AMBIGUOUS))
    return {mark for mark, pattern in DECIMAL_MARKS.items() if clear.str.contains(pattern).any()}


def _shows_decimal_point(text: pl.Series) -> bool:
    """Return whether plain numbers have no point, or have one that cannot be a thousands separator."""
    if any(cell and "." in cell and not re.match(AMBIGUOUS, cell) for cell in text.head(20).to_list()):
        return True
    pointed = text.filter(text.str.contains(".", literal=True))
    return not len(pointed) or not pointed.head(1000).str.contains(AMBIGUOUS).all()


def _parse(text: pl.Series, separators: Callable[[], Separators] | None) -> pl.Series:
    ambiguous = text.str.contains(AMBIGUOUS)
    used = set(text.filter(ambiguous).str.extract("([.,])").unique())
    chosen = separators() if separators and used and not used <= _marks_in(text) else {",": "."}
    digits = text.str.replace(",", ".", literal=True)
    for matches, replacements in [
        (text.str.contains(COMMA_THOUSANDS), {",": ""}),
        (text.str.contains(POINT_THOUSANDS), {".": "", ",": "."}),
        (ambiguous, chosen),
    ]:
        digits = text.str.replace_many(replacements).zip_with(matches, digits) if matches.any() else digits
    divisor = text.str.ends_with("%").cast(pl.Float64) * 99 + 1
    return digits.str.strip_suffix("%").cast(pl.Float64, strict=False) / divisor
