"""The expert that `Auto` adds to the user's: it forecasts each offered action's reward, and backs the best."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.auto.cues import CUES, OFFERED, Cues, new_cues, resized_cues
from hedgerow.algorithms.auto.regression import VARIANCE, Regression, new_regression, resized_regression
from hedgerow.algorithms.base import Problem
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Flags, Floats, Records
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.compiler.simd import WIDTH, across, clip, exp, highest, load, log, sqrt, store
from hedgerow.kernels.rounds import Round

GREED = 16.0  # an action that looks worse by a gap is played in proportion to 1 / (1 + greed * gap)
TEMPERING = 0.4  # the power of the likelihood in the models' weights
SWITCHING = 2e-4  # the weight that is shared out evenly among the models after each round
PATIENCE = 20  # the decisions and outcomes that may pass before an outcome, at which those two rates halve
LONGEST_STEP = 3.0  # in log-odds: a model that is sure and wrong would otherwise overshoot without limit

STAMP, ROUND_CUES = WIDTH, WIDTH + 1  # in the memo, after the models' odds for the action played
SUMS = np.dtype(
    [
        *((name, "f8") for name in ("rounds", "rewards", "squares", "errors", "choices")),
        ("stamp", "f8"),  # decisions and outcomes so far: while it stands, so does the last forecast
        ("mean", "f8"),  # reward
        ("noise", "f8"),  # the variance of a reward about its forecast
        ("dispersion", "f8"),  # that variance as a share of a coin's: 1 for clicks, less for amounts
    ],
    align=True,
)


@compiled
class LearnedExpert(NamedTuple):
    cues: Cues
    regression: Regression
    credence: Floats  # [lane] the models' weights
    sums: Records
    proposal: Floats  # [K] its advice
    losses: Floats  # [K] its forecast
    hopes: Floats  # [K, lane] forecasts of the reward, raised by the models' doubt

    def advise(self, advice: Advice, memo: Floats) -> None:
        """Fill `proposal` and `losses`."""
        cues, regression, proposal, sums = memo[ROUND_CUES:], self.regression, self.proposal, self.sums[0]
        self.cues.describe(advice, cues)
        forecast(self, advice, cues)
        memo[STAMP] = sums["stamp"] = sums["stamp"] + 1
        hopes, best = self.hopes, 0.0 * load(self.credence)
        sums["choices"] -= 1
        for a in range(len(proposal)):
            if cues[CUES * a + OFFERED]:
                odds = load(regression.odds, a) * (1.0 + sqrt(load(regression.scores, a, VARIANCE)))
                store(odds / (1.0 + odds), hopes, a)
                best = clip(load(hopes, a), best, 1.0)
                sums["choices"] += 1
        # Each model spends its own share of the traffic, so a doubted one can still follow up a lead.
        greed, mass = GREED * math.sqrt(sums["choices"] / sums["noise"]), 0.0 * best
        for a in range(len(proposal)):
            if cues[CUES * a + OFFERED]:
                store(1.0 / (1.0 + greed * (best - load(hopes, a))), hopes, a)
                mass = mass + load(hopes, a)
        shares = load(self.credence) / mass
        for a in range(len(proposal)):
            proposal[a] = across(shares * load(hopes, a)) if cues[CUES * a + OFFERED] else 0.0

    def note(self, action: int, memo: Floats) -> None:
        store(load(self.regression.odds, action), memo[:WIDTH])


@kernel
def forecast(expert: LearnedExpert, advice: Advice, cues: Floats) -> None:
    mean, credence = expert.sums[0]["mean"], load(expert.credence)
    expert.regression.predict(advice, cues, math.log(mean / (1 - mean)))
    for a in range(len(expert.losses)):
        if cues[CUES * a + OFFERED]:
            expert.losses[a] = across(credence / (1.0 + load(expert.regression.odds, a)))


@kernel
def teach(expert: LearnedExpert, round: Round, memo: Floats, before: float, reward: float) -> None:
    """Change a round's reward from `before` to `reward`. NaN stands for no reward: not yet, or not after all."""
    cues, regression, sums = memo[ROUND_CUES:], expert.regression, expert.sums[0]
    if not cues[CUES * round.action + OFFERED]:
        return  # a log may play what nobody advised, and such an action gets no forecast
    # The models learn from what they would say now, or a batch would push them the same way many times over.
    lag = sums["stamp"] - memo[STAMP]
    if lag:
        forecast(expert, round.advice, cues)
    sums["stamp"] += 1
    odds, credence = load(memo[:WIDTH]), load(expert.credence)
    said = across(credence * odds / (1.0 + odds))
    count = change = 0.0  # the rounds and the reward that this adds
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
    pace = PATIENCE / (PATIENCE + lag)
    fit = (change * log(odds) - count * log(1.0 + odds)) * (pace * TEMPERING / dispersion)
    credence, switching = credence * exp(fit - highest(fit)), pace * SWITCHING
    store(credence * ((1 - switching) / across(credence)) + switching / WIDTH, expert.credence)

    surprise = change - count * (1 - expert.losses[round.action])
    unit = math.sqrt(mean * (1 - mean) * dispersion)
    expert.cues.credit(round, cues, expert.losses, surprise, count, unit)
    if count > 0:
        expert.cues.remember(round.action, reward - mean)

    odds = load(regression.odds, round.action)
    chance = odds / (1.0 + odds)
    information, spread = chance / (1.0 + odds), regression.linearise(cues, round.action)
    damping = 1.0 / (dispersion + information * spread)
    step = clip((change - count * chance) * damping * spread, -LONGEST_STEP, LONGEST_STEP) / spread
    regression.update(round.advice, cues, step, max(count, 0.0) * information * damping)


@kernel
def summarise(records: Records) -> None:
    """The priors here are in the rewards' own units, so that tiny amounts are learned as fast as clicks."""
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
    cues, credence = new_cues(problem.trust, problem.actions), np.full(WIDTH, 1 / WIDTH)
    return LearnedExpert(cues, regression, credence, sums, *scratch(problem.actions))


def resized_learned_expert(old: LearnedExpert, problem: Problem, retired: Flags) -> LearnedExpert:
    sums = old.sums.copy()
    sums["stamp"] += 1
    return LearnedExpert(
        resized_cues(old.cues, problem.trust, problem.actions, retired),
        resized_regression(old.regression, problem.experts, problem.actions, problem.advised),
        old.credence,
        sums,
        *scratch(problem.actions),
    )


def scratch(actions: int) -> tuple[Floats, Floats, Floats]:
    return np.zeros(actions), np.zeros(actions), np.zeros((actions, WIDTH))
