"""Numbers as people type them: `0,5`, `50%`, `$1,200.50`, `(3)`, `TRUE`."""

import polars as pl

TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
AMBIGUOUS = r"^[-+]?[1-9]\d{0,2},\d{3}$"  # 1,234 is a thousand and more in London, one and a bit in Paris
GROUPED_BY_COMMAS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
GROUPED_BY_POINTS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
DECIMAL_COMMA = r"^[-+]?\d*,\d+(e[-+]?\d+)?$"


def parse_numbers(cells: pl.Series) -> pl.Series:
    """Float64, with null for a cell that is empty, no number, or ambiguous given the rest of `cells`."""
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells.cast(pl.Float64)
    text = cells.cast(pl.String)
    plain = text.cast(pl.Float64, strict=False)
    if plain.null_count() == text.null_count():
        return plain
    spellings = text.drop_nulls().unique()
    return text.replace_strict(spellings, parse_typed(spellings), default=None, return_dtype=pl.Float64)


def may_group_by_points(cells: pl.Series) -> bool:
    """Whether each point could mark thousands, as in 2.087, with no comma in the column to settle it."""
    marked = cells.filter(cells.str.contains("[.,]")).str.strip_chars()
    return bool(len(marked) and marked.str.contains(r"^[-+]?[1-9]\d{0,2}\.\d{3}$").all())


def has_decimal_commas(frame: pl.DataFrame) -> bool:
    text = (cells for cells in frame.iter_columns() if cells.dtype == pl.String)
    return any((cells.str.contains(DECIMAL_COMMA) & ~cells.str.contains(AMBIGUOUS)).any() for cells in text)


def parse_typed(text: pl.Series) -> pl.Series:
    text = text.str.normalize("NFKC").str.to_lowercase().str.strip_chars().replace(TRUTHS)
    text = text.str.replace_all(r"\s*\p{Sc}\s*", "").str.replace_all("[\u2212\u2013]", "-")
    text = text.str.replace_all(r"[ '\u2019](\d{3})\b", "$1")
    text = text.str.replace(r"^\((.*)\)$", "-$1").str.replace(r"^(.*\d)-$", "-$1")
    divisor = text.str.ends_with("%").cast(pl.Float64) * 99 + 1
    return with_decimal_points(text.str.replace(r"\s*%$", "")).cast(pl.Float64, strict=False) / divisor


def with_decimal_points(text: pl.Series) -> pl.Series:
    """Settle what a comma means from the cells that allow only one reading."""
    by_commas, by_points = text.str.contains(GROUPED_BY_COMMAS), text.str.contains(GROUPED_BY_POINTS)
    certain = ~text.str.contains(AMBIGUOUS)
    marks_decimals = (
        certain & (text.str.contains(DECIMAL_COMMA) | (by_points & text.str.contains(",")))
    ).any()
    marks_thousands = (certain & by_commas).any()
    if marks_decimals and not marks_thousands:
        ungrouped = text.str.replace_all(".", "", literal=True).zip_with(by_points, text)
        return ungrouped.str.replace(",", ".", literal=True)
    if marks_thousands and not marks_decimals:
        return text.str.replace_all(",", "", literal=True).zip_with(by_commas, text)
    return text
