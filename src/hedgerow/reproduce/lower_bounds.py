"""Test the lower bounds by measuring regret on the hard instances, over a range of gaps.

At a gap of c sqrt(W / T) with c small, every learner has a regret of about c sqrt(T W), so that scaling
proves nothing by itself. The real test is that regret levels off as c grows, because the learner finds the
planted expert.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hedgerow.algorithms import Algorithm
from hedgerow.algorithms.adaptive import Adaptive
from hedgerow.algorithms.qftrl import QFTRL
from hedgerow.environments import Environment, PlantedExpert, StickyAdvice
from hedgerow.reproduce.findings import Check, Estimate, Finding, PlotData, Size, regret
from hedgerow.theory import bounds

GAPS = (1, 2, 3, 5, 8)  # They are in units of sqrt(W / T).


class Dimensions(NamedTuple):
    """The numbers of actions, experts and rounds of one instance."""

    actions: int
    experts: int
    rounds: int

    @property
    def rate(self) -> float:
        """The lower bound's rate, sqrt(T W)."""
        return bounds.clique_lower_rate(**self._asdict())

    def planted_expert(self, gap: float) -> Environment:
        return PlantedExpert(self.experts, self.actions, gap=gap)

    def sticky_advice(self, gap: float) -> Environment:
        return StickyAdvice(self.actions // 2, self.experts // (self.actions // 2), gap=gap)


def restricted_lower_bound(size: Size, algorithm: Algorithm | None = None) -> Finding:
    """Test that worst-case regret under restricted advice grows at the rate of Theorem 5.1.

    Args:
        size: The number and the length of the runs.
        algorithm: The learner to test. The default is `QFTRL()`.

    Returns:
        The checks and the plots.

    Raises:
        UnsupportedError: The algorithm cannot run under restricted advice.
    """
    rounds = 6_000 * size.stretch
    shapes = [Dimensions(4, experts, rounds) for experts in (8, 32, 128, 512)]
    shapes += [Dimensions(16, experts, horizon) for horizon in (rounds, 4 * rounds) for experts in (32, 128)]
    return Finding(
        "Theorem 5.1: under restricted advice, worst-case regret grows like √(K T ln(N/K)).",
        "Algorithm 1 looks for one planted expert among fair coins. W, the sum of ln(1 + size) over the K/2 "
        "cliques, is of order K ln(N/K). Runs can show that one learner meets the rate, not that none beats it.",
        *sweep_gaps("theorem-5.1", algorithm or QFTRL(), Dimensions.planted_expert, shapes, size),
    )


def standard_lower_bound(size: Size, algorithm: Algorithm | None = None) -> Finding:
    """Test the paper's closing conjecture, that the same rate holds when the learner sees the advice.

    Args:
        size: The number and the length of the runs.
        algorithm: The learner to test. The default is `Adaptive()`.

    Returns:
        The checks and the plots.
    """
    rounds = 6_000 * size.stretch
    shapes = [Dimensions(5, 2 * batch + 1, rounds) for batch in (4, 16, 64, 256)]
    shapes += [Dimensions(17, 8 * batch + 1, rounds) for batch in (4, 16)]
    return Finding(
        "The closing conjecture: seeing the advice first does not remove the ln(N/K).",
        "Adaptive, which sees all the advice, plays experts whose advice changes only after it is tried. That "
        "adversary reacts to the past and this is one learner, so it is evidence for the conjecture and no more.",
        *sweep_gaps("conjecture", algorithm or Adaptive(), Dimensions.sticky_advice, shapes, size),
    )


def sweep_gaps(
    name: str,
    algorithm: Algorithm,
    instance: Callable[[Dimensions, float], Environment],
    shapes: Sequence[Dimensions],
    size: Size,
) -> tuple[list[Check], list[PlotData]]:
    """Run `algorithm` on the instance of each shape at each gap, and return the checks and the plots."""
    by_gap: dict[Dimensions, dict[float, Estimate]] = {shape: {} for shape in shapes}
    for shape, line in by_gap.items():
        for gap in GAPS:
            environment = instance(shape, gap * shape.rate / shape.rounds)
            line[gap] = regret(algorithm, environment, shape.rounds, size) / shape.rate
    peaks = {shape: max(line.values()) for shape, line in by_gap.items()}
    over_kt: dict[str, dict[float, Estimate]] = {}
    for (actions, experts, rounds), peak in peaks.items():
        unit = math.sqrt(actions * rounds) / Dimensions(actions, experts, rounds).rate
        over_kt.setdefault(f"K={actions}, T={rounds:,}", {})[experts] = peak / unit

    low, high = min(peaks.values()).mean, max(peaks.values()).mean
    (fewest, first), *_, (most, last) = next(iter(over_kt.values())).items()
    share = max(line[GAPS[-1]].high for line in by_gap.values()) / GAPS[-1]
    checks = [
        Check("Worst regret / √(TW) varies at most twofold", f"{low:.2f} to {high:.2f}", high <= 2 * low),
        Check(
            "Worst regret / √(KT) climbs with N",
            f"{first.mean:.2f} at N = {fewest} to {last.mean:.2f} at N = {most}",
            first.high < last.low,
        ),
        Check("At the widest gap, regret is under half of blind play's", f"at most {share:.0%}", share < 0.5),
    ]
    exhibits = [
        PlotData(
            f"{name}-gaps",
            "The gap swept. At small gaps every learner is near blind play; only one that learns levels off.",
            "gap / √(W/T)",
            "regret / √(TW)",
            {f"K={k}, N={n}, T={t:,}": line for (k, n, t), line in by_gap.items()},
            {"blind play": {gap: gap for gap in GAPS}},
            log_y=True,
        ),
        PlotData(
            f"{name}-experts",
            "The worst gap at each size. Taking the worst of noisy means leans slightly high.",
            "experts N",
            "regret / √(KT)",
            over_kt,
        ),
    ]
    return checks, exhibits
