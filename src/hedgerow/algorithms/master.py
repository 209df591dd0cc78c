"""Exponential weights that set their own temperature (AdaHedge), on estimates with a gated baseline."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.kernels.advice import ASLEEP, Advice
from hedgerow.kernels.arrays import Flags, Floats, Records, add, dot, least, scale
from hedgerow.kernels.jit import compiled, kernel
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.kernels.softmax import exponentiate

# The memo: two numbers, then each expert's expected baseline less the learner's. All zeros is no baseline.
BASELINE, FORCED, OFFSETS = range(3)  # of the action played; the share of its probability due to floors
GAPS = np.dtype([("sum", "f8"), ("peak", "f8"), ("entropy", "f8")], align=True)
LEAST_GAP = 1e-200


@compiled
class Master(NamedTuple):
    losses: Floats  # [N] summed estimates, each less the learner's own
    penalties: Floats  # [N] ln(1 / prior)
    gaps: Records  # the mixability gaps so far; their running peak, which differs only under delay
    weights: Floats  # [N]
    estimates: Floats  # [N]
    gated: Floats  # [K]

    def temperature(self) -> float:
        return float(self.gaps[0]["peak"] / self.gaps[0]["entropy"])

    def weigh(self, advice: Advice) -> None:
        temperature = self.temperature()
        rate = 1 / temperature if temperature > LEAST_GAP else 0.0
        for i in range(len(advice.picks)):
            penalty = self.penalties[i] + rate * self.losses[i]
            self.weights[i] = math.inf if advice.picks[i] == ASLEEP else penalty
        scale(self.weights, 1 / exponentiate(self.weights, least(self.weights)))

    def act(self, advice: Advice, baselines: Floats, memo: Floats, sampler: Sampler) -> Play:
        """Play, and note `baselines` (a guess of each action's loss), cut to what keeps estimates bounded."""
        self.weigh(advice)
        action, probability = sampler.play(advice, self.weights)
        mixture, gated, temperature = sampler.mixture, self.gated, self.temperature()
        advice.peaks(gated)
        for a in range(len(gated)):
            gated[a] = min(baselines[a], temperature * mixture[a] / gated[a]) if gated[a] > 0 else 0.0
        memo[BASELINE], memo[FORCED] = gated[action], 1 - mixture[action] / probability
        own = dot(mixture, gated)
        for a in range(len(gated)):
            gated[a] -= own
        advice.expect(gated, 0.0, memo[OFFSETS:])
        return action, probability

    def learn(self, round: Round, loss: float) -> None:
        self.estimate(round, loss - round.memo[BASELINE])
        add(round.memo[OFFSETS:], self.estimates)
        self.absorb()

    def revise(self, round: Round, presumed: float, loss: float) -> None:
        self.estimate(round, (round.memo[BASELINE] if math.isnan(loss) else loss) - presumed)
        self.absorb()

    def estimate(self, round: Round, surprise: float) -> None:
        own = 1 - round.memo[FORCED]
        round.advice.backing(round.action, own * round.probability, self.estimates)
        for i in range(len(self.estimates)):
            self.estimates[i] = (self.estimates[i] / round.probability - own) * surprise

    def absorb(self) -> None:
        """Add the estimates, and raise the temperature by as much as they lowered the potential."""
        gaps, temperature = self.gaps[0], self.temperature()
        before = potential(self.losses, self.penalties, temperature, self.weights)
        add(self.estimates, self.losses)
        gaps["sum"] += before - potential(self.losses, self.penalties, temperature, self.weights)
        gaps["peak"] = max(gaps["peak"], gaps["sum"])


@kernel
def potential(losses: Floats, penalties: Floats, temperature: float, scratch: Floats) -> float:
    """The soft minimum of the losses."""
    if temperature <= LEAST_GAP:
        return least(losses)
    rate = 1 / temperature
    for i in range(len(losses)):
        scratch[i] = penalties[i] + rate * losses[i]
    lowest = least(scratch)
    return temperature * (lowest - math.log(exponentiate(scratch, lowest)))


def new_master(priors: Floats, actions: int) -> Master:
    penalties = np.log(priors.sum() / priors)
    gaps = np.array([(0, 0, penalties.max() or 1)], GAPS)
    losses, weights, estimates = np.zeros((3, len(priors)))
    return Master(losses, penalties, gaps, weights, estimates, np.zeros(actions))


def resized_master(old: Master, priors: Floats, actions: int, retired: Flags) -> Master:
    """Newcomers start level with the active experts' soft minimum, so each gets its prior share of traffic."""
    new, known, temperature = new_master(priors, actions), len(old.losses), old.temperature()
    new.losses[:known] = old.losses
    if not retired.all():
        losses, trust = old.losses[~retired], priors[:known][~retired]
        rate = 1 / temperature if temperature > LEAST_GAP else 0.0
        mass = np.average(np.exp(rate * (losses.min() - losses)), weights=trust)
        new.losses[known:] = losses.min() - temperature * math.log(mass)
    new.gaps["sum"], new.gaps["peak"] = old.gaps["sum"], old.gaps["peak"]
    return new
