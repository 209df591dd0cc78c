"""When two spellings name one action, or one column."""

import re
import unicodedata
from decimal import Context, Decimal

import polars as pl

# What R, pandas, SQL and spreadsheets write for an empty cell, as `action_key` spells it.
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})

WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}|(-?\d+)\.0+")
DECIMAL = re.compile(r"[-+]?\d{1,30}([.,]\d{1,30})?(e[-+]\d\d?)?")
INVISIBLE = re.compile("[\u200b\u2060\ufeff]")


def tidy(text: str) -> str:
    """`text` without the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", INVISIBLE.sub("", text)).split())


def action_name(text: str) -> str:
    """The spelling to show. Cells with one name are always one action: `3` and `3.0`, `cat` and `cat `."""
    name = tidy(text)
    whole = WHOLE.fullmatch(name)
    return (whole[1] or whole[2]) if whole else name


def action_key(text: str) -> str:
    """Cells with one key are one action unless a file plainly tells them apart: `Cat` and `cat`."""
    key = unicodedata.normalize("NFKC", action_name(text)).casefold().replace("\N{MINUS SIGN}", "-")
    return f"{Decimal(key.replace(',', '.')).normalize(Context(60)):f}" if DECIMAL.fullmatch(key) else key


def action_keys(cells: pl.Series) -> pl.Series:
    """`action_key` of each cell of any type, and null for an empty one. Each spelling is examined once."""
    text = cells.cast(pl.String)
    keys = {spelling: action_key(spelling) for spelling in text.drop_nulls().unique()}
    present = {spelling: key for spelling, key in keys.items() if key not in MISSING}
    return text.replace_strict(present, default=None, return_dtype=pl.String)


def column_key(header: str) -> str:
    """`True Label`, `true_label` and `trueLabel` have one key."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", tidy(header)).casefold())
