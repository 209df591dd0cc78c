"""Each model's share of the learned expert's traffic, by how well it has forecast."""

import numpy as np

from hedgerow.kernels.compiler.jit import kernel
from hedgerow.kernels.compiler.simd import Lanes, across, clip, exp, highest, load

MODEL_PRIORS = np.array([0.24, 0.24, 0.12, 0.4])
TEMPERING = 0.37  # The weights use this power of the likelihood.
MAX_PENALTY = 3.0  # One round lowers a model's log-weight by at most this much.
# After outcome t each model gains the weight RETURN + SWITCHING / (t + SWITCHING_ROUNDS). So the longer nothing
# has changed, the less traffic goes to the drifting models.
RETURN = np.array([1.2e-4, 1e-5, 0.0, 0.0])
SWITCHING, SWITCHING_ROUNDS = np.array([3.0, 3.0, 1.0, 0.3]), 2500.0
HALVING_LAG = 120  # Tempering and switching halve for an outcome that comes this many steps late.


@kernel
def reweighed(weights: Lanes, log_likelihoods: Lanes, lag: float, outcomes: float) -> Lanes:
    """Return the weights after one more outcome. They move slowly under delay, or luck would be chased."""
    pace = HALVING_LAG / (HALVING_LAG + lag)
    fit = log_likelihoods * (pace * TEMPERING)
    weights = weights * exp(clip(fit - highest(fit), -MAX_PENALTY, 0.0))
    switching = pace * (load(RETURN) + load(SWITCHING) / (outcomes + SWITCHING_ROUNDS))
    return weights * ((1 - across(switching)) / across(weights)) + switching
