"""How the names of actions and columns are compared, and how messages show them."""

import difflib
import re
import unicodedata
from collections.abc import Collection
from decimal import Context, Decimal
from functools import lru_cache

from hedgerow.errors import InputError
from hedgerow.phrases import list_names, quote

# What R, pandas, SQL and spreadsheets write for an empty cell, as `action_key` spells it.
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})

WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}|(-?\d+)\.0+")
DECIMAL = re.compile(r"[-+]?\d{1,30}([.,]\d{1,30})?(e[-+]\d\d?)?")
INVISIBLE = re.compile("[\u200b\u2060\ufeff]")


def tidy(text: str) -> str:
    """Return `text` without invisible characters and extra spaces."""
    return " ".join(unicodedata.normalize("NFC", INVISIBLE.sub("", text)).split())


@lru_cache(maxsize=256)  # One lookup asks about the same spelling several times.
def action_name(text: str) -> str:
    """Return the spelling to show. `3` and `3.0` have one name, as do `cat` and `cat `."""
    name = tidy(text)
    whole = WHOLE.fullmatch(name)
    return (whole[1] or whole[2]) if whole else name


@lru_cache(maxsize=256)
def action_key(text: str) -> str:
    """Return the name without its case, final full stop and number format, so that `B.` matches `b`."""
    key = unicodedata.normalize("NFKC", action_name(text)).casefold().replace("\N{MINUS SIGN}", "-")
    key = key.removesuffix(".") or key
    return f"{Decimal(key.replace(',', '.')).normalize(Context(60)):f}" if DECIMAL.fullmatch(key) else key


def column_key(header: str) -> str:
    """Return the header without its case and spacing, so that `True Label` matches `true_label`."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", tidy(header)).casefold())


def find_column(name: str, columns: Collection[str], source: str) -> str:
    """Return `name` if it is a column of `source`, or else the only column with the same key."""
    if name in columns:
        return name
    key = column_key(name)
    matches = [column for column in columns if column_key(column) == key]
    if len(matches) == 1:
        return matches[0]
    if close := matches or difflib.get_close_matches(name, columns):
        raise InputError(f"{source} has no column {quote(name)}; did you mean {list_names(close, 'or')}?")
    raise InputError(f"{source} has no column {quote(name)}; it has {list_names(list(columns))}.")
