"""Which action a cell names, and when it abstains. Every reader of tables, logs and frames asks here."""

from collections.abc import Callable, Iterable
from typing import Literal

from hedgerow.data.names import MISSING, action_key, action_name
from hedgerow.errors import InputError
from hedgerow.phrases import list_names

ABSTAIN, UNKNOWN = -1, -2  # These are the codes of cells that name no action.
ABSTENTIONS = MISSING | {"none", "-", "\N{EN DASH}", "\N{EM DASH}", "?"}
MAX_ACTIONS = 1_000_000

Matching = Literal["loose", "exact", "verbatim"]


class ActionResolver:
    """Gives each action a code from 0, and finds the code that a cell means.

    A cell means the action of its name or, failing that, the only action with its key (see `names`). If
    there is none, a word such as `NA`, `none` or `-` abstains.

    Args:
        declared: All the actions. Without them, each new name adds an action.
        matching: "loose" ignores case and a final full stop, and "exact" ignores only spacing and a
            trailing `.0`. "verbatim" is for logs that programs wrote: it ignores nothing, and only an
            empty cell abstains.
    """

    def __init__(self, declared: Iterable[object] | None = None, matching: Matching = "loose") -> None:
        self.names: list[str] = []
        self.closed, self.matching = declared is not None, matching
        # This holds the code of each name seen as a label or as an action played.
        self.observed: dict[str, int] = {}
        self.advised: set[int] = set()
        self.abstentions: set[str] = set()  # These cells of advice were read as abstaining.
        self._name: Callable[[str], str] = str if matching == "verbatim" else action_name
        self._key = action_key if matching == "loose" else self._name
        self._by_name: dict[str, int] = {}
        self._by_key: dict[str, int] = {}
        for action in () if declared is None else declared:
            self.declare(str(action))

    def __len__(self) -> int:
        return len(self.names)

    def declare(self, spelling: str) -> int:
        """Return the code of the action with this name. A new name is a new action, whatever its key."""
        if (name := self._name(spelling)) not in self._by_name:
            if (code := len(self.names)) == MAX_ACTIONS:
                raise InputError(f"There are more than {MAX_ACTIONS:,} actions, which is the limit.")
            self.names.append(name)
            self._by_name[name] = code
            if name in self.observed:  # It was merged with another spelling until now.
                self.observed[name] = code
            key = self._key(name)
            self._by_key[key] = UNKNOWN if key in self._by_key else code
        return self._by_name[name]

    def find(self, cell: str) -> int:
        """Return the cell's code, ABSTAIN or UNKNOWN, without adding an action."""
        if (name := cell) in self._by_name or (name := self._name(cell)) in self._by_name:
            return self._by_name[name]
        abstains = not name if self.matching == "verbatim" else action_key(name) in ABSTENTIONS
        return self._by_key.get(self._key(name), ABSTAIN if abstains else UNKNOWN)

    def resolve(self, name: str) -> int:
        """Return the code of a name that cannot abstain, such as the ACTION in a header, or UNKNOWN."""
        if (code := self.find(name)) >= 0:
            return code
        return UNKNOWN if self.closed or not name else self.declare(name)

    def resolve_advice(self, cell: str) -> int:
        """Return the code of an expert's advice, ABSTAIN or UNKNOWN."""
        if (code := self.find(cell)) == ABSTAIN:
            self.abstentions.add(cell)
        else:
            self.advised.add(code := self.resolve(cell) if code == UNKNOWN else code)
        return code

    def resolve_observed(self, cell: str) -> int:
        """Return the code of a label or of an action played, ABSTAIN if it is missing, or UNKNOWN.

        Here `none` and `-` are actions. Only an empty cell is missing, or `NA` if matching is loose.
        """
        if cell in self.observed:
            return self.observed[cell]
        key = self._key(cell)
        if (not key or (self.matching == "loose" and key in MISSING)) and self.find(cell) < 0:
            return ABSTAIN
        if (code := self.resolve(cell)) >= 0:
            self.observed[self._name(cell)] = code
        return code

    def merged_spellings(self) -> str:
        """Return the first observed names that were merged into one action, as a phrase, or else ""."""
        first: dict[int, str] = {}
        for name, code in self.observed.items():
            if first.setdefault(code, name) != name:
                return list_names([first[code], name])
        return ""
