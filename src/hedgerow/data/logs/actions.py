"""Numbers for a log's actions, which may come to light only as it is read."""

from collections.abc import Sequence, Sized

import numpy as np
import polars as pl

from hedgerow.data.files.chunks import quote
from hedgerow.data.names import MISSING, action_key, action_name
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Picks

EMPTY, UNKNOWN = -1, -2
MAX_ACTIONS = 1_000_000
DASHES = {"-", "\N{EN DASH}", "\N{EM DASH}", "?"}  # as advice, these abstain


class Actions:
    """Numbers actions from 0. If they are `declared`, as a list or a count, there can be no others.

    Where people may have typed the names, `Cat` and `cat ` are one action, and `NA` is an empty cell.
    """

    def __init__(self, declared: int | Sequence[object] | None = None, *, typed: bool = True) -> None:
        self.names: list[str] = []
        self.typed, self.closed = typed, False
        self._by_name: dict[str, int] = {}
        self._by_key: dict[str, int] = {}
        self._logged: dict[int, str] = {}
        self._spellings = [(pl.Enum([]), np.zeros(0, np.int32))] * 2  # seen in advice, and as played
        if declared is not None:
            listed = range(declared) if isinstance(declared, int | np.integer) else declared
            if isinstance(listed, str) or not isinstance(listed, Sized) or not 0 < len(listed) <= MAX_ACTIONS:
                raise InputError(f"actions is a count or a list of 1 to {MAX_ACTIONS:,} names.")
            for name in map(self._name, listed):
                if name in self._by_name:
                    raise InputError(f"actions lists {quote(name)} twice.")
                self._add(name)
            self.closed = True

    def __len__(self) -> int:
        return len(self.names)

    @property
    def played(self) -> list[str]:
        """The declared actions or, without any, those that the log has played so far."""
        return self.names if self.closed else list(self._logged.values())

    @property
    def strays(self) -> list[str]:
        """Names that may be misspelt: a policy typed them, and they were neither declared nor played."""
        unsure = self.typed and not self.closed
        return [name for code, name in enumerate(self.names) if unsure and code not in self._logged]

    def codes(self, cells: pl.Series, *, logged: bool = False) -> Picks:
        """Each cell's number, EMPTY or UNKNOWN. `logged` marks the column of the actions played."""
        if cells.dtype.is_integer() and not cells.has_nulls() and len(cells):
            numbers = cells.to_numpy()
            if numbers.min() >= 0 and numbers.max() < len(numbers):
                counts = np.bincount(numbers.astype(np.int64, copy=False))
                table = np.zeros(len(counts), np.int32)
                table[counts > 0] = [self.code(str(n), logged=logged) for n in np.flatnonzero(counts)]
                return np.asarray(table[numbers])
        text = cells.cast(pl.String)
        spellings, table = self._spellings[logged]
        places = text.cast(spellings, strict=False)
        if places.null_count() > text.null_count():
            new = text.filter(places.is_null()).drop_nulls().unique(maintain_order=True)
            table = np.append(table, [self.code(spelling, logged=logged) for spelling in new]).astype(
                np.int32
            )
            spellings = pl.Enum(pl.concat([spellings.categories, new]))
            self._spellings[logged], places = (spellings, table), text.cast(spellings)
        return pl.Series(table).gather(places.to_physical()).fill_null(EMPTY).to_numpy()

    def code(self, spelling: str, *, logged: bool = False) -> int:
        name = spelling if spelling in self._by_name else self._name(spelling)
        code = self._by_name.get(name)
        if code is None and self.typed:
            if (key := _key(name)) in MISSING or (key in DASHES and not logged):
                return EMPTY
            code = self._by_key.get(key)
        if code is None:
            return EMPTY if not name else UNKNOWN if self.closed else self._add(name, logged)
        if logged and not self.closed and (other := self._logged.setdefault(code, name)) != name:
            raise InputError(
                f"The log has the actions {quote(other)} and {quote(name)}; to say whether they are one "
                "action or two, list all the actions."
            )
        return code

    def _name(self, spelling: object) -> str:
        return action_name(str(spelling)) if self.typed else str(spelling)

    def _add(self, name: str, logged: bool = False) -> int:
        if (code := len(self.names)) == MAX_ACTIONS:
            raise InputError(f"The log and its policies name over {MAX_ACTIONS:,} actions, the limit.")
        self.names.append(name)
        self._by_name[name] = code
        if self.typed:
            self._by_key.setdefault(_key(name), code)
        if logged:
            self._logged[code] = name
        return code


def _key(name: str) -> str:
    return action_key(name.removesuffix(".") or name)
