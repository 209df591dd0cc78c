"""The names of the experts, or of the actions. A position never changes: a retired member keeps its own."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hedgerow import checks
from hedgerow.core.types import Name
from hedgerow.errors import ConflictError, InputError
from hedgerow.kernels.arrays import Flags

MAX_MEMBERS = 1_000_000


class NameIndex:
    def __init__(self, kind: str, given: int | Iterable[Name]) -> None:
        self.kind = kind
        if isinstance(given, str | bytes | Mapping | set | frozenset):
            raise InputError(f"{kind}s must be a count or a list of names, not a {type(given).__name__}")
        if isinstance(given, Iterable):
            self.names = [self.checked(name) for name in given]
            checks.whole(f"the number of {kind}s", len(self.names), 1, MAX_MEMBERS)
        else:
            self.names = list(range(checks.whole(f"{kind}s", given, 1, MAX_MEMBERS)))
        self.positions: dict[Any, int] = dict(zip(self.names, range(len(self.names)), strict=True))
        if len(self.positions) < len(self.names):
            raise InputError(f"the {kind} {Counter(self.names).most_common(1)[0][0]!r} is listed twice")
        self.retired: Flags = np.zeros(len(self.names), np.bool_)
        self.array = np.array(self.names, np.int64 if set(map(type, self.names)) == {int} else object)
        self.has_numbers = not all(isinstance(name, str) for name in self.names)

    def __len__(self) -> int:
        return len(self.names)

    def checked(self, name: Any) -> Name:
        name = name.item() if isinstance(name, np.generic) else name
        if isinstance(name, str) and (name.isascii() or name.encode(errors="replace").decode() == name):
            return str.__str__(name)
        if isinstance(name, int | float) and abs(name) < 2**63:
            return name
        is_model = callable(name) or hasattr(name, "predict")
        hint = "; hedgerow.Panel makes models and functions into experts" * is_model
        rule = "valid Unicode text or a finite number"
        raise InputError(f"an {self.kind}'s name must be {rule}, not {name!r}{hint}")

    def position(self, name: Any) -> int:
        """Return a member's position. Where no name is a number, a position may stand for its name."""
        try:
            return self.positions[name]
        except (KeyError, TypeError):
            if not self.has_numbers and isinstance(name, int | np.integer) and 0 <= name < len(self):
                return int(name)
        known = ", ".join(map(repr, self.names[:8])) + ", ..." * (len(self) > 8)
        raise InputError(f"there is no {self.kind} {name!r:.80}; the {self.kind}s are {known}")

    def with_member(self, name: Name) -> "NameIndex":
        """Return a copy in which `name` is active: it is appended, or back in its old position."""
        if (name := self.checked(name)) in self.positions and not self.retired[self.positions[name]]:
            raise ConflictError(f"there is already an {self.kind} {name!r}")
        grown = NameIndex(self.kind, self.names if name in self.positions else [*self.names, name])
        grown.retired[: len(self)] = self.retired
        grown.retired[grown.positions[name]] = False
        return grown

    def retire(self, name: Name) -> Name:
        """Retire a member, and return its own name, for which a position may have stood."""
        position = self.position(name)
        if not self.retired[position] and self.retired.sum() == len(self) - 1:
            raise InputError(f"{name!r} is the last active {self.kind}")
        self.retired[position] = True
        return self.names[position]
