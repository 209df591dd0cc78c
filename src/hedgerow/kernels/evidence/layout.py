"""The layout of the arrays in `Evidence`. docs/leaderboard.md explains the mathematics."""

import numpy as np

# These are the lines of `experts[line, expert]`. A "gain" estimates the reward, and a "loss" one minus the reward.
# On average both can only be too low, so gains give lower bounds and losses give upper bounds.
GAIN, LOSS, WORK = range(3)  # These three are scratch for the current round.
GAINS, LOSSES, GAIN_SQUARES, LOSS_SQUARES = range(3, 7)
AWAKE, WEIGHTS, WEIGHT_SQUARES, WEIGHTED_REWARDS = range(7, 11)
FORECAST, NEXT_FORECAST = range(11, 13)
LINES = 13
SAVED_LINES = {"gains": GAINS, "losses": LOSSES, "gain_squares": GAIN_SQUARES, "loss_squares": LOSS_SQUARES}
SAVED_LINES |= {"awake": AWAKE, "weights": WEIGHTS, "weight_squares": WEIGHT_SQUARES}
SAVED_LINES |= {"weighted_rewards": WEIGHTED_REWARDS, "forecast": FORECAST, "next_forecast": NEXT_FORECAST}

# All of `actions[line, action]` is scratch. Its lines are GAIN, LOSS, WORK and CAPS.
CAPS, ACTION_LINES = 3, 4

# `leads[line, comparison, expert]` sums how far a comparison's reference leads each expert.
SHARED, LEAD, LEAD_SQUARES = range(3)

NO_EXPERT = -1
COMPARISON = np.dtype(  # A comparison pairs one expert, its reference, with every other.
    [
        ("reference", np.int64),
        ("next_reference", np.int64),  # This one takes over with the next plan.
        ("follows_leader", np.bool_),  # The reference is whichever expert looks best.
        ("reverse", np.bool_),  # The sums are each expert's lead over the reference instead.
        ("since", np.int64),  # This is the first round that it covers.
        ("risk", np.float64),  # This is its share of the probability of a wrong verdict.
    ],
    align=True,
)

BANDS = 8  # Actions that are about equally likely to be played share a baseline.
TOTALS = np.dtype(
    [
        ("rounds", np.int64),
        ("weight", np.float64),  # This also counts the rounds that a thinned log dropped.
        ("max_drop", np.float64),  # No estimate could have fallen further below its forecast.
        ("inverse_squares", np.float64),  # This sums the squared inverse probabilities.
        ("initial_experts", np.int64),
        ("spare_risk", np.float64),  # This share of the risk is kept for later comparisons,
        ("opened", np.int64),  # of which there have been this many.
        ("next_reselection", np.int64),  # No reference changes before this round.
        ("next_plan", np.int64),  # The next plan takes over in this round.
        ("gate", np.float64, 2),  # These three hold this plan's values and the next plan's.
        ("mean", np.float64, 2),
        ("baselines", np.float64, (2, BANDS)),
        ("band_plays", np.float64, BANDS),
        ("band_rewards", np.float64, BANDS),
        (
            "deferred",
            np.float64,
            3,
        ),  # `count_arm` has yet to add these to AWAKE, GAIN_SQUARES and LOSS_SQUARES.
    ],
    align=True,
)
