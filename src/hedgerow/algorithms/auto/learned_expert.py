"""The expert that `Auto` adds to the user's: it forecasts each offered action's reward, and backs the best."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.auto.features import (
    FEATURES,
    NAMES,
    OFFERED,
    Features,
    feature_of,
    new_features,
    resized_features,
)
from hedgerow.algorithms.auto.regression import VARIANCE, Regression, new_regression, resized_regression
from hedgerow.algorithms.base import Problem
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Flags, Floats, Records, State, cell
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.compiler.simd import WIDTH, across, clip, exp, highest, load, log, sqrt, store
from hedgerow.kernels.rounds import Round

GREED = 16.0  # An action that looks worse by a gap is played in proportion to 1 / (1 + greed * gap).
TEMPERING = 0.4  # The models' weights use this power of the likelihood.
SWITCHING = 2e-4  # This much weight is shared out evenly among the models after each round.
HALVING_LAG = 20  # Those two rates halve for an outcome that comes this many steps late.
MAX_STEP = 3.0  # This is in log-odds. A model that is sure and wrong would otherwise overshoot.

STEP, ROUND_FEATURES = WIDTH, WIDTH + 1  # In the memo, these follow the models' odds for the action played.
SUMS = np.dtype(
    [
        *((name, "f8") for name in ("rounds", "rewards", "squares", "errors", "choices")),
        ("step", "f8"),  # Each decision and each outcome is one step.
        ("mean", "f8"),
        ("noise", "f8"),  # This is the variance of a reward about its forecast.
        ("dispersion", "f8"),  # This is that variance over a coin's: 1 for clicks, and less for amounts.
    ],
    align=True,
)


@compiled
class LearnedExpert(NamedTuple):
    features: Features
    regression: Regression
    model_weights: Floats  # [model]
    sums: Records
    proposal: Floats  # [K] Its advice.
    losses: Floats  # [K] Its forecast of each action's loss.
    optimistic_rewards: Floats  # [K, model] Forecasts of the reward, raised by their uncertainty.
    forecast_step: Floats  # [1] The step at which the last forecast was made.

    def advise(self, advice: Advice, memo: Floats) -> None:
        """Fill `proposal` and `losses`."""
        features, sums = memo[ROUND_FEATURES:], self.sums[0]
        regression, proposal = self.regression, self.proposal
        self.features.describe(advice, features)
        forecast(self, advice, features)
        memo[STEP] = self.forecast_step[0] = sums["step"] = sums["step"] + 1
        optimistic_rewards, best = self.optimistic_rewards, 0.0 * load(self.model_weights)
        sums["choices"] -= 1
        for a in range(len(proposal)):
            if feature_of(features, OFFERED, a):
                odds = load(regression.odds, a) * (1.0 + sqrt(load(regression.scores, a, VARIANCE)))
                store(odds / (1.0 + odds), optimistic_rewards, a)
                best = clip(load(optimistic_rewards, a), best, 1.0)
                sums["choices"] += 1
        # Each model spends its own share of the traffic, so a doubted one can still follow up a lead.
        greed, mass = GREED * math.sqrt(sums["choices"] / sums["noise"]), 0.0 * best
        for a in range(len(proposal)):
            if feature_of(features, OFFERED, a):
                store(1.0 / (1.0 + greed * (best - load(optimistic_rewards, a))), optimistic_rewards, a)
                mass = mass + load(optimistic_rewards, a)
        shares = load(self.model_weights) / mass
        for a in range(len(proposal)):
            proposal[a] = (
                across(shares * load(optimistic_rewards, a)) if feature_of(features, OFFERED, a) else 0.0
            )

    def note(self, action: int, memo: Floats) -> None:
        store(load(self.regression.odds, action), memo[:WIDTH])

    def export_state(self) -> State:
        parts = {"features": self.features.export_state(), "regression": self.regression.export_state()}
        return parts | {"model_weights": self.model_weights, "sums": self.sums}

    def memo_columns(self, memos: Floats) -> State:
        columns = np.hsplit(memos[:, ROUND_FEATURES:], FEATURES)
        features = {name: columns[feature] for name, feature in NAMES.items()}
        return {"odds": memos[:, :WIDTH], "step": memos[:, STEP], "features": features}


@kernel
def forecast(expert: LearnedExpert, advice: Advice, features: Floats) -> None:
    mean, model_weights = expert.sums[0]["mean"], load(expert.model_weights)
    expert.regression.predict(advice, features, math.log(mean / (1 - mean)))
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
        forecast(expert, round.advice, features)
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
    sums["rewards"] += change
    summarise(expert.sums)
    mean, dispersion = sums["mean"], sums["dispersion"]

    # But they are judged on what they said at the time, and slowly under delay, or luck would be chased.
    pace = HALVING_LAG / (HALVING_LAG + lag)
    fit = (change * log(odds) - count * log(1.0 + odds)) * (pace * TEMPERING / dispersion)
    model_weights, switching = model_weights * exp(fit - highest(fit)), pace * SWITCHING
    store(model_weights * ((1 - switching) / across(model_weights)) + switching / WIDTH, expert.model_weights)

    residual = change - count * (1 - expert.losses[round.action])
    unit = math.sqrt(mean * (1 - mean) * dispersion)
    expert.features.credit(round, features, expert.losses, residual, count, unit)
    if count > 0:
        expert.features.remember(round.action, reward - mean)

    odds = load(regression.odds, round.action)
    chance = odds / (1.0 + odds)
    information, variance = chance / (1.0 + odds), regression.linearise(features, round.action)
    damping = 1.0 / (dispersion + information * variance)
    step = clip((change - count * chance) * damping * variance, -MAX_STEP, MAX_STEP) / variance
    regression.update(round.advice, features, step, max(count, 0.0) * information * damping)


@kernel
def summarise(records: Records) -> None:
    """Update the mean and the noise. Their priors scale with the rewards, so tiny amounts are learned fast."""
    sums = records[0]
    rounds, rewards, squares = sums["rounds"], min(max(sums["rewards"], 0), sums["rounds"]), sums["squares"]
    noise = max(min(1 + sums["errors"], squares, rounds - 2 * rewards + squares), 0.0) + 1e-12
    dispersion = sums["dispersion"] = noise / (noise + max(rewards - squares, 0.0))
    sums["mean"] = min((rewards + 2 * dispersion) / (rounds + 4 * dispersion), 1 - 1e-12)
    sums["noise"] = (noise + dispersion**2) / (rounds + 4)


def new_learned_expert(problem: Problem) -> LearnedExpert:
    sums = np.zeros(1, SUMS)
    summarise(sums)
    regression = new_regression(problem.experts, problem.actions, problem.advised)
    features, model_weights = new_features(problem.prior_weights, problem.actions), np.full(WIDTH, 1 / WIDTH)
    return LearnedExpert(features, regression, model_weights, sums, *scratch(problem.actions))


def resized_learned_expert(old: LearnedExpert, problem: Problem, retired: Flags) -> LearnedExpert:
    sums = old.sums.copy()
    sums["step"] += 1
    return LearnedExpert(
        resized_features(old.features, problem.prior_weights, problem.actions, retired),
        resized_regression(old.regression, problem.experts, problem.actions, problem.advised),
        old.model_weights,
        sums,
        *scratch(problem.actions),
    )


def scratch(actions: int) -> tuple[Floats, Floats, Floats, Floats]:
    return np.zeros(actions), np.zeros(actions), np.zeros((actions, WIDTH)), cell()
