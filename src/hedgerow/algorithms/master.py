"""Exponential weights that set their own temperature (AdaHedge), on estimates with a gated baseline."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.kernels.advice import ASLEEP, Advice
from hedgerow.kernels.arrays import Flags, Floats, Records, add, dot, least, scale, total
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.kernels.softmax import exponentiate

# The memo: of the action played, its baseline, the share of its probability that is due to floors, and the
# proposal's probability; then each expert's expected baseline less the learner's. Zeros are no baseline.
BASELINE, FORCED, PROPOSED, OFFSETS = range(4)
GAPS = np.dtype([("sum", "f8"), ("peak", "f8"), ("entropy", "f8"), ("discord", "f8")], align=True)
MIN_GAP = 1e-200


@compiled
class Master(NamedTuple):
    """Its experts are the N who advise, perhaps after one more whose advice is a `proposal` to `act`."""

    losses: Floats  # summed estimates, each less the learner's own
    penalties: Floats  # ln(1 / prior)
    gaps: Records  # the mixability gaps so far; their running peak, which differs only under delay
    weights: Floats
    estimates: Floats
    gated: Floats  # [K]

    def temperature(self) -> float:
        gaps = self.gaps[0]
        return float(max(gaps["peak"] / gaps["entropy"], math.sqrt(gaps["discord"])))

    def weigh(self, advice: Advice) -> None:
        temperature, weights = self.temperature(), self.weights
        rate = 1 / temperature if temperature > MIN_GAP else 0.0
        for i in range(len(weights)):
            weights[i] = self.penalties[i] + rate * self.losses[i]
        advisers = weights[len(weights) - len(advice.picks) :]
        for i in range(len(advisers)):
            advisers[i] = math.inf if advice.picks[i] == ASLEEP else advisers[i]
        scale(weights, 1 / exponentiate(weights, least(weights)))

    def act(
        self, advice: Advice, proposal: Floats, baselines: Floats, memo: Floats, sampler: Sampler
    ) -> Play:
        """Play, and note `baselines` (a guess of each action's loss), cut to what keeps estimates bounded."""
        mixture, gated, first = sampler.mixture, self.gated, len(self.weights) - len(advice.picks)
        advice.peaks(gated)
        for a in range(len(proposal)):
            gated[a] = max(gated[a], proposal[a])
        if first:  # the proposal explores for itself, so a floor under the temperature keeps the master calm
            self.gaps[0]["discord"] += max(total(gated) - 1, 0.0)
        self.weigh(advice)
        advice.mix(self.weights[first:], mixture)
        for a in range(len(proposal)):
            mixture[a] += self.weights[0] * proposal[a]
        scale(mixture, 1 / total(mixture))
        action, probability = sampler.draw(advice)

        temperature = self.temperature()
        for a in range(len(gated)):
            gated[a] = min(baselines[a], temperature * mixture[a] / gated[a]) if gated[a] > 0 else 0.0
        memo[BASELINE], memo[FORCED] = gated[action], 1 - mixture[action] / probability
        own = dot(mixture, gated)
        for a in range(len(gated)):
            gated[a] -= own
        advice.expect(gated, 0.0, memo[OFFSETS + first :])
        if first:
            memo[PROPOSED], memo[OFFSETS] = proposal[action], dot(proposal, gated)
        return action, probability

    def learn(self, round: Round, memo: Floats, loss: float) -> None:
        self.estimate(round, memo, loss - memo[BASELINE])
        add(memo[OFFSETS : OFFSETS + len(self.estimates)], self.estimates)
        self.absorb()

    def revise(self, round: Round, memo: Floats, presumed: float, loss: float) -> None:
        self.estimate(round, memo, (memo[BASELINE] if math.isnan(loss) else loss) - presumed)
        self.absorb()

    def estimate(self, round: Round, memo: Floats, surprise: float) -> None:
        own, estimates = 1 - memo[FORCED], self.estimates
        estimates[0] = memo[PROPOSED]
        advisers = estimates[len(estimates) - len(round.advice.picks) :]
        round.advice.backing(round.action, own * round.probability, advisers)
        for i in range(len(estimates)):
            estimates[i] = (estimates[i] / round.probability - own) * surprise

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
    if temperature <= MIN_GAP:
        return least(losses)
    rate = 1 / temperature
    for i in range(len(losses)):
        scratch[i] = penalties[i] + rate * losses[i]
    lowest = least(scratch)
    return temperature * (lowest - math.log(exponentiate(scratch, lowest)))


def new_master(priors: Floats, actions: int) -> Master:
    penalties = np.log(priors.sum() / priors)
    gaps = np.array([(0, 0, penalties.max() or 1, 0)], GAPS)
    losses, weights, estimates = np.zeros((3, len(priors)))
    return Master(losses, penalties, gaps, weights, estimates, np.zeros(actions))


def resized_master(old: Master, priors: Floats, actions: int, retired: Flags) -> Master:
    """Newcomers start level with the active experts' soft minimum, so each gets its prior share of traffic."""
    new, known, temperature = new_master(priors, actions), len(old.losses), old.temperature()
    new.losses[:known] = old.losses
    if not retired.all():
        losses, trust = old.losses[~retired], priors[:known][~retired]
        rate = 1 / temperature if temperature > MIN_GAP else 0.0
        mass = np.average(np.exp(rate * (losses.min() - losses)), weights=trust)
        new.losses[known:] = losses.min() - temperature * math.log(mass)
    for field in "sum", "peak", "discord":
        new.gaps[field] = old.gaps[field]
    return new
