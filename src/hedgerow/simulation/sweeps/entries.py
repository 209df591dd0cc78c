"""Parse a sweep's lists of algorithms and environments, and expand their grids of settings."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec

from hedgerow.errors import InputError

MAX_ENTRIES = 100_000


@dataclass(frozen=True)
class Entry:
    """One algorithm or environment, with one value for each of its settings."""

    name: str
    label: str
    settings: dict[str, Any]


def read_entries(kind: str, given: Any) -> list[Entry]:
    """Expand every item's grid. Entries that share a label are told apart by the settings that differ."""
    entries: list[Entry] = []
    for number, item in enumerate(as_list(given), 1):
        with error_context(f"{kind} {number}"):
            entries += expand(item, MAX_ENTRIES - len(entries))
    if not entries:
        raise InputError(f"list at least one {kind}")
    by_label = defaultdict(list)
    for entry in entries:
        by_label[entry.label].append(entry.settings)
    varied = {label: varied_keys(group) for label, group in by_label.items()}
    entries = [with_settings_in_label(entry, varied[entry.label]) for entry in entries]
    label, uses = Counter(entry.label for entry in entries).most_common(1)[0]
    if uses > 1:
        raise InputError(f"the {kind} {label} is listed twice")
    return entries


def expand(item: Any, limit: int) -> list[Entry]:
    """Return an entry for each combination in the item's grid, of which there may be at most `limit`."""
    settings = dict(item) if isinstance(item, dict) else {"name": item}
    name, grid = settings.pop("name", None), settings.pop("grid", {})
    label = settings.pop("as", name)
    if not isinstance(name, str) or not isinstance(label, str):
        raise InputError('it needs a name, as in name = "...", and any `as` must be text too')
    if not isinstance(grid, dict) or not all(isinstance(values, list) and values for values in grid.values()):
        raise InputError("a grid gives each setting a list of values, as in grid.actions = [2, 10]")
    if both := sorted(settings.keys() & grid.keys()):
        raise InputError(f"{both[0]} is set both in the grid and outside it")
    if math.prod(map(len, grid.values())) > limit:
        raise InputError(f"its grid brings the sweep past {MAX_ENTRIES:,} combinations")
    points = itertools.product(*grid.values())
    return [Entry(name, label, settings | dict(zip(grid, point, strict=True))) for point in points]


def varied_keys(group: list[dict[str, Any]]) -> set[str]:
    """Return the settings whose values differ within `group`."""
    keys = {key for settings in group for key in settings}
    return {key for key in keys if any(settings.get(key) != group[0].get(key) for settings in group)}


def with_settings_in_label(entry: Entry, keys: set[str]) -> Entry:
    shown = ", ".join(f"{key}={as_text(value)}" for key, value in entry.settings.items() if key in keys)
    return Entry(entry.name, f"{entry.label}({shown})", entry.settings) if shown else entry


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return value


def check_keys(given: Collection[str], known: Collection[str], needed: Collection[str]) -> None:
    """Raise `InputError` if a given key is not known, or a needed key is not given."""
    if unknown := [key for key in given if key not in known]:
        choices = f"choose from {', '.join(known)}" if known else "it takes none"
        raise InputError(f"there is no setting {unknown[0]!r}; {choices}")
    if missing := [key for key in needed if key not in given]:
        raise InputError(f"it needs {' and '.join(missing)}")


@contextmanager
def error_context(name: str) -> Iterator[None]:
    """Prefix the message of any `InputError` with `name`, to say where in the sweep it arose."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
