"""The figures of a replay: the experts in hindsight, the leaderboard and the verdict."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hedgerow.data.replay.table import ReplayTable
from hedgerow.errors import UnsupportedError
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.simulation.exploring import JudgedRun
from hedgerow.simulation.replay.hindsight import AgreementSummary, Hindsight, measure_agreement, score_experts
from hedgerow.simulation.results import Results
from hedgerow.simulation.run import prepare
from hedgerow.verdict import Leaderboard, Lift, Verdict
from hedgerow.verdict.circumstances import Circumstances
from hedgerow.verdict.result import Amount
from hedgerow.verdict.settings import incumbent_position

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, repr=False, eq=False)
class ReplayAnalysis(Results):
    """`Results`, plus the table that was replayed and what can be computed from it."""

    table: ReplayTable

    @cached_property
    def hindsight(self) -> Hindsight:
        """Each expert's total loss on the table, and the number of rounds that it answered."""
        return score_experts(self.table)

    @cached_property
    def agreement(self) -> AgreementSummary | None:
        """How much the experts agree, or None if the table has no advice."""
        return None if self.table.advice is None else measure_agreement(self.table.advice)

    @property
    def best(self) -> int:
        """The position of the expert that saved the most loss compared with an even split."""
        return self.hindsight.ranking[0]

    @property
    def best_expert(self) -> str:
        """The name of the best expert in hindsight."""
        return self.experts[self.best]

    @property
    def best_expert_loss(self) -> float:
        """The best expert's total loss over the rounds that it answered."""
        return float(self.hindsight.losses[self.best])

    @cached_property
    def leaderboard_algorithm(self) -> str | None:
        """The first algorithm that knows its probabilities, if any. The leaderboard uses its first run."""
        return next((name for name, one in self.algorithms.items() if one.knows_probabilities), None)

    def leaderboard(self, *, incumbent: str | None = None, confidence: float = 0.95) -> "pl.DataFrame":
        """Return what `Bandit.leaderboard` would have shown at the end, from the played actions alone.

        Args:
            incumbent: The expert to show differences from, in place of the replay's own.
            confidence: The confidence level of the intervals.

        Returns:
            A frame with a row for each expert, best first.

        Raises:
            InputError: There is no such expert, or the confidence is out of range.
            UnsupportedError: No algorithm knows the probabilities of its own choices.
        """
        return self._leaderboard(confidence).table(self._position(incumbent))

    def verdict(self, *, tolerance: Amount | None = None, confidence: float = 0.95) -> Verdict:
        """Return what `Bandit.verdict` would have said at the end.

        Args:
            tolerance: How far short of the best is good enough, in place of the replay's own.
            confidence: The confidence level of the verdict.

        Returns:
            Which expert is best or good enough, or why that cannot be told.

        Raises:
            InputError: An argument is out of range.
            UnsupportedError: No algorithm knows the probabilities of its own choices.
        """
        if tolerance is None:
            own, scale = self.aim.tolerance, self.table.scale
            tolerance = own if own == "auto" else own * (scale.high - scale.low)
        return self._leaderboard(confidence).verdict(tolerance, self._position(None))

    def lift(self, incumbent: str | None = None, *, confidence: float = 0.95) -> Lift:
        """Return what `Bandit.lift` would have said at the end.

        Args:
            incumbent: The expert to compare with, in place of the replay's own.
            confidence: The confidence level of the interval.

        Returns:
            The gain for each decision, with an interval, and in total.

        Raises:
            InputError: There is no incumbent, or an argument is invalid.
            UnsupportedError: No algorithm knows the probabilities of its own choices.
        """
        return self._leaderboard(confidence).lift(self._position(incumbent))

    def _position(self, incumbent: str | None) -> int | None:
        return self.aim.incumbent if incumbent is None else incumbent_position(incumbent, self.experts)

    @cached_property
    def _evidence(self) -> Evidence:
        if self.leaderboard_algorithm is None:
            raise UnsupportedError("A leaderboard needs a learner that knows the probabilities of its plays.")
        algorithm = self.algorithms[self.leaderboard_algorithm]
        run = prepare(algorithm, self.environment, self.rounds, self.seeds[0], self.delay)
        (judged := JudgedRun(run, algorithm, self.problem, self.aim)).play(0, self.rounds)
        judged.count(self.rounds - run.delay, self.rounds)
        return judged.evidence

    def _leaderboard(self, confidence: float) -> Leaderboard:
        units = self.table.scale.from_loss(1), self.table.scale.from_loss(0)
        evidence, algorithm = self._evidence, self.algorithms[str(self.leaderboard_algorithm)]
        given = Circumstances(
            could_explore=algorithm.takes_floors and not algorithm.exploring(self.aim.explore), is_live=True
        )
        return Leaderboard(evidence, self.experts, units=units, confidence=confidence, circumstances=given)

    def to_dict(self) -> dict[str, Any]:
        """Return what `hedgerow replay --json` prints. docs/replay.md describes the keys."""
        summary = self.summary()
        return {
            "rounds": self.rounds,
            "experts": self.problem.experts,
            "actions": self.problem.actions,
            "seeds": len(self.seeds),
            "delay": self.delay,
            "best_expert": self.best_expert,
            "best_expert_loss": self.best_expert_loss,
            "best_expert_rounds": int(self.hindsight.answered[self.best]),
            "even_split_loss": self.hindsight.split_loss,
            **{name: dict(summary.select("algorithm", name).iter_rows()) for name in summary.columns[1:]},
            "agreement": asdict(self.agreement) if self.agreement else None,
            "leaderboard": self.leaderboard().to_dicts() if self.leaderboard_algorithm else None,
            "verdict": asdict(self.verdict()) if self.leaderboard_algorithm else None,
            "lift": asdict(self.lift())
            if self.leaderboard_algorithm and self.aim.incumbent is not None
            else None,
            "left_out": self.table.left_out,
            "cautions": self.table.cautions,
        }
