"""Four logistic regressions of an action's reward, each a diagonal Kalman filter, side by side in lanes.

An action's score sums a coefficient for each feature, for the action, for each expert who votes for it, and for
each such (expert, action) pair. A model is steady or drifting. It takes the actions as independent, or as
exclusive: at most one pays, so that one action's outcome is evidence about the others.
"""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.auto.features import (
    FEATURES,
    LATEST,
    NAMES,
    OFFERED,
    RECENT,
    VOTE,
    WEIGHTED_VOTE,
    feature_of,
)
from hedgerow.kernels.advice import ASLEEP, SOFT, Advice
from hedgerow.kernels.arrays import Floats, Picks, State
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.compiler.simd import WIDTH, Lanes, clip, exp, load, store
from hedgerow.kernels.rounds import ring_length

MEAN, VARIANCE = range(2)

MODELS = ["steady", "steady exclusive", "drifting", "drifting exclusive"]  # Each has one SIMD lane.
EXCLUSIVE = np.array([0.0, 1.0, 0.0, 1.0])

# Each row of these tables has a number for every model.
ACTION, EXPERT, PAIR = range(3)
PRIOR_VARIANCES = np.array([[0.04, 0.04, 4.0, 0.3], [0.02, 0.4, 2.2, 0.6], [0.0, 0.035, 0.0, 1.6]])
# The first model explores an untried action as if its prior variance were seven times as large.
PRIOR_DOUBT = np.array([6.0, 0.0, 0.0, 0.0]) / PRIOR_VARIANCES[ACTION]
PRIORS_BY_FEATURE = {  # These are the means, and then the variances.
    OFFERED: [[-0.4] * WIDTH, [0.45] * WIDTH],
    VOTE: [[1.0, 1.5, 1.5, 1.5], [1.0] * WIDTH],
    WEIGHTED_VOTE: [[0.9, 2.3, 2.3, 2.3], [0.23, 0.27, 0.27, 0.27]],
    LATEST: [[0.0] * WIDTH, [0.05, 4.5, 6.0, 12.0]],
    RECENT: [[0.0] * WIDTH, [0.05, 4.5, 6.0, 12.0]],
}
FEATURE_PRIORS = np.array([PRIORS_BY_FEATURE[feature] for feature in range(FEATURES)])
NEW_EXPERT_DEVIATION = 3.0  # A new expert's score is this uncertain, so that optimism gives it a trial.

MAX_STEP = 6.0  # This is in log-odds. A model that is sure and wrong would otherwise overshoot.
# This share of a surprise counts as information, so that a few do not swing a model.
SURPRISE_INFORMATION = 0.35
HIGHEST_SCORE = 30.0
MAX_PAIRS = 1 << 16  # Past this, actions share their pairs' coefficients.


@compiled
class Regression(NamedTuple):
    """The models' coefficients, each with the shape [MEAN or VARIANCE, model], and their last prediction."""

    features: Floats  # [FEATURES]
    actions: Floats  # [K]
    experts: Floats  # [N]
    pairs: Floats  # [columns * N] The number of columns is a power of two.
    scores: Floats  # [K] The scores of the last prediction. Their variances leave out the features'.
    odds: Floats  # [K, model] The odds of a reward in the last prediction.
    slopes: Floats  # [K + FEATURES, model] The gradient of the played action's log-odds.

    def predict(self, advice: Advice, features: Floats, offset: float) -> None:
        """Fill `scores` and `odds` for the offered actions."""
        scores, odds, experts, pairs = self.scores, self.odds, self.experts, self.pairs
        for a in range(len(odds)):
            if feature_of(features, OFFERED, a):
                score = load(self.actions, a, MEAN) + offset
                for feature in range(FEATURES):
                    score = score + feature_of(features, feature, a) * load(self.features, feature, MEAN)
                store(score, scores, a, MEAN)
                store(load(self.actions, a, VARIANCE), scores, a, VARIANCE)
        worth, columns = vote_scale(advice.picks), len(pairs) // len(experts)
        for i in range(len(experts)):
            first, last = span(advice, i)
            for a in range(first, last):
                vote = worth * advice.shares[a, i] if advice.form == SOFT else worth
                pair = (a & (columns - 1)) * len(experts) + i
                mean = load(experts, i, MEAN) + load(pairs, pair, MEAN)
                variance = load(experts, i, VARIANCE) + load(pairs, pair, VARIANCE)
                store(load(scores, a, MEAN) + vote * mean, scores, a, MEAN)
                store(load(scores, a, VARIANCE) + vote * vote * variance, scores, a, VARIANCE)
        field = 0.0 * load(EXCLUSIVE)
        for a in range(len(odds)):
            if feature_of(features, OFFERED, a):
                strength = exp(clip(load(scores, a, MEAN), -HIGHEST_SCORE, HIGHEST_SCORE))
                store(strength, self.slopes, a)
                field = field + strength
        for a in range(len(odds)):
            if feature_of(features, OFFERED, a):
                strength = load(self.slopes, a)
                store(strength / (1.0 + load(EXCLUSIVE) * (field - strength)), odds, a)

    def uncertainty(self, features: Floats, action: int) -> Lanes:
        """Return the variance by which to explore an action, after a prediction.

        It allows for a majority that is wrong, and for a prior that is too narrow while it still dominates.
        """
        vote, own = feature_of(features, VOTE, action), load(self.actions, action, VARIANCE)
        doubt = vote * vote * load(self.features, VOTE, VARIANCE) + own * own * load(PRIOR_DOUBT)
        return load(self.scores, action, VARIANCE) + doubt

    def linearise(self, features: Floats, action: int) -> Lanes:
        """Fill `slopes` after a prediction, and return the variance of the action's log-odds."""
        slopes, count = self.slopes, len(self.odds)
        zero = 0.0 * load(EXCLUSIVE)
        pull, variance = zero - load(EXCLUSIVE) * load(self.odds, action) / load(slopes, action), zero
        for feature in range(FEATURES):
            store(zero, slopes, count + feature)
        for a in range(count):
            if feature_of(features, OFFERED, a):
                slope = zero + 1.0 if a == action else pull * load(slopes, a)
                store(slope, slopes, a)
                variance = variance + slope * slope * load(self.scores, a, VARIANCE)
                for feature in range(FEATURES):
                    row = count + feature
                    store(load(slopes, row) + feature_of(features, feature, a) * slope, slopes, row)
        for feature in range(FEATURES):
            slope = load(slopes, count + feature)
            variance = variance + slope * slope * load(self.features, feature, VARIANCE)
        return variance

    def intercept(self) -> float:
        """Return the first model's."""
        return float(self.features[OFFERED, MEAN, 0])

    def allow_for(self, change: float) -> None:
        """Undo a `change` in the offset, as far as the intercept has already been learned."""
        learned = 1.0 - load(self.features, OFFERED, VARIANCE) / load(FEATURE_PRIORS, OFFERED, VARIANCE)
        store(load(self.features, OFFERED, MEAN) - change * learned, self.features, OFFERED, MEAN)

    def update(
        self, advice: Advice, features: Floats, step: Lanes, shrink: Lanes, drifts: tuple[Lanes, Lanes, Lanes]
    ) -> None:
        """Take one Kalman step along `slopes`, and then drift at the rates that `drift_rates` gave."""
        slopes, count, zero = self.slopes, len(self.odds), 0.0 * step
        of_intercept, of_features, drift = drifts
        for feature in range(FEATURES):
            prior, slope = load(FEATURE_PRIORS, feature, VARIANCE), load(slopes, count + feature)
            rate = of_intercept if feature == OFFERED else of_features
            adjust(self.features, feature, slope, step, shrink, prior, rate)
        for a in range(count):
            if feature_of(features, OFFERED, a):
                adjust(self.actions, a, load(slopes, a), step, shrink, load(PRIOR_VARIANCES, ACTION), drift)
        worth, columns = vote_scale(advice.picks), len(self.pairs) // len(self.experts)
        for i in range(len(self.experts)):
            first, last = span(advice, i)
            slope = zero
            for a in range(first, last):
                share = advice.shares[a, i] if advice.form == SOFT else 1.0
                part, pair = worth * share * load(slopes, a), (a & (columns - 1)) * len(self.experts) + i
                adjust(self.pairs, pair, part, step, shrink, load(PRIOR_VARIANCES, PAIR), share * drift)
                slope = slope + part
            if first < last:
                adjust(self.experts, i, slope, step, shrink, load(PRIOR_VARIANCES, EXPERT), drift)

    def export_state(self) -> State:
        features = {name: self.features[row] for name, row in NAMES.items()}
        tables = {"actions": self.actions, "experts": self.experts, "pairs": self.pairs}
        return {"models": MODELS, "features": features, **tables}


@kernel
def kalman_step(
    odds: Lanes, variance: Lanes, rewards: float, rounds: float, mean: float, dispersion: float
) -> tuple[Lanes, Lanes]:
    """Return the `step` and `shrink` for `update`, when a forecast of these `odds` meets these `rewards`."""
    chance = odds / (1.0 + odds)
    error, information = rewards - rounds * chance, chance / (1.0 + odds)
    # Where clicks are rare, each one is far from its forecast and yet is no surprise.
    surprise = clip(error * error - information, 0.0, 1.0) * min(2 * mean, 1.0)
    information = information + SURPRISE_INFORMATION * surprise
    damping = 1.0 / (dispersion + information * variance)
    step = clip(error * damping * variance, -MAX_STEP, MAX_STEP) / variance
    return step, max(rounds, 0.0) * information * damping


@kernel
def adjust(
    table: Floats, row: int, slope: Lanes, step: Lanes, shrink: Lanes, prior: Lanes, drift: Lanes
) -> None:
    variance = load(table, row, VARIANCE)
    gain = variance * slope
    store(load(table, row, MEAN) + step * gain, table, row, MEAN)
    variance = variance * clip(1.0 - shrink * gain * slope, 0.1, 1.0)
    store(variance + drift * (prior - variance), table, row, VARIANCE)


@kernel
def span(advice: Advice, expert: int) -> tuple[int, int]:
    """Return the range of actions that holds an expert's votes."""
    pick = np.int64(advice.picks[expert])
    if pick == ASLEEP:
        return 0, 0
    return (0, len(advice.shares)) if advice.form == SOFT else (pick, pick + 1)  # type: ignore[return-value]


@kernel
def vote_scale(picks: Picks) -> float:
    """Return the weight of one vote, which is smaller among many experts."""
    awake = 0
    for i in range(len(picks)):
        awake += picks[i] != ASLEEP
    root = math.sqrt(14 / (awake + 4))
    return root * math.sqrt(root)  # This is the power 3/4, at a fraction of the cost.


def new_regression(experts: int, actions: int, advised: bool) -> Regression:
    columns = min(ring_length(actions), ring_length(MAX_PAIRS // experts)) if advised else 1
    tables = [np.zeros((rows, 2, WIDTH)) for rows in (actions, experts, experts * columns)]
    for table, variances in zip(tables, PRIOR_VARIANCES, strict=True):
        table[:, VARIANCE] = variances
    scratch = np.zeros((actions, 2, WIDTH)), np.zeros((actions, WIDTH)), np.zeros((actions + FEATURES, WIDTH))
    return Regression(FEATURE_PRIORS.copy(), *tables, *scratch)  # type: ignore[call-arg]


def resized_regression(old: Regression, experts: int, actions: int, advised: bool) -> Regression:
    new, known = new_regression(experts, actions, advised), len(old.experts)
    new.features[:], new.actions[: len(old.actions)] = old.features, old.actions
    new.experts[:known] = old.experts
    new.experts[known:, VARIANCE] = (NEW_EXPERT_DEVIATION / vote_scale(np.zeros(experts, np.int32))) ** 2
    before, after = old.pairs.reshape(-1, known, 2, WIDTH), new.pairs.reshape(-1, experts, 2, WIDTH)
    after[: len(before), :known] = before[: len(after)]
    return new
