"""The layout of the arrays in `Evidence`. docs/verdict-maths.md explains the mathematics."""

import numpy as np

# These are the lines of `experts[line, expert]`. A "gain" estimates the reward, and a "loss" one minus the reward.
# On average both can only be too low, so gains give lower bounds and losses give upper bounds.
GAIN, LOSS, WORK, EXPECTED, BACKING, PRESENT = range(6)  # These six are scratch for the current round.
GAINS, LOSSES, GAIN_SQUARES, LOSS_SQUARES = range(6, 10)
AWAKE, WEIGHTS, WEIGHT_SQUARES, WEIGHTED_REWARDS = range(10, 14)
FORECAST, NEXT_FORECAST = range(14, 16)
# These bound how far the traffic's reward is above the expert's, and how far it is below.
LIFTS, SHORTFALLS, LIFT_SQUARES, SHORTFALL_SQUARES, LIFT_ROUNDS = range(16, 21)
# These give the point estimates, which also use the decisions that the bounds must wait for.
ESTIMATED, EXPECTATIONS, RESIDUALS, RESIDUAL_WEIGHTS, RESIDUAL_SQUARES, EARNED, EXPOSURE = range(21, 28)
# The expert was not in the line-up for ABSENT rounds. FALLEN is the round in which it lost a lead, or 0.
ABSENT, FALLEN = range(28, 30)
# The rounds that every expert answered are added here, which is cheaper than adding them to each pair.
COMMON_VALUES, COMMON_ROUNDS = range(30, 32)
RECENT_ABSENCE = 32  # This is the share of the recent rounds that it has not answered.
LINES = 33
SAVED_LINES = {
    "gains": GAINS, "losses": LOSSES, "gain_squares": GAIN_SQUARES, "loss_squares": LOSS_SQUARES, "awake": AWAKE,
    "weights": WEIGHTS, "weight_squares": WEIGHT_SQUARES, "weighted_rewards": WEIGHTED_REWARDS,
    "forecast": FORECAST, "next_forecast": NEXT_FORECAST, "lifts": LIFTS, "shortfalls": SHORTFALLS,
    "lift_squares": LIFT_SQUARES, "shortfall_squares": SHORTFALL_SQUARES, "lift_rounds": LIFT_ROUNDS,
    "estimated": ESTIMATED, "expectations": EXPECTATIONS, "residuals": RESIDUALS,
    "residual_weights": RESIDUAL_WEIGHTS, "residual_squares": RESIDUAL_SQUARES, "earned": EARNED,
    "exposure": EXPOSURE, "absent": ABSENT, "fallen": FALLEN, "common_values": COMMON_VALUES,
    "common_rounds": COMMON_ROUNDS, "recent_absence": RECENT_ABSENCE,
}  # fmt: skip

# All of `actions[line, action]` is scratch. Its lines are GAIN, LOSS, WORK, EXPECTED and these three.
CAPS, CHANCES, ODDS, ACTION_LINES = range(4, 8)

# `outcomes[action]` counts what became of an action's closed decisions. Its gains are the rewards less the default.
OUTCOMES = np.dtype(
    [
        (name, np.float64)
        for name in ("closed", "discarded", "defaulted", "gains", "gain_squares", "late", "late_gains")
    ]
)

# `leads[line, comparison, expert]` sums how far a comparison's reference leads each expert. The first three lines
# are for the bounds, and the last two for the estimates.
SHARED, LEAD, LEAD_SQUARES, ESTIMATED_SHARED, ESTIMATED_LEAD = range(5)
LEAD_LINES = {"shared": SHARED, "sums": LEAD, "squares": LEAD_SQUARES}
LEAD_LINES |= {"estimated_shared": ESTIMATED_SHARED, "estimated": ESTIMATED_LEAD}

COMPARISON = np.dtype(  # A comparison pairs one expert, its reference, with every other.
    [
        ("reference", np.int64),
        ("reverse", np.bool_),  # The sums are each expert's lead over the reference instead.
        ("risk", np.float64),  # This is its share of the probability of a wrong bound.
    ],
    align=True,
)

NO_EXPERT = -1
TRIAL = np.dtype(  # A trial tests one candidate against every rival.
    [
        ("candidate", np.int64),
        ("start", np.int64),  # This is the first decision that it covers.
        ("risk", np.float64),  # This is its share of the probability of a wrong verdict.
    ],
    align=True,
)
# These are the lines of `pairs[slot, line, rival]`. Each covers the rounds since the pair's test last began.
ROUNDS, DISPUTED, PAIR_LEAD, PAIR_SQUARES = range(4)
# At its peak, the log of the wealth bet against a lead of x was at least PEAK - SLOPE * x.
PEAK, SLOPE = range(4, 6)
# The rival was ruled out in this round and at this time, or else both are 0.
CLEARED, CLEARED_TIME = range(6, 8)
EXCESS, EXCESS_SQUARES = range(8, 10)  # These are the cumulative sums that detect a change.
RESTARTED = 10  # A change was last detected in this round, or else it is 0.
# The stake is the mean probability of the less likely side of recent disputes. STAKED sums it over the rounds.
STAKE, STAKED, RECENT_CHANCES, RECENT_DISPUTES = range(11, 15)
PAIR_LINES = {
    "rounds": ROUNDS, "disputed": DISPUTED, "lead": PAIR_LEAD, "squares": PAIR_SQUARES, "peak": PEAK,
    "slope": SLOPE, "cleared": CLEARED, "cleared_time": CLEARED_TIME, "excess": EXCESS,
    "excess_squares": EXCESS_SQUARES, "restarted": RESTARTED, "stake": STAKE, "staked": STAKED,
    "recent_chances": RECENT_CHANCES, "recent_disputes": RECENT_DISPUTES,
}  # fmt: skip

BANDS = 8  # Actions that are about equally likely to be played share a baseline.
TOTALS = np.dtype(
    [
        ("rounds", np.int64),
        ("weight", np.float64),  # This also counts the rounds that a thinned log dropped.
        ("estimated", np.float64),  # This is the weight of the rounds in the point estimates.
        ("first_time", np.float64),  # These are the times of the first and the last round, or else 0.
        ("time", np.float64),
        ("max_drop", np.float64),  # No estimate could have fallen further below its forecast.
        ("inverse_squares", np.float64),  # This sums the squared inverse probabilities.
        ("initial_experts", np.int64),
        ("spare_risk", np.float64),  # This share of the risk is kept for later trials,
        ("opened", np.int64),  # of which there have been this many.
        ("last_nomination", np.int64),  # The candidate was last chosen before this decision, or else it is 0.
        ("next_review", np.int64),  # A log's candidate is chosen again in this round.
        ("has_forecasts", np.bool_),  # A learner has given its forecasts.
        ("is_settled", np.bool_),  # The first trial has ruled out every rival.
        ("has_reversed", np.bool_),  # A rival that had been ruled out has since pulled ahead.
        ("is_stale", np.bool_),  # The actions have changed, so only the trial can give a verdict.
        ("rewards", np.float64, 3),  # These sum the known rewards to the powers 0, 1 and 2.
        # Over the plays whose weights w were clipped, with errors e, these sum w, w * w, w * e and w * e * e.
        ("clipped", np.float64, 4),
        ("auto_tolerance", np.float64),
        ("tolerance", np.float64),  # The trial aims at this, or at the one above if this is negative.
        ("risk", np.float64),  # The trial aims at this probability of a wrong verdict.
        ("incumbent", np.int64),  # This expert has a holdout, unless it is NO_EXPERT.
        # These are the incumbent's four lines from LIFTS on, and their `max_drop`, at the gate of a holdout.
        ("holdout_lifts", np.float64, 4),
        ("holdout_drop", np.float64),
        ("least_gate", np.float64),  # A floor under the probabilities allows this gate from the start.
        ("forgotten_late", np.float64),  # These are the late gains of decisions whose action is not known.
        ("late_to_come", np.float64),  # For each late reward so far, about this many are yet to come.
        ("next_plan", np.int64),  # The next plan takes over in this round.
        ("gate", np.float64, 2),  # These three hold this plan's values and the next plan's.
        ("mean", np.float64, 2),
        ("baselines", np.float64, (2, BANDS)),
        ("band_plays", np.float64, BANDS),
        ("band_rewards", np.float64, BANDS),
    ],
    align=True,
)
