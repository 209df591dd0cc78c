"""Algorithm 2 of Cesa-Bianchi, Eldowa, Esposito and Olkhovskaya (arXiv 2406.16802)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow import checks
from hedgerow.algorithms.base import Conditions, HorizonTuned, Problem
from hedgerow.algorithms.qftrl import QFTRLLearner, tuned_q
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Floats, Records, State
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.kernels.tsallis import TsallisSolver, new_solver
from hedgerow.theory import bounds
from hedgerow.theory.bounds import Bound

MIN_GUESS = 1e-100
EPOCH = np.dtype(
    [("level", "i8"), ("q", "f8"), ("rate", "f8"), ("disagreement", "f8"), ("restarts", "i8")], align=True
)


@kernel
def begin_epoch(epoch: Records, capacity: float, experts: int, horizon: int) -> None:
    """Tune for the level r with 2^r < capacity <= 2^(r + 1). `frexp` finds it without rounding."""
    mantissa, exponent = math.frexp(capacity)
    level = exponent - 2 if mantissa == 0.5 else exponent - 1
    guess = math.ldexp(1.0, level)
    q = tuned_q(experts, guess)
    tuned = math.sqrt(q * math.expm1((1 - q) * math.log(experts)) / (math.e * horizon * (1 - q) * guess**q))
    stable = -q / (1 - q) * math.expm1((q - 1) / (2 - q))
    now = epoch[0]
    now["level"], now["q"], now["rate"], now["disagreement"] = level, q, min(tuned, stable), 0.0


@compiled
class DoublingLearner(NamedTuple):
    horizon: int
    epoch: Records
    solver: TsallisSolver
    weights: Floats  # These are the solver's.
    estimates: Floats

    def weigh(self, advice: Advice) -> None:
        """The weights are always up to date."""

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        memo[0] = advice.disagreement(self.weights, sampler.mixture)
        return sampler.play(advice, self.weights)

    def learn(self, round: Round, loss: float) -> None:
        epoch = self.epoch[0]
        epoch["disagreement"] += round.memo[0]
        if epoch["disagreement"] > math.ldexp(float(self.horizon), int(epoch["level"]) + 1):
            begin_epoch(self.epoch, epoch["disagreement"] / self.horizon, len(self.weights), self.horizon)
            epoch["restarts"] += 1
            self.solver.reset()
        else:
            QFTRLLearner(epoch["q"], epoch["rate"], self.solver, self.weights, self.estimates).learn(
                round, loss
            )

    def export_state(self) -> State:
        return {"kind": "doubling-qftrl", "version": 1, "epoch": self.epoch, **self.solver.export_state()}


@dataclass(frozen=True)
class DoublingQFTRL(HorizonTuned):
    """`QFTRL`, restarted with a new tuning whenever the experts disagree more than it has guessed.

    Args:
        horizon: The number of rounds to tune for. A later decision raises `HorizonError`.
        guess: The paper's J, a first guess of the mean capacity in (0, N]. The default is ln(e^2 N) / horizon.

    Raises:
        InputError: A setting is out of range.
    """

    guess: float | None = None
    not_restricted = "its restart test needs Q, and so every expert's advice about every action"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.guess is not None:
            object.__setattr__(self, "guess", checks.number("guess", self.guess, MIN_GUESS))

    def guess_for(self, problem: Problem) -> float:
        if self.guess is None:
            return min((2 + math.log(problem.experts)) / self.known_horizon(), problem.experts)
        return checks.number("guess", self.guess, 0, problem.experts)

    def bound(self, problem: Problem, conditions: Conditions) -> Bound | None:
        horizon = self.known_horizon()
        if horizon < 2 + math.log(problem.experts):
            return None
        # Rounds that are not played count as unanimous.
        capacity = conditions.capacity * conditions.rounds / horizon
        regret = bounds.doubling_qftrl(
            experts=problem.experts, rounds=horizon, capacity=capacity, guess=self.guess
        )
        return Bound("Theorem 4.1", regret)

    def memo_size(self, problem: Problem) -> int:
        return 1

    def start(self, problem: Problem) -> DoublingLearner:
        horizon, epoch, solver = self.known_horizon(), np.zeros(1, EPOCH), new_solver(problem.experts)
        begin_epoch(epoch, self.guess_for(problem), problem.experts, horizon)
        return DoublingLearner(horizon, epoch, solver, solver.weights, np.zeros(problem.experts))
