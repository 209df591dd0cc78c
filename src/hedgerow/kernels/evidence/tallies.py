"""The layout of the arrays in `Evidence`. docs/leaderboard.md explains the mathematics."""

import numpy as np

# `experts[line, expert]`. A "gain" estimates the reward and a "loss" one minus it; both can only err low on
# average, so gains give lower limits and losses upper ones.
GAIN, LOSS, WORK = range(3)  # scratch for the round at hand
GAINS, LOSSES, GAIN_SQUARES, LOSS_SQUARES = range(3, 7)
AWAKE, WEIGHTS, WEIGHT_SQUARES, WEIGHTED_REWARDS = range(7, 11)
FORECAST, NEXT_FORECAST = range(11, 13)
LINES = 13

# `actions[line, action]` is all scratch: GAIN, LOSS, WORK and one more.
CAPS, ACTION_LINES = 3, 4

# `leads[line, duel, expert]`: by how much the duel's anchor leads each expert.
SHARED, LEAD, LEAD_SQUARES = range(3)

NOBODY = -1
DUEL = np.dtype(
    [
        ("anchor", np.int64),
        ("successor", np.int64),  # the anchor under the next plan
        ("seat", np.bool_),  # whether the anchor is whoever looks best
        ("reverse", np.bool_),  # whether it holds each expert's lead over the anchor instead
        ("since", np.int64),  # the first round that it covers
        ("risk", np.float64),  # its share of the chance of a wrong verdict
    ],
    align=True,
)

BANDS = 8  # actions that are about equally likely to be played share a baseline
TOTALS = np.dtype(
    [
        ("rounds", np.int64),
        ("weight", np.float64),  # the rounds, with those that a thinned log dropped
        ("depth", np.float64),  # the furthest that any estimate could have fallen below its forecast
        ("energy", np.float64),  # the sum of squared inverse probabilities
        ("founders", np.int64),  # how many experts there were at the start
        ("reserve", np.float64),  # the share of the risk kept for later duels
        ("opened", np.int64),  # how many of those there have been
        ("election", np.int64),  # the round from which a seat can change hands again
        ("switch", np.int64),  # the round at which the next plan takes over
        ("gate", np.float64, 2),  # this plan's and the next's, as are the two below
        ("mean", np.float64, 2),
        ("baselines", np.float64, (2, BANDS)),
        ("band_plays", np.float64, BANDS),
        ("band_rewards", np.float64, BANDS),
        ("owed", np.float64, 3),  # to every expert's AWAKE, GAIN_SQUARES and LOSS_SQUARES, by plain rounds
    ],
    align=True,
)
