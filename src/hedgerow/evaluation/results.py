"""What `evaluate` returns, and how it is shown in a terminal or on a page."""

import dataclasses
import math
import os
from typing import TYPE_CHECKING, Any

import polars as pl

from hedgerow.errors import InputError
from hedgerow.phrases import list_names, number, percent
from hedgerow.report.base import Report
from hedgerow.report.blocks import Block, Caution, Chart, Facts, Lead, Note, Section, TableBlock
from hedgerow.verdict import Leaderboard, Lift, Verdict
from hedgerow.verdict.settings import incumbent_position

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SHOWN = 40  # A table or a plot shows at most this many policies.


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Report):
    """Each policy's value in the log's own units, the verdict, and any reasons to doubt them.

    `hedgerow.evaluate` makes it. Printing it, or showing it in a notebook, gives the whole report.

    Attributes:
        policies: A row for each policy, best first: `policy`, `value`, `lower`, `upper`, `ips`, `snips`,
            `dr`, `effective_rows`, `rows`, `contender`, `coverage`, and any differences from the incumbent.
        verdict: Which policy is best, or why the log cannot tell.
        rows: How many rows were used.
        skipped: How many were not, by reason.
        alarms: Contradictions in the log. If there are any, the verdict names no policy.
        warnings: Weaker reasons to doubt the estimates.
        logged_value: The mean outcome in the log itself.
        bounds: The worst and the best outcome that is possible.
        format: The format in which the log was read.
        incumbent: The policy from which differences are shown, if there is one.
        ignored: The columns that were not taken for policies.
        floor: The least probability that every advised action is assumed to have had, or 0 if none is assumed.
        fixed_sample: Whether the intervals are for a single look.
    """

    policies: pl.DataFrame
    verdict: Verdict
    rows: int
    skipped: dict[str, int]
    alarms: list[str]
    warnings: list[str]
    logged_value: float
    bounds: tuple[float, float]
    format: str
    incumbent: str | None
    ignored: list[str]
    floor: float
    fixed_sample: bool
    _leaderboard: Leaderboard
    _names: list[str]

    def lift(self, incumbent: str | None = None) -> Lift:
        """Estimate what the logged traffic earned over following the incumbent.

        Args:
            incumbent: The policy to compare with, in place of the evaluation's own.

        Returns:
            The gain for each decision, with an interval, and in total.

        Raises:
            InputError: There is no such policy, or the log contradicts its probabilities.
        """
        if self.alarms:
            raise InputError(f"No lift can be trusted. {self.alarms[0]}")
        name = self.incumbent if incumbent is None else str(incumbent)
        return self._leaderboard.lift(incumbent_position(name, self._names))

    @property
    def _own_lift(self) -> Lift | None:
        return None if self.incumbent is None or self.alarms else self.lift()

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, as `hedgerow evaluate --json` prints it.

        Returns:
            The attributes by name, where "policies" maps each policy's name to its figures.

        Example:
            >>> import hedgerow as hr
            >>> log = {"action": ["hat", "scarf"], "probability": [0.5, 0.5], "reward": [1, 0]}
            >>> hr.evaluate(log, "always:hat").to_dict()["policies"]["always:hat"]["snips"]
            1.0
        """
        policies = {row.pop("policy"): row for row in self.policies.to_dicts()}
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        lift = self._own_lift and dataclasses.asdict(self._own_lift)
        return public | {"policies": policies, "verdict": dataclasses.asdict(self.verdict), "lift": lift}

    def plot(self) -> "Figure":
        """Draw a forest plot of the best 40 policies' values and intervals.

        Returns:
            A Matplotlib figure.
        """
        from hedgerow.report.forest import forest

        return forest(self.policies.head(MAX_SHOWN), self.logged_value, self.bounds)

    def blocks(self) -> list[Block]:
        """Return the report's contents.

        Returns:
            The sentences, tables and chart that both the terminal and the HTML page show.
        """
        worst, best = self.bounds
        facts = {
            "Rows used": f"{self.rows:,}",
            "Rows skipped": f"{sum(self.skipped.values()):,}",
            "Policies": f"{self.policies.height:,}",
            f"Mean logged {'reward' if best > worst else 'loss'}": number(self.logged_value),
        }
        blocks: list[Block] = [
            Lead(self.verdict.reason),
            *([lift.reason] if (lift := self._own_lift) else []),
        ]
        blocks += map(Caution, self.alarms + self.warnings)
        blocks += [Facts(facts), Section("Policies", _policy_blocks(self))]
        if reasons := [[reason, f"{rows:,}"] for reason, rows in self.skipped.items()]:
            blocks.append(Section("Skipped rows", [TableBlock(["Reason", "Rows"], reasons)]))
        if self.ignored:
            blocks.append(Note(f"Not read as policies, as they hold no actions: {list_names(self.ignored)}."))
        return blocks

    def report(self, path: str | os.PathLike[str], subtitle: str = "") -> None:
        """Write the report as a self-contained HTML page.

        Args:
            path: The file to write.
            subtitle: A line under the title, such as the log's name.

        Raises:
            OSError: The file cannot be written.
        """
        from hedgerow.report.page import write_page

        write_page(path, "Policy evaluation", self.blocks(), subtitle)


def _policy_blocks(result: Evaluation) -> list[Block]:
    rows, level = result.policies.head(MAX_SHOWN).to_dicts(), f"{result.verdict.confidence * 100:g}%"
    scale = max(abs(result.logged_value), *(abs(row["value"] or 0) for row in rows)) or 1
    decimals = min(max(2 - math.floor(math.log10(scale)), 0), 9)

    def shown(value: float | None, sign: str = "") -> str:
        if value is None:
            return "-"
        return f"{value:{sign}z,.{decimals}f}" if abs(value) < 1e15 else f"{value:.2e}"

    def cells(row: dict[str, Any]) -> list[str]:
        texts = [row["policy"], shown(row["value"]), f"{shown(row['lower'])} to {shown(row['upper'])}"]
        if row["policy"] == result.incumbent:
            texts.append("incumbent")
        elif result.incumbent is not None:
            texts.append(f"{shown(row['difference_lower'], '+')} to {shown(row['difference_upper'], '+')}")
        texts += [percent(row["coverage"], 0)] * len(coverage)
        return [
            *texts,
            *(shown(row[name]) for name in ("ips", "snips", "dr")),
            f"{row['effective_rows']:,.0f}",
        ]

    difference = [] if result.incumbent is None else ["Difference"]
    coverage = ["Answers"] * any(row["coverage"] != 1 for row in rows)
    headers = [
        "Policy",
        "Value",
        f"{level} interval",
        *difference,
        *coverage,
        "IPS",
        "SNIPS",
        "DR",
        "Effective rows",
    ]
    chosen = [i for i, row in enumerate(rows) if row["policy"] == result.verdict.expert]
    total = result.policies.height
    notes = [f"These are the best {MAX_SHOWN} of {total:,}."] if total > MAX_SHOWN else []
    if result.fixed_sample:
        notes.append(f"Each interval has about {level} confidence by itself, if this is your only look.")
    elif not result.alarms:
        notes.append(f"With {level} confidence all the intervals hold at once, however often you look.")
    notes.append("IPS, SNIPS and DR are the plain, self-normalised and doubly robust weighted means.")
    caption = "Each policy's value and interval. Grey policies have been shown to be beaten."
    table = TableBlock(headers, list(map(cells, rows)), chosen)
    return [Chart(result.plot, caption), table, Note(" ".join(notes))]
