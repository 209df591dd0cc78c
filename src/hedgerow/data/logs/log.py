"""An open log: the checks that rows of every format pass, and the count of the rows that are skipped."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from hedgerow.data.actions import ABSTAIN, UNKNOWN, ActionResolver
from hedgerow.data.advice import ActionEncoder
from hedgerow.data.files.numbers import checked_bounds
from hedgerow.data.logs.batch import Batch
from hedgerow.data.logs.columns import CANCELLED, DISCARDED
from hedgerow.data.logs.options import LogOptions
from hedgerow.errors import InputError
from hedgerow.phrases import quote

MIN_PROBABILITY = 1e-50  # Far below this, sums of squared weights overflow.
# Each reason to skip a row has the condition that a good row meets, and the message for a bad one.
CHECKS = {
    "no action": (pl.col("code") != ABSTAIN, "the action is missing"),
    "unknown action": (pl.col("code") != UNKNOWN, "{action} is not among the actions that were given"),
    "bad probability": (
        pl.col("probability").is_between(MIN_PROBABILITY, 1),
        f"the probability is {{probability}}, but must be from {MIN_PROBABILITY:g} to 1",
    ),
    "no reward": (
        pl.col("reward").is_not_null(),
        "the reward is missing (in a table, --missing-reward says what an empty cell is worth)",
    ),
    "bad reward": (pl.col("reward").is_finite(), "the reward is {reward}, but must be a finite number"),
}
UNREWARDED = [DISCARDED, CANCELLED, "no reward", "bad reward"]


@dataclass
class Log:
    """A log of any format, which can be read any number of times. The counts are of the latest reading."""

    format: str
    place: str  # In a message it comes before a row's number, as in "log.csv, line".
    options: LogOptions
    actions: ActionResolver
    columns: list[str]  # These hold advice or context.
    read: Callable[[list[str]], Iterator[Batch]]  # It yields unchecked batches with the given columns.
    joined_columns: Sequence[str] = ()  # These come from a second table.

    def __post_init__(self) -> None:
        low, high = checked_bounds(self.options.bounds)
        # The worst outcome comes first.
        self.bounds = (low, high) if self.options.loss is None else (high, low)
        self._restart()

    def _restart(self) -> None:
        self.skipped: Counter[str] = Counter()  # The rows are counted by reason.
        self.unrewarded: Counter[int] = Counter()  # These skipped rows lack only a reward, by action.
        self.bad_rows = 0  # This many of the skipped rows were mistakes.
        self.decisions = 0  # This many have been read so far, including skipped ones.
        self._rows = 0  # This also counts the lines that hold no decision.
        self.advice_encoder = ActionEncoder(self.actions.resolve_advice)

    def batches(self, columns: list[str] | None = None) -> Iterator[Batch]:
        """Yield the usable rows in order, with each action's code in a column "code" of `rows`."""
        self._restart()
        encoder = ActionEncoder(self.actions.resolve_observed)
        for batch in self.read(columns or []):
            self.decisions += batch.rows["index"].count()
            self._rows += len(batch)
            if len(usable := self._usable(batch.with_rows(code=encoder.encode(batch.rows["action"])))):
                yield usable
        self.require_rows()

    @cached_property
    def all_actions(self) -> list[int]:
        """Return the codes of the declared actions or else, by reading the whole log, of those played."""
        if self.actions.closed:
            return list(range(len(self.actions)))
        return sorted({code for batch in self.batches() for code in batch.rows["code"].unique()})

    def error(self, line: int, fault: str) -> InputError:
        """Return an error about one row."""
        return InputError(f"{self.place} {line}: {fault}.")

    def require_rows(self) -> None:
        """Refuse the log if the latest reading skipped every row."""
        if self.skipped.total() == self._rows:
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.items())
            raise InputError(f"The log has no usable rows{f' (skipped: {reasons})' if reasons else ''}.")

    def reject(self, line: int, fault: str, reasons: Counter[str]) -> None:
        """Count bad rows if they may be skipped, or else refuse the first, which has this `line` and `fault`."""
        if not self.options.skip_bad_rows:
            raise self.error(line, fault)
        self.skipped += reasons
        self.bad_rows += reasons.total()

    def _usable(self, batch: Batch) -> Batch:
        rows, (low, high) = batch.rows, sorted(self.bounds)
        failed = [pl.when(~good.fill_null(False)).then(pl.lit(name)) for name, (good, _) in CHECKS.items()]
        reasons = rows.select(pl.coalesce("skip", *failed)).to_series()
        usable = reasons.is_null()
        bad = rows["fault"].is_not_null() | (rows["skip"].is_null() & ~usable)
        # Skipping the largest rewards would bias every estimate, so a reward out of bounds always stops.
        outside = (usable & ~rows["reward"].is_between(low, high)).arg_true()
        first = bad.arg_true().head(1)
        if len(first) and not (len(outside) and outside[0] < first[0]):
            row = rows.row(first[0], named=True)
            shown = {key: _shown(row[key]) for key in ("action", "probability", "reward")}
            fault = row["fault"] or CHECKS[reasons[first[0]]][1].format(**shown)
            self.reject(row["line"], fault, _counted(reasons.filter(bad)))
        if len(outside):
            row = rows.row(outside[0], named=True)
            hint = ", and a reward is minus the cost" if self.format.startswith(("vw", "dsjson")) else ""
            fault = f"the outcome {row['reward']:.10g} is outside the bounds {low:g} to {high:g}{hint}"
            raise self.error(row["line"], f"{fault}; give the range of outcomes with --bounds LOW HIGH")
        self.skipped += _counted(reasons.filter(~bad).drop_nulls())
        if not usable.all():
            self.unrewarded.update(rows["code"].filter(reasons.is_in(UNREWARDED) & (rows["code"] >= 0)))
        return batch.filter(usable)


def _shown(cell: float | str | None) -> str:
    return "missing" if cell is None else quote(cell) if isinstance(cell, str) else f"{cell:.10g}"


def _counted(reasons: pl.Series) -> Counter[str]:
    return Counter(dict(sorted(reasons.value_counts().iter_rows())))
