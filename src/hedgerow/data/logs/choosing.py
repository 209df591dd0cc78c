"""From what the user asked for, or from the log's own columns, to named policies."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from hedgerow.data.files.chunks import quote
from hedgerow.data.files.headers import find_column, list_names
from hedgerow.data.logs import columns as own
from hedgerow.data.logs import policies
from hedgerow.data.logs.batch import Batch
from hedgerow.data.logs.layout import Layout, find_layout, holds_fractions, names_actions
from hedgerow.data.logs.log import Log
from hedgerow.data.logs.policies import Policy
from hedgerow.errors import InputError

LOGGED, UNIFORM, ALWAYS, PLAYED = "logged", "uniform", "always:", "played:"
MAX_POLICIES = 10_000


class Chooser:
    """Looks at a log's first rows. `advisers` are the columns in which to look for policies unasked."""

    def __init__(self, log: Log, advisers: list[str] | None = None) -> None:
        self.log, self.ignored, self.joined = log, list[str](), advisers is not None
        self.advisers = advisers or ([] if log.format in ("open-bandit", "obp") else log.columns)
        self.sample = first_batch(log)

    @cached_property
    def layout(self) -> Layout:
        return (
            find_layout(self.sample.cells[self.log.columns], self.log.actions.played)
            if self.log.columns
            else {}
        )

    @cached_property
    def all_actions(self) -> list[int]:
        return self.log.all_actions()

    def choose(self, wanted: Any, incumbent: str | None = None) -> dict[str, Policy]:
        """`wanted` is None, names, a mapping from names to policies, or advice [T, N] or [T, N, K]."""
        if wanted is None:
            wanted = self._found() or [LOGGED, f"{ALWAYS}*" if self.log.format == "hedgerow" else UNIFORM]
        if isinstance(wanted, np.ndarray) and wanted.ndim in (2, 3):
            wanted = {str(i): wanted[:, i] for i in range(wanted.shape[1])}
        if isinstance(wanted, Mapping):
            pairs = [(str(name), self._make(str(name), given)) for name, given in wanted.items()]
        elif isinstance(wanted, str | list | tuple) and all(isinstance(name, str) for name in wanted):
            names = [
                name
                for text in ([wanted] if isinstance(wanted, str) else wanted)
                for name in self._each(text)
            ]
            pairs = [
                (name if name in self.layout else name.removeprefix(PLAYED), self._named(name))
                for name in names
            ]
        else:
            raise InputError(
                "policies is a list of names, or a dict from names to columns, arrays or functions."
            )
        if incumbent is not None and str(incumbent) not in dict(pairs):
            if incumbent not in (LOGGED, UNIFORM, *self.layout) and not str(incumbent).startswith(ALWAYS):
                raise InputError(
                    f"The incumbent {quote(incumbent)} is not {list_names(list(dict(pairs)), 'or')}."
                )
            pairs.append((incumbent, self._named(incumbent)))
        if not 0 < len(pairs) <= MAX_POLICIES:
            raise InputError(
                f"There are {len(pairs):,} policies; from 1 to {MAX_POLICIES:,} can be compared."
            )
        return dict(pairs)

    def _found(self) -> list[str]:
        found, advisers = list[str](), set(self.advisers)
        marked = any(name.startswith(own.ADVICE) for name in advisers)
        for name, place in self.layout.items():
            first = place if isinstance(place, str) else next(iter(place.values()))
            if first not in advisers:
                continue
            if marked:
                advises = first.startswith(own.ADVICE)
            elif isinstance(place, str):
                advises = names_actions(self.sample.cells[place], self.log.actions.played)
            else:
                advises = name not in ("loss", "reward")
            (found if advises else self.ignored).append(name)
        if self.joined and not found:
            raise InputError(
                f"The second table has no column of advice: {list_names(self.ignored)} name no action."
            )
        return found

    def _each(self, name: str) -> list[str]:
        if name != f"{ALWAYS}*":
            return [name]
        return [ALWAYS + self.log.actions.names[code] for code in self.all_actions]

    def _make(self, name: str, given: Any) -> Policy:
        if isinstance(given, str):
            return self._named(given)
        if callable(given):
            return policies.function(name, given, self.log.columns, self.log.actions)
        try:
            values = np.asarray(given)
        except ValueError:
            raise InputError(f"The rows of policy {quote(name)} differ in length.") from None
        return policies.array(name, values, self.log.actions)

    def _named(self, name: str) -> Policy:
        actions = self.log.actions
        if name not in self.layout:
            if name == LOGGED:
                return policies.logged()
            if name == UNIFORM:
                return policies.uniform([] if self.log.format in ("vw-adf", "dsjson") else self.all_actions)
            if name.startswith(ALWAYS):
                return policies.always(policies.known_codes([name.removeprefix(ALWAYS)], actions)[0])
            if name.startswith(PLAYED):
                return policies.played_column(
                    find_column(name.removeprefix(PLAYED), self.log.columns, "The log")
                )
            choices = [*self.layout, LOGGED, UNIFORM]
            return self._named(find_column(name.removeprefix(own.ADVICE), choices, "The log"))
        place = self.layout[name]
        if not isinstance(place, str):
            return policies.group(place, actions)
        cells = self.sample.cells[place]
        if holds_fractions(cells, actions.played):
            raise InputError(
                f"Column {quote(place)} holds fractions, not actions; if they are a policy's chances of "
                f"the action played, name it as {quote(PLAYED + place)}."
            )
        return policies.column(place, actions)


def first_batch(log: Log) -> Batch:
    batch = next(log.batches(log.columns), None)
    if batch is None:
        raise no_rows(log)
    return batch


def no_rows(log: Log) -> InputError:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in log.tally.skipped.items())
    return InputError(f"The log has no usable rows{f' (skipped: {reasons})' if reasons else ''}.")
