"""How fast each model forgets. The steady ones forget only when there is a sign of change."""

import math

import numpy as np

from hedgerow.kernels.arrays import Record
from hedgerow.kernels.compiler.jit import kernel
from hedgerow.kernels.compiler.simd import Lanes, across, load

DRIFTING = np.array([0.0, 0.0, 1.0, 1.0])
# Variances return to the prior at these rates. The intercept drifts in every model, as daily cycles need.
DRIFT = np.array([0.0, 0.0, 4.5e-4, 7e-4])
FEATURE_DRIFT = np.array([0.0, 0.0, 5e-5, 5e-5])
INTERCEPT_DRIFT = np.array([1e-6, 1e-6, 3e-5, 3e-5])
# The steady models forget too, at up to these rates, while the drifting ones forecast better.
FORGETTING, INTERCEPT_FORGETTING = 1e-3, 2e-5
# They also forget in proportion to the movement of the level.
FORGETTING_BY_MOVEMENT, MAX_FORGETTING_BY_MOVEMENT = 100.0, 5e-4
RARE_INFORMATION = 0.015  # Drift slows with the information in a round, but only down to about this much.

# These are two means of the level in log-odds, and two of the logarithm of the outcomes' lag.
LEVELS = np.dtype([(name, "f8") for name in ("recent", "earlier", "recent_lag", "earlier_lag")])
MAX_LAG_CHANGE, MIN_LAGS = 0.5, 200
RECENT_SPAN, EARLIER_SPAN = 1 / 6, 2 / 3  # Each remembers about this share of the rounds so far.
NOISE = 50.0  # A squared difference below this many variances of the overall mean is put down to luck.
MIN_ROUNDS = 2500.0


@kernel
def movement(levels: Record, level: float, lag: float, rounds: float, information: float) -> float:
    """Take in the level after a round with this much `information`, and return its squared movement a round.

    A slow drift is too faint for the drifting models to win on. But if the actions that are played have moved, the
    others may have too.
    """
    recent, earlier, log_lag = 1 + RECENT_SPAN * rounds, 1 + EARLIER_SPAN * rounds, math.log(1 + lag)
    levels["recent"] += (level - levels["recent"]) / recent
    levels["earlier"] += (level - levels["earlier"]) / earlier
    levels["recent_lag"] += (log_lag - levels["recent_lag"]) / recent
    levels["earlier_lag"] += (log_lag - levels["earlier_lag"]) / earlier
    if rounds > MIN_LAGS and abs(levels["recent_lag"] - levels["earlier_lag"]) > MAX_LAG_CHANGE:
        # When slow or lost rewards start to be learned, the level moves although the world has not.
        levels["recent"] = levels["earlier"] = level
    excess = (levels["recent"] - levels["earlier"]) ** 2 - NOISE / (information * max(rounds, 1.0))
    return float(max(excess, 0.0) / (rounds + MIN_ROUNDS))


@kernel
def drift_rates(model_weights: Lanes, moved: float, information: float) -> tuple[Lanes, Lanes, Lanes]:
    """Return this round's rates for the intercept, for the other features, and for the remaining coefficients."""
    steady, drifting_weight = 1.0 - load(DRIFTING), across(model_weights * load(DRIFTING))
    pace = min((information + RARE_INFORMATION) / (0.25 + RARE_INFORMATION), 1.0)
    by_movement = min(FORGETTING_BY_MOVEMENT * moved, pace * MAX_FORGETTING_BY_MOVEMENT)
    forgetting = steady * (pace * FORGETTING * drifting_weight**4 + by_movement)
    of_intercept = pace * (load(INTERCEPT_DRIFT) + steady * (INTERCEPT_FORGETTING * drifting_weight))
    return of_intercept, pace * load(FEATURE_DRIFT) + forgetting, pace * load(DRIFT) + forgetting
