"""The features of each action that the learned expert uses, besides which experts advised it."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.kernels.advice import ASLEEP, Advice
from hedgerow.kernels.arrays import Flags, Floats, State, fill, least, padded, scale, total
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.packing import shortened
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.softmax import exponentiate

# A round's features are FEATURES columns in a row, each with a number for every action.
OFFERED = 0  # This is 1 if an awake expert might play the action, and otherwise 0.
VOTE = 1  # This is its share of the votes, less the highest share.
WEIGHTED_VOTE = 2  # This is the same when the experts with the best records count most.
LATEST = 3  # This is how far its last reward was above the mean. It fades within a few rounds.
RECENT = 4  # This is the same over its last few plays, and fades slowly.
FEATURES = 5
NAMES = {"offered": OFFERED, "vote": VOTE, "weighted_vote": WEIGHTED_VOTE, "latest": LATEST, "recent": RECENT}

SHARPNESS = 2.5  # An expert's log-weight rises by this for each standard error of its lead.
PRIOR_VARIANCE = 50.0  # Every lead starts with this much variance.
FORECAST_WEIGHT = 0.1  # A lead in the forecasts counts for this much, beside a residual.
LATEST_KEPT, RECENT_KEPT, RECENT_GAIN = 0.82, 0.996, 0.16
MIN_TRACE = 1e-100  # Fading any further would reach the slow, subnormal numbers.


@kernel
def feature_of(features: Floats, feature: int, action: int) -> float:
    return float(features[feature * (len(features) // FEATURES) + action])


@kernel
def count_offered(features: Floats) -> float:
    actions = len(features) // FEATURES
    return total(features[OFFERED * actions : (OFFERED + 1) * actions])


@compiled
class Features(NamedTuple):
    prior_weights: Floats  # [N]
    leads: Floats  # [N] Each expert's summed lead over the average vote, in standard deviations of a reward.
    variances: Floats  # [N] The variance that `leads` would have by luck alone.
    weights: Floats  # [N] These sum to 1 over the awake experts.
    traces: Floats  # [K, 2] LATEST and RECENT
    scratch: Floats  # [2, N]
    votes: Floats  # [2, K]

    def weigh(self, advice: Advice) -> None:
        weights, mass = self.weights, 0.0
        for i in range(len(weights)):
            record = self.leads[i] / math.sqrt(self.variances[i] + PRIOR_VARIANCE)
            weights[i] = math.inf if advice.picks[i] == ASLEEP else -SHARPNESS * record
        exponentiate(weights, least(weights))
        for i in range(len(weights)):
            weights[i] *= self.prior_weights[i]
            mass += weights[i]
        scale(weights, 1 / mass)

    def describe(self, advice: Advice, advice_varies: bool, out: Floats) -> None:
        support, weighted, mass, top, top_weighted = self.votes[0], self.votes[1], 0.0, 0.0, 0.0
        actions = len(support)
        advice.mix(self.prior_weights, support)
        if advice_varies:
            self.weigh(advice)
            advice.mix(self.weights, weighted)
        else:  # The records of fixed rules only repeat what their actions' coefficients say.
            fill(weighted, 0.0)
        for a in range(actions):
            mass, top, top_weighted = mass + support[a], max(top, support[a]), max(top_weighted, weighted[a])
        # Votes are measured from the highest. Otherwise, playing only the favourite would seem to confirm that
        # they matter.
        for a in range(actions):
            out[OFFERED * actions + a] = support[a] > 0
            out[VOTE * actions + a] = (support[a] - top) / mass
            out[WEIGHTED_VOTE * actions + a] = weighted[a] - top_weighted
            out[LATEST * actions + a], out[RECENT * actions + a] = self.traces[a, 0], self.traces[a, 1]
        # Zeros and short numbers make a pending decision small.
        for feature in range(FEATURES):
            column = out[feature * actions :]
            for a in range(actions):
                column[a] = shortened(column[a]) if support[a] > 0 else 0.0

    def credit(
        self, round: Round, features: Floats, losses: Floats, residual: float, count: float, unit: float
    ) -> None:
        """Add `count` rounds to the experts' leads. `losses` are the forecasts of the actions' losses.

        The `residual`, by which the reward beat its forecast, is credited to the experts that advised the played
        action. Residuals shrink as the model improves, so every expert is also credited with the forecasts.
        """
        top, typical = 1.0, 0.0
        for a in range(len(losses)):
            top -= feature_of(features, OFFERED, a) * feature_of(features, VOTE, a)
        top /= count_offered(features)  # This is the highest share of the votes, since the shares sum to 1.
        for a in range(len(losses)):
            typical += feature_of(features, OFFERED, a) * (top + feature_of(features, VOTE, a)) * losses[a]
        support = top + feature_of(features, VOTE, round.action)
        backing, expected = self.scratch[0], self.scratch[1]
        round.advice.backing(round.action, support, backing)
        round.advice.expect(losses, typical, expected)
        earned, foreseen = residual / unit, FORECAST_WEIGHT * count / unit
        for i in range(len(backing)):
            stake = backing[i] - support
            self.leads[i] += stake * earned + (typical - expected[i]) * foreseen
            self.variances[i] += stake * stake * count

    def remember(self, action: int, excess: float) -> None:
        """Note that `action` paid `excess` more than the mean."""
        traces = self.traces
        for a in range(len(traces)):
            traces[a, 0] = traces[a, 0] * LATEST_KEPT + MIN_TRACE
            traces[a, 1] = traces[a, 1] * RECENT_KEPT + MIN_TRACE
        traces[action, 0] = excess
        traces[action, 1] += RECENT_GAIN * (excess - traces[action, 1])

    def export_state(self) -> State:
        return {"leads": self.leads, "variances": self.variances, "traces": self.traces}


def new_features(prior_weights: Floats, actions: int) -> Features:
    leads, variances, weights = np.zeros((3, len(prior_weights)))
    scratch = np.zeros((2, len(prior_weights))), np.zeros((2, actions))
    return Features(prior_weights.copy(), leads, variances, weights, np.zeros((actions, 2)), *scratch)


def resized_features(old: Features, prior_weights: Floats, actions: int, retired: Flags) -> Features:
    """Give new experts the best one's variance, and the lead that earns them their prior share of the weights."""
    lead = variances = 0.0
    if not retired.all():
        records = (old.leads / np.sqrt(old.variances + PRIOR_VARIANCE))[~retired]
        mass = np.average(np.exp(SHARPNESS * (records - records.max())), weights=old.prior_weights[~retired])
        variances = old.variances[~retired][records.argmax()]
        lead = (records.max() + math.log(mass) / SHARPNESS) * math.sqrt(variances + PRIOR_VARIANCE)
    return new_features(prior_weights, actions)._replace(
        leads=padded(old.leads, prior_weights.shape, lead),
        variances=padded(old.variances, prior_weights.shape, variances),
        traces=padded(old.traces, (actions, 2)),
    )
