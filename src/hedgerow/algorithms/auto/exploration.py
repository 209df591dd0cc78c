"""From the models' forecasts to the learned expert's advice."""

import math

import numpy as np

from hedgerow.algorithms.auto.features import OFFERED, count_offered, feature_of
from hedgerow.algorithms.auto.regression import Regression
from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.compiler.jit import inlined, kernel
from hedgerow.kernels.compiler.simd import Lanes, across, clip, load, sqrt, store

# Each model raises a forecast by this many standard deviations, and explores this widely.
OPTIMISM = np.array([0.1, 0.6, 0.2, 0.7])
BREADTH = np.array([0.8, 0.18, 0.45, 0.09])
# However sure the models are, an action keeps a weight of 1 / (1 + sqrt(choices) * (GREED + GAP_GREED * gap)).
GREED, GAP_GREED = 1.4, 55.0
PROBING = 0.02  # This share of the traffic is spread evenly while no outcomes come.


@inlined
def propose(
    regression: Regression,
    features: Floats,
    model_weights: Lanes,
    choices: float,
    scratch: Floats,
    out: Floats,
) -> None:
    """Fill `out` with a distribution over the offered actions, after a prediction.

    An action that is z standard deviations behind the best gets the weight 1 / (1 + z^2 / BREADTH)^4. That is
    close to Thompson sampling, but gives exact probabilities.
    """
    best, root = 0.0 * model_weights, math.sqrt(choices)
    for a in range(len(out)):
        if feature_of(features, OFFERED, a):
            odds = load(regression.odds, a) * (
                1.0 + load(OPTIMISM) * sqrt(regression.uncertainty(features, a))
            )
            store(odds / (1.0 + odds), scratch, a)
            best = clip(load(scratch, a), best, 1.0)
    mass, unit = 0.0 * best, best * (1.0 - best) * load(BREADTH)
    for a in range(len(out)):
        if feature_of(features, OFFERED, a):
            reward = load(scratch, a)
            gap, spread = best - reward, unit * reward * (1.0 - reward) * regression.uncertainty(features, a)
            weight = (spread + 1e-60) / (spread + 1e-60 + gap * gap)
            weight = weight * weight
            store(clip(weight * weight, 1.0 / (1.0 + root * (GREED + GAP_GREED * gap)), 1.0), scratch, a)
            mass = mass + load(scratch, a)
    # Each model spends its own share of the traffic, so a doubted one can still follow up a lead.
    shares = model_weights / mass
    for a in range(len(out)):
        out[a] = across(shares * load(scratch, a)) if feature_of(features, OFFERED, a) else 0.0


@kernel
def probe(features: Floats, proposal: Floats) -> None:
    """Try every offered action a little. Only another action's reward can tell a dead favourite from an outage."""
    offered = count_offered(features)
    for a in range(len(proposal)):
        proposal[a] += PROBING * (feature_of(features, OFFERED, a) / offered - proposal[a])
