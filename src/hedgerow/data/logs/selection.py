"""From what the user asked for, or from the log's own columns, to named policies."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from hedgerow.data.advice import Probabilities, read_probabilities
from hedgerow.data.files.numbers import read_numbers
from hedgerow.data.layout import AdviceColumns, ColumnGroup, group_codes
from hedgerow.data.logs.batch import Batch
from hedgerow.data.logs.columns import ADVICE
from hedgerow.data.logs.log import Log
from hedgerow.data.logs.policies import (
    CandidatePolicy,
    array_policy,
    function_policy,
    holds_actions,
    holds_fractions,
)
from hedgerow.data.names import find_column, list_names, quote
from hedgerow.data.sample import ColumnSample
from hedgerow.errors import InputError

LOGGED, UNIFORM, ALWAYS, PLAYED = "logged", "uniform", "always:", "played:"
MAX_POLICIES = 10_000
SAMPLE_ROWS = 2000


class PolicySelector:
    """Makes the policies to compare on a log, using its first batch to tell what its columns hold."""

    def __init__(self, log: Log) -> None:
        self.log, self.first_cells = log, next(log.batches(log.columns)).cells
        self.ignored: list[str] = []  # the columns that were not taken for policies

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
            raise InputError(
                "policies is a list of names, or a dict of columns, arrays or functions by name."
            )
        policies = {str(name): self._make(str(name), given) for name, given in wanted.items()}
        if incumbent is not None and str(incumbent) not in policies:
            if incumbent not in (LOGGED, UNIFORM, *self._layout) and not str(incumbent).startswith(ALWAYS):
                raise InputError(f"The incumbent {quote(incumbent)} is not {list_names([*policies], 'or')}.")
            policies[incumbent] = self._named(incumbent)
        if not 0 < len(policies) <= MAX_POLICIES:
            raise InputError(
                f"There are {len(policies):,} policies, but there must be 1 to {MAX_POLICIES:,}."
            )
        return policies

    @cached_property
    def _sample(self) -> ColumnSample:
        sample = ColumnSample(self.log.columns)
        sample.add(self.first_cells.head(SAMPLE_ROWS))
        return sample

    @cached_property
    def _layout(self) -> AdviceColumns:
        return self._sample.find_layout(self.log.actions, ADVICE)

    @cached_property
    def _all_actions(self) -> list[int]:
        return self.log.all_actions()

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
        return [ALWAYS + self.log.actions.names[code] for code in self._all_actions]

    def _make(self, name: str, given: Any) -> CandidatePolicy:
        if isinstance(given, str):
            return self._named(given)
        if callable(given):
            return function_policy(name, given, self.log)
        try:
            values = np.asarray(given)
        except ValueError:
            raise InputError(f"The rows of policy {quote(name)} differ in length.") from None
        return array_policy(name, values, self.log)

    def _named(self, name: str) -> CandidatePolicy:
        if name in self._layout:
            return self._from_columns(self._layout[name])
        if name == LOGGED:
            return CandidatePolicy(lambda batch: batch.rows["probability"].to_numpy(), partial=True)
        if name == UNIFORM:
            return self._uniform()
        if name.startswith(ALWAYS):
            if (code := self.log.actions.resolve(action := name.removeprefix(ALWAYS))) < 0:
                raise InputError(f"{quote(action)} is not among the actions.")
            return CandidatePolicy(lambda batch: np.full(len(batch), code, np.int32))
        if name.startswith(PLAYED):
            column = find_column(name.removeprefix(PLAYED), self.log.columns, "The log")
            # A cell that is no number must be refused, and NaN would abstain.
            return CandidatePolicy(
                lambda batch: read_numbers(batch.cells[column]).fill_nan(-1).to_numpy(),
                [column],
                partial=True,
            )
        return self._named(
            find_column(name.removeprefix(ADVICE), [*self._layout, LOGGED, UNIFORM], "The log")
        )

    def _from_columns(self, columns: str | ColumnGroup) -> CandidatePolicy:
        log = self.log
        if not isinstance(columns, str):
            codes, headers = group_codes(columns, log.actions), list(columns)
            return CandidatePolicy(
                lambda batch: Probabilities(codes, read_probabilities(map(batch.cells.get_column, headers))),
                headers,
            )
        if holds_fractions(self.first_cells[columns].head(SAMPLE_ROWS), log.actions):
            raise InputError(
                f"Column {quote(columns)} holds fractions, not actions; if they are a policy's probabilities "
                f"of the action played, name it as {quote(PLAYED + columns)}."
            )
        return CandidatePolicy(lambda batch: log.advice_encoder.encode(batch.cells[columns]), [columns])

    def _uniform(self) -> CandidatePolicy:
        """Return equal probabilities. Where each row lists its candidates, the mask confines them later."""
        actions = self.log.actions
        fixed = None if self.log.format in ("vw-adf", "dsjson") else np.array(self._all_actions, np.int32)

        def advise(batch: Batch) -> Probabilities:
            codes = np.arange(len(actions), dtype=np.int32) if fixed is None else fixed
            return Probabilities(codes, np.broadcast_to(1 / len(codes), (len(batch), len(codes))))

        return CandidatePolicy(advise)
