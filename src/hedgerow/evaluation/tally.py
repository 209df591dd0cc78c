"""One pass over a log."""

from collections.abc import Callable

import numpy as np

from hedgerow import verdict
from hedgerow.data.logs.advice import advised_batches
from hedgerow.data.logs.log import Log
from hedgerow.data.logs.policies import CandidatePolicy
from hedgerow.evaluation.audit import ProbabilityAudit
from hedgerow.evaluation.floor import first_guess
from hedgerow.evaluation.order import OrderCheck
from hedgerow.evaluation.robust import DoublyRobust, LoggedRounds
from hedgerow.evaluation.segments import Segments
from hedgerow.kernels.evidence.counting import NEVER
from hedgerow.verdict.missing import note_discarded
from hedgerow.verdict.result import Amount
from hedgerow.verdict.settings import aim


class Tally:
    """Everything that one pass adds up. A `floor` of None is guessed from the first rows.

    A log that `is_sorted` gets no trial, whose bets rest on the rows before.
    """

    def __init__(
        self,
        log: Log,
        policies: dict[str, CandidatePolicy],
        segments: Segments,
        incumbent: int | None,
        tolerance: Amount,
        confidence: float,
        fixed_sample: bool,
        progress: Callable[[int], object] | None,
        floor: float | None,
        is_sorted: bool = False,
    ) -> None:
        self.robust = DoublyRobust(len(policies), segments.layers)
        self.audit, self.order, self.rows = ProbabilityAudit(), OrderCheck(), 0
        worst, best = log.bounds
        for batch, advice in advised_batches(log, policies, list(segments.edges)):
            played = batch.rows["code"].to_numpy().astype(np.int64)
            probabilities = batch.rows["probability"].to_numpy().copy()
            rewards = ((batch.rows["reward"].to_numpy() - worst) / (best - worst)).clip(0, 1)
            weights = 1 / batch.rows["kept"].to_numpy()
            rounds = LoggedRounds(played, probabilities, rewards, weights, segments.of(batch))
            width = advice.shape[2] if advice.ndim == 3 else len(log.actions)
            if not self.rows:
                self.floor = (
                    first_guess(probabilities, weights, fixed_sample=fixed_sample) if floor is None else floor
                )
                self.evidence = verdict.start(len(policies), width, incumbent, floor=self.floor)
                aim(self.evidence, tolerance, confidence, best - worst)
                self.evidence.totals["next_review"] = NEVER * is_sorted
            if width != len(self.evidence.outcomes):
                self.evidence = verdict.resize(self.evidence, len(policies), width)
            # If these rows break a guessed floor, another pass will follow.
            floors = np.full(width, self.floor) if 0 < self.floor <= probabilities.min() else None
            defaulted = batch.rows["defaulted"].fill_null(False).to_numpy()
            verdict.feed(
                self.evidence, advice, played, probabilities, rewards,
                weights=weights, distribution=floors, defaulted=defaulted,
            )  # fmt: skip
            self.robust.add(advice, rounds, width)
            self.audit.add(rounds, batch.rows["line"].to_numpy(), len(log.actions))
            self.order.add(rounds)
            self.rows += len(batch)
            if progress:
                progress(self.rows)
        self.evidence = verdict.resize(self.evidence, len(policies), len(log.actions))
        note_discarded(self.evidence, log.unrewarded)
