"""From what the user asked for, or from the log's own columns, to named policies."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from hedgerow.data.layout import AdviceColumns
from hedgerow.data.logs import policies
from hedgerow.data.logs.columns import ADVICE
from hedgerow.data.logs.log import Log
from hedgerow.data.logs.policies import CandidatePolicy
from hedgerow.data.names import find_column
from hedgerow.data.sample import ColumnSample, holds_actions, holds_fractions
from hedgerow.errors import InputError
from hedgerow.phrases import list_names, quote

LOGGED, UNIFORM, ALWAYS, PLAYED = "logged", "uniform", "always:", "played:"
MAX_POLICIES = 10_000
SAMPLE_ROWS = 2000


class PolicySelector:
    """Makes the policies to compare on a log, using its first batch to tell what its columns hold."""

    def __init__(self, log: Log) -> None:
        self.log, self.first_cells = log, next(log.batches(log.columns)).cells
        self.ignored: list[str] = []  # These columns were not taken for policies.

    def select(self, wanted: Any, incumbent: str | None = None) -> dict[str, CandidatePolicy]:
        """Return the policies by name, with the `incumbent` among them.

        `wanted` is None, one or more names, a mapping from names to policies, or advice [T, N] or [T, N, K].
        """
        if wanted is None:
            wanted = self._detect() or [LOGGED, f"{ALWAYS}*" if self.log.format == "hedgerow" else UNIFORM]
        if isinstance(wanted, np.ndarray) and wanted.ndim in (2, 3):
            wanted = {str(i): wanted[:, i] for i in range(wanted.shape[1])}
        wanted = [wanted] if isinstance(wanted, str) else wanted
        if isinstance(wanted, list | tuple) and all(isinstance(name, str) for name in wanted):
            names = [name for pattern in wanted for name in self._expand(pattern)]
            wanted = {name if name in self._layout else name.removeprefix(PLAYED): name for name in names}
        if not isinstance(wanted, Mapping):
            raise InputError("policies is a list of names, or a dict of columns, arrays or functions.")
        chosen = {str(name): self._make(str(name), given) for name, given in wanted.items()}
        if incumbent is not None and str(incumbent) not in chosen:
            if incumbent not in (LOGGED, UNIFORM, *self._layout) and not str(incumbent).startswith(ALWAYS):
                raise InputError(f"The incumbent {quote(incumbent)} is not {list_names(list(chosen), 'or')}.")
            chosen[incumbent] = self._named(incumbent)
        if not 0 < len(chosen) <= MAX_POLICIES:
            raise InputError(f"There are {len(chosen):,} policies, but there must be 1 to {MAX_POLICIES:,}.")
        return chosen

    @cached_property
    def _sample(self) -> ColumnSample:
        sample = ColumnSample(self.log.columns)
        sample.add(self.first_cells.head(SAMPLE_ROWS))
        return sample

    @cached_property
    def _layout(self) -> AdviceColumns:
        return self._sample.find_layout(self.log.actions, ADVICE)

    def _detect(self) -> list[str]:
        """Return the policies that the columns hold. If any header starts with `advice:`, only those count."""
        log, found = self.log, list[str]()
        searched = set(log.joined_columns or ([] if log.format in ("open-bandit", "obp") else log.columns))
        marked = any(column.startswith(ADVICE) for column in searched)
        for name, columns in self._layout.items() if searched else ():
            if (first := columns if isinstance(columns, str) else next(iter(columns))) not in searched:
                continue
            if marked:
                is_policy = first.startswith(ADVICE)
            elif isinstance(columns, str):
                is_policy = holds_actions(self._sample.cells[first], log.actions)
            else:
                is_policy = name not in ("loss", "reward")
            (found if is_policy else self.ignored).append(name)
        if log.joined_columns and not found:
            raise InputError(f"The second table has no column of advice, only {list_names(self.ignored)}.")
        return found

    def _expand(self, name: str) -> list[str]:
        if name != f"{ALWAYS}*":
            return [name]
        return [ALWAYS + self.log.actions.names[code] for code in self.log.all_actions]

    def _make(self, name: str, given: Any) -> CandidatePolicy:
        if isinstance(given, str):
            return self._named(given)
        if callable(given):
            return policies.function_policy(name, given, self.log)
        try:
            values = np.asarray(given)
        except ValueError:
            raise InputError(f"The rows of policy {quote(name)} differ in length.") from None
        return policies.array_policy(name, values, self.log)

    def _named(self, name: str) -> CandidatePolicy:
        log = self.log
        if name in self._layout:
            columns = self._layout[name]
            if isinstance(columns, str) and holds_fractions(self.first_cells[columns], log.actions):
                raise InputError(
                    f"Column {quote(columns)} holds fractions, not actions; if they are a policy's "
                    f"probabilities of the action played, name it as {quote(PLAYED + columns)}."
                )
            return policies.column_policy(columns, log)
        if name == LOGGED:
            return CandidatePolicy(lambda batch: batch.rows["probability"].to_numpy(), partial=True)
        if name == UNIFORM:
            return policies.uniform_policy(log)
        if name.startswith(ALWAYS):
            if (code := log.actions.resolve(action := name.removeprefix(ALWAYS))) < 0:
                raise InputError(f"{quote(action)} is not among the actions.")
            return CandidatePolicy(lambda batch: np.full(len(batch), code, np.int32))
        if name.startswith(PLAYED):
            return policies.played_policy(find_column(name.removeprefix(PLAYED), log.columns, "The log"))
        choices = [*self._layout, LOGGED, UNIFORM]
        return self._named(find_column(name.removeprefix(ADVICE), choices, "The log"))
