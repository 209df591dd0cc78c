"""Exponential weights that set their own temperature (AdaHedge), on estimates with a gated baseline."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.kernels.advice import ASLEEP, Advice
from hedgerow.kernels.arrays import Flags, Floats, Records, State, add, dot, least, scale, total
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.delay import OUTAGE_BATCHES, usual_batch
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.kernels.softmax import exponentiate

# The memo starts with three numbers about the action played: its baseline, the share of its probability that
# came from reserved traffic, and the proposal's probability of it. The round's discount follows, and then each
# expert's expected baseline, less the learner's. A memo of zeros means that there is no baseline or discount.
BASELINE, RESERVED, PROPOSED, DISCOUNT, OFFSETS = range(5)
GAPS = np.dtype(
    [
        *((name, "f8") for name in ("sum", "peak", "entropy", "disagreement")),
        ("batch", "f8"),  # This many decisions have been made since the last outcome.
        ("usual_batch", "f8"),
    ],
    align=True,
)
MIN_GAP = 1e-200


@compiled
class AdaHedge(NamedTuple):
    """Weights on the N experts. One more expert may come first, whose advice is the `proposal` given to `act`."""

    losses: Floats  # Each expert's summed estimates, less the learner's own.
    penalties: Floats  # Each is ln(1 / prior).
    gaps: Records  # The sum of the mixability gaps, and its peak, which differs only under delay.
    weights: Floats
    estimates: Floats
    gated: Floats  # [K]

    def temperature(self) -> float:
        gaps = self.gaps[0]
        return float(max(gaps["peak"] / gaps["entropy"], math.sqrt(gaps["disagreement"])))

    def is_stalled(self) -> bool:
        """Return whether outcomes have stopped coming."""
        return bool(0 < OUTAGE_BATCHES * self.gaps[0]["usual_batch"] < self.gaps[0]["batch"])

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
        """Draw an action. `baselines` guess each action's loss, and are cut so that the estimates stay bounded."""
        mixture, gated, first = sampler.mixture, self.gated, len(self.weights) - len(advice.picks)
        advice.peaks(gated)
        for a in range(len(proposal)):
            gated[a] = max(gated[a], proposal[a])
        # The proposal explores for itself, so a floor under the temperature keeps the weights steady.
        if first:
            self.gaps[0]["disagreement"] += max(total(gated) - 1, 0.0)
        self.weigh(advice)
        advice.mix(self.weights[first:], mixture)
        for a in range(len(proposal)):
            mixture[a] += self.weights[0] * proposal[a]
        scale(mixture, 1 / total(mixture))
        action, probability = sampler.draw(advice)

        temperature = self.temperature()
        for a in range(len(gated)):
            gated[a] = min(baselines[a], temperature * mixture[a] / gated[a]) if gated[a] > 0 else 0.0
        memo[BASELINE], memo[RESERVED] = gated[action], 1 - mixture[action] / probability
        own = dot(mixture, gated)
        for a in range(len(gated)):
            gated[a] -= own
        advice.expect(gated, 0.0, memo[OFFSETS + first :])
        if first:
            memo[PROPOSED], memo[OFFSETS] = proposal[action], dot(proposal, gated)
        # The weights cannot correct themselves within a batch, so a long one could move them any distance.
        gaps = self.gaps[0]
        limit = max(temperature, 1.0) if first else max(temperature, gaps["usual_batch"] or math.inf)
        gaps["batch"] += 1
        memo[DISCOUNT] = max(1 - limit / gaps["batch"], 0.0)
        return action, probability

    def learn(self, round: Round, memo: Floats, loss: float) -> None:
        self.estimate(round, memo, loss - memo[BASELINE])
        add(memo[OFFSETS : OFFSETS + len(self.estimates)], self.estimates)
        self.absorb(1 - memo[DISCOUNT])

    def revise(self, round: Round, memo: Floats, presumed: float, loss: float) -> None:
        self.estimate(round, memo, (memo[BASELINE] if math.isnan(loss) else loss) - presumed)
        self.absorb(1 - memo[DISCOUNT])

    def estimate(self, round: Round, memo: Floats, residual: float) -> None:
        own, estimates = 1 - memo[RESERVED], self.estimates
        estimates[0] = memo[PROPOSED]
        advisers = estimates[len(estimates) - len(round.advice.picks) :]
        round.advice.backing(round.action, own * round.probability, advisers)
        for i in range(len(estimates)):
            estimates[i] = (estimates[i] / round.probability - own) * residual

    def absorb(self, weight: float) -> None:
        """Add the estimates, and raise the temperature by as much as they lowered the potential."""
        gaps, temperature = self.gaps[0], self.temperature()
        if gaps["batch"]:
            gaps["usual_batch"], gaps["batch"] = usual_batch(gaps["usual_batch"], gaps["batch"]), 0.0
        if weight < 1:
            scale(self.estimates, weight)
        before = potential(self.losses, self.penalties, temperature, self.weights)
        add(self.estimates, self.losses)
        gaps["sum"] += before - potential(self.losses, self.penalties, temperature, self.weights)
        gaps["peak"] = max(gaps["peak"], gaps["sum"])

    def export_state(self) -> State:
        return {"losses": self.losses, "gaps": self.gaps}

    def memo_columns(self, memos: Floats) -> State:
        columns = {"baseline": BASELINE, "reserved": RESERVED, "proposed": PROPOSED, "discount": DISCOUNT}
        return {name: memos[:, column] for name, column in columns.items()} | {"offsets": memos[:, OFFSETS:]}


@kernel
def potential(losses: Floats, penalties: Floats, temperature: float, scratch: Floats) -> float:
    """Return the soft minimum of the losses."""
    if temperature <= MIN_GAP:
        return least(losses)
    rate = 1 / temperature
    for i in range(len(losses)):
        scratch[i] = penalties[i] + rate * losses[i]
    lowest = least(scratch)
    return temperature * (lowest - math.log(exponentiate(scratch, lowest)))


def new_adahedge(priors: Floats, actions: int) -> AdaHedge:
    penalties = np.log(priors.sum() / priors)
    gaps = np.zeros(1, GAPS)
    gaps["entropy"] = penalties.max() or 1
    losses, weights, estimates = np.zeros((3, len(priors)))
    return AdaHedge(losses, penalties, gaps, weights, estimates, np.zeros(actions))


def resized_adahedge(old: AdaHedge, priors: Floats, actions: int, retired: Flags) -> AdaHedge:
    """Start new experts at the active ones' soft minimum, so that each gets its prior share of the traffic."""
    new, known, temperature = new_adahedge(priors, actions), len(old.losses), old.temperature()
    new.losses[:known] = old.losses
    if not retired.all():
        losses, prior_weights = old.losses[~retired], priors[:known][~retired]
        rate = 1 / temperature if temperature > MIN_GAP else 0.0
        mass = np.average(np.exp(rate * (losses.min() - losses)), weights=prior_weights)
        new.losses[known:] = losses.min() - temperature * math.log(mass)
    entropy = new.gaps[0]["entropy"]
    new.gaps[:] = old.gaps
    new.gaps["entropy"] = entropy
    return new
