"""What `evaluate` returns."""

import dataclasses
import io
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from hedgerow.evaluation.summary import summarise
from hedgerow.report.blocks import Block
from hedgerow.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """Each policy's value in the log's own units, the verdict, and the reasons to doubt them."""

    policies: pl.DataFrame  # best first: policy, value, lower, upper, effective_rows, ips, snips, dr, ...
    verdict: Verdict
    rows: int  # those that were used
    skipped: dict[str, int]  # the others, by reason
    alarms: list[str]  # contradictions in the log; with any, there is no verdict
    warnings: list[str]
    logged_value: float  # the mean outcome in the log itself
    bounds: tuple[float, float]  # the worst and the best outcome
    format: str
    incumbent: str | None
    ignored: list[str]  # columns that were not taken for policies

    def to_dict(self) -> dict[str, Any]:
        """What `hedgerow evaluate --json` prints."""
        policies = {row.pop("policy"): row for row in self.policies.to_dicts()}
        return vars(self) | {"policies": policies, "verdict": dataclasses.asdict(self.verdict)}

    def plot(self) -> "Figure":
        """A forest plot: each policy's value and interval."""
        from hedgerow.evaluation.summary import SHOWN
        from hedgerow.report.forest import forest

        return forest(self.policies.head(SHOWN), self.logged_value, self.bounds)

    def blocks(self) -> list[Block]:
        return summarise(self)

    def report(self, path: str | os.PathLike[str], subtitle: str = "") -> None:
        """Write a self-contained HTML page."""
        from hedgerow.report.page import write_page

        write_page(path, "Policy evaluation", self.blocks(), subtitle)

    def __repr__(self) -> str:
        from rich.console import Console

        from hedgerow.report.text import print_blocks

        text = io.StringIO()
        print_blocks(Console(file=text, width=120, force_jupyter=False), self.blocks())
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        from hedgerow.report.page import render_fragment

        return render_fragment(self.blocks())
