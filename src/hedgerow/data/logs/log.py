"""An open log: the checks that rows of every format pass, and the account of those left out."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from hedgerow.data.files.chunks import quote
from hedgerow.data.logs.actions import EMPTY, UNKNOWN, Actions
from hedgerow.data.logs.batch import Batch
from hedgerow.errors import InputError

MIN_PROBABILITY = 1e-50  # far below this, sums of squared weights overflow
CHECKS = {  # the reason to skip a row: what a good one satisfies, and what to say of a bad one
    "no action": (pl.col("code") != EMPTY, "the action is missing"),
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


@dataclass
class Tally:
    """Counts rows by the reason that they were left out. A bad row is an error, unless `lenient`."""

    place: str  # what stands before a row's number in a message: "log.csv, line"
    lenient: bool = False
    skipped: Counter[str] = field(default_factory=Counter)
    mistakes: int = 0  # how many of the skipped rows were bad
    decisions: int = 0  # read so far, skipped ones included

    def error(self, line: int, fault: str) -> InputError:
        return InputError(f"{self.place} {line}: {fault}.")

    def reject(self, line: int, fault: str, reasons: Counter[str]) -> None:
        """Account for bad rows, the first of which has this `line` and `fault`."""
        if not self.lenient:
            raise self.error(line, fault)
        self.skipped += reasons
        self.mistakes += reasons.total()


@dataclass
class Log:
    """A log of any format, which can be read any number of times."""

    format: str
    tally: Tally  # of the latest reading
    actions: Actions
    bounds: tuple[float, float]  # the worst and the best reward
    columns: list[str]  # those that hold advice or context
    read: Callable[[list[str]], Iterator[Batch]]  # unchecked batches, with these columns

    def batches(self, columns: list[str] | None = None) -> Iterator[Batch]:
        """The usable rows, in order. Their `rows` gain a column "code": the action's number."""
        tally = self.tally
        tally.skipped, tally.mistakes, tally.decisions = Counter(), 0, 0
        for batch in self.read(columns or []):
            tally.decisions += batch.rows["index"].count()
            coded = batch.with_rows(code=self.actions.codes(batch.rows["action"], logged=True))
            if len(usable := self._screen(coded)):
                yield usable

    def all_actions(self) -> list[int]:
        """The numbers of the declared actions or else, at the cost of a reading, of those played."""
        if self.actions.closed:
            return list(range(len(self.actions)))
        return sorted({code for batch in self.batches() for code in batch.rows["code"].unique()})

    def _screen(self, batch: Batch) -> Batch:
        rows, (low, high) = batch.rows, sorted(self.bounds)
        failed = [pl.when(~good.fill_null(False)).then(pl.lit(name)) for name, (good, _) in CHECKS.items()]
        reasons = rows.select(pl.coalesce("skip", *failed)).to_series()
        usable = reasons.is_null()
        bad = rows["fault"].is_not_null() | (rows["skip"].is_null() & ~usable)
        # To skip the largest rewards would bias every estimate, so wrong bounds stop even a lenient reading.
        outside = (usable & ~rows["reward"].is_between(low, high)).arg_true()
        first = bad.arg_true().head(1)
        if len(first) and not (len(outside) and outside[0] < first[0]):
            row = rows.row(first[0], named=True)
            fault = row["fault"] or CHECKS[reasons[first[0]]][1].format(**_shown(row))
            self.tally.reject(row["line"], fault, _counted(reasons.filter(bad)))
        if len(outside):
            row = rows.row(outside[0], named=True)
            hint = ", and a reward is minus the cost" if self.format.startswith(("vw", "dsjson")) else ""
            raise self.tally.error(
                row["line"],
                f"the outcome {row['reward']:.10g} is outside the bounds {low:g} to {high:g}{hint}; "
                "give the range that outcomes can take (--bounds LOW HIGH)",
            )
        self.tally.skipped += _counted(reasons.filter(~bad).drop_nulls())
        return batch.filter(usable)


def _counted(reasons: pl.Series) -> Counter[str]:
    return Counter(dict(sorted(reasons.value_counts().iter_rows())))


def _shown(row: dict[str, Any]) -> dict[str, str]:
    numbers = {
        name: "missing" if row[name] is None else f"{row[name]:.10g}" for name in ("probability", "reward")
    }
    return numbers | {"action": quote(row["action"])}
