"""The expert that `Auto` adds to the user's: it forecasts each offered action's reward, and backs the best."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.auto.drift import LEVELS, drift_rates, movement
from hedgerow.algorithms.auto.exploration import propose
from hedgerow.algorithms.auto.features import (
    FEATURES,
    NAMES,
    OFFERED,
    Features,
    count_offered,
    feature_of,
    new_features,
    resized_features,
)
from hedgerow.algorithms.auto.fixed_rules import FixedRules, new_fixed_rules, resized_fixed_rules
from hedgerow.algorithms.auto.model_weights import MODEL_PRIORS, reweighed
from hedgerow.algorithms.auto.regression import (
    Regression,
    kalman_step,
    new_regression,
    resized_regression,
)
from hedgerow.algorithms.base import Problem
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Flags, Floats, Record, Records, State, cell, new_record
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.compiler.simd import WIDTH, across, load, log, store
from hedgerow.kernels.rounds import Round

PRIOR_ROUNDS = 30.0  # It starts out exploring as little as after this many rounds.

STEP, ROUND_FEATURES = WIDTH, WIDTH + 1  # In the memo, these follow the models' odds for the action played.
SUMS = np.dtype(
    [
        *((name, "f8") for name in ("rounds", "rewards", "squares", "errors")),
        ("step", "f8"),  # Each decision and each outcome is one step.
        ("mean", "f8"),
        ("log_odds", "f8"),  # These are the mean's, which every score starts from.
        # This is the variance of a reward about its forecast, over a coin's: 1 for clicks, and less for amounts.
        ("dispersion", "f8"),
    ],
    align=True,
)
# Exploring and switching slow down as these grow. A decision among n actions is n - 1 choices.
EXPERIENCE = np.dtype([(name, "f8") for name in ("decisions", "choices", "outcomes")])


@compiled
class LearnedExpert(NamedTuple):
    fixed_rules: FixedRules
    features: Features
    regression: Regression
    model_weights: Floats  # [model]
    sums: Records
    experience: Record
    levels: Records
    proposal: Floats  # [K] Its advice.
    losses: Floats  # [K] Its forecast of each action's loss.
    optimistic_rewards: Floats  # [K, model] Forecasts of the reward, raised by their uncertainty.
    forecast_step: Floats  # [1] The step at which the last forecast was made.

    def advise(self, advice: Advice, memo: Floats) -> None:
        """Fill `proposal` and `losses`."""
        features, sums, varying = memo[ROUND_FEATURES:], self.sums[0], self.fixed_rules.leave_out(advice)
        self.features.describe(advice, self.fixed_rules.any_varies(), features)
        forecast(self, varying, features)
        memo[STEP] = self.forecast_step[0] = sums["step"] = sums["step"] + 1
        seen = self.experience
        seen["decisions"] += 1
        seen["choices"] += count_offered(features) - 1
        # Decisions that await their outcomes count to the power 7/8, so a first batch tries every opinion.
        pending = max(seen["decisions"] - seen["outcomes"], 1.0)
        rounds = PRIOR_ROUNDS + seen["outcomes"] + pending / math.sqrt(math.sqrt(math.sqrt(pending)))
        choices, model_weights = rounds * seen["choices"] / seen["decisions"], load(self.model_weights)
        propose(self.regression, features, model_weights, choices, self.optimistic_rewards, self.proposal)

    def spread(self) -> float:
        """Return the standard deviation of a reward about its forecast."""
        sums = self.sums[0]
        return math.sqrt(sums["mean"] * (1 - sums["mean"]) * sums["dispersion"])

    def note(self, action: int, memo: Floats) -> None:
        store(load(self.regression.odds, action), memo[:WIDTH])

    def export_state(self) -> State:
        parts = {"features": self.features.export_state(), "regression": self.regression.export_state()}
        arrays = {"fixed_rules": self.fixed_rules.actions, "model_weights": self.model_weights}
        return parts | arrays | {"sums": self.sums, "experience": self.experience, "levels": self.levels}

    def memo_columns(self, memos: Floats) -> State:
        columns = np.hsplit(memos[:, ROUND_FEATURES:], FEATURES)
        features = {name: columns[feature] for name, feature in NAMES.items()}
        return {"odds": memos[:, :WIDTH], "step": memos[:, STEP], "features": features}


@kernel
def forecast(expert: LearnedExpert, advice: Advice, features: Floats) -> None:
    model_weights = load(expert.model_weights)
    expert.regression.predict(advice, features, expert.sums[0]["log_odds"])
    for a in range(len(expert.losses)):
        if feature_of(features, OFFERED, a):
            expert.losses[a] = across(model_weights / (1.0 + load(expert.regression.odds, a)))


@kernel
def teach(expert: LearnedExpert, round: Round, memo: Floats, before: float, reward: float) -> None:
    """Change a round's reward from `before` to `reward`. NaN means that the round is not counted."""
    features, regression, sums = memo[ROUND_FEATURES:], expert.regression, expert.sums[0]
    if not feature_of(features, OFFERED, round.action):
        return  # A log may play what nobody advised, and such an action gets no forecast.
    # The models learn from what they would say now, or a batch would push them the same way many times over.
    lag = sums["step"] - memo[STEP]
    if lag or memo[STEP] != expert.forecast_step[0]:
        forecast(expert, expert.fixed_rules.leave_out(round.advice), features)
    sums["step"] += 1
    odds, model_weights = load(memo[:WIDTH]), load(expert.model_weights)
    said = across(model_weights * odds / (1.0 + odds))
    count = change = 0.0  # These are the rounds and the reward that this call adds.
    for sign, value in (-1.0, before), (1.0, reward):
        if not math.isnan(value):
            count, change = count + sign, change + sign * value
            sums["squares"] += sign * value * value
            sums["errors"] += sign * (value - said) ** 2
    sums["rounds"] += count
    expert.experience["outcomes"] += count
    sums["rewards"] += change
    offset = sums["log_odds"]
    summarise(expert.sums)
    regression.allow_for(sums["log_odds"] - offset)
    mean, dispersion = sums["mean"], sums["dispersion"]

    # But they are judged on what they said at the time.
    fit = (change * log(odds) - count * log(1.0 + odds)) / dispersion
    model_weights = reweighed(model_weights, fit, lag, expert.experience["outcomes"])
    store(model_weights, expert.model_weights)

    residual = change - count * (1 - expert.losses[round.action])
    expert.features.credit(round, features, expert.losses, residual, count, expert.spread())
    if count > 0:
        expert.features.remember(round.action, reward - mean)

    odds, variance = load(regression.odds, round.action), regression.linearise(features, round.action)
    step, shrink = kalman_step(odds, variance, change, count, mean, dispersion)
    varying = Advice(round.advice.form, expert.fixed_rules.picks, round.advice.shares)
    level, information = sums["log_odds"] + regression.intercept(), mean * (1 - mean) / dispersion
    moved = movement(expert.levels[0], level, lag, sums["rounds"], information)
    regression.update(varying, features, step, shrink, drift_rates(model_weights, moved, information))


@kernel
def summarise(records: Records) -> None:
    """Update the mean and the dispersion. Their priors scale with the rewards, so tiny amounts are learned fast."""
    sums = records[0]
    rounds, rewards, squares = sums["rounds"], min(max(sums["rewards"], 0), sums["rounds"]), sums["squares"]
    noise = max(min(1 + sums["errors"], squares, rounds - 2 * rewards + squares), 0.0) + 1e-12
    dispersion = sums["dispersion"] = noise / (noise + max(rewards - squares, 0.0))
    sums["mean"] = min((rewards + 2 * dispersion) / (rounds + 4 * dispersion), 1 - 1e-12)
    sums["log_odds"] = math.log(sums["mean"] / (1 - sums["mean"]))


def new_learned_expert(problem: Problem) -> LearnedExpert:
    sums = np.zeros(1, SUMS)
    summarise(sums)
    regression = new_regression(problem.experts, problem.actions, problem.advised)
    features = new_features(problem.prior_weights, problem.actions)
    learned = new_fixed_rules(problem.experts), features, regression, MODEL_PRIORS.copy()
    return LearnedExpert(
        *learned, sums, new_record(EXPERIENCE), np.zeros(1, LEVELS), *scratch(problem.actions)
    )


def resized_learned_expert(old: LearnedExpert, problem: Problem, retired: Flags) -> LearnedExpert:
    sums = old.sums.copy()
    sums["step"] += 1
    return LearnedExpert(
        resized_fixed_rules(old.fixed_rules, problem.experts),
        resized_features(old.features, problem.prior_weights, problem.actions, retired),
        resized_regression(old.regression, problem.experts, problem.actions, problem.advised),
        old.model_weights,
        sums,
        old.experience,
        old.levels,
        *scratch(problem.actions),
    )


def scratch(actions: int) -> tuple[Floats, Floats, Floats, Floats]:
    return np.zeros(actions), np.zeros(actions), np.zeros((actions, WIDTH)), cell()
