"""The expert that `Auto` adds to the user's: it forecasts each offered action's reward, and backs the best."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.base import Problem
from hedgerow.algorithms.cues import CUES, OFFERED, SUPPORT, Cues, new_cues, resized_cues
from hedgerow.algorithms.regression import VARIANCE, Regression, new_regression, resized_regression
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Floats, Records, scale
from hedgerow.kernels.jit import compiled, kernel
from hedgerow.kernels.lanes import WIDTH, across, exp, highest, load, log, sqrt, store
from hedgerow.kernels.rounds import Round

OPTIMISM = 0.55  # in standard deviations of a score
GREED = 15.0  # an action that looks worse by a gap is played in proportion to 1 / (1 + greed * gap)
TEMPERING = 0.35  # the power of the likelihood in the models' weights
SWITCHING = 2e-4  # the weight that is shared out evenly among the models after each round
FORECAST_IN_PAR = 0.35  # an expert earns merit above par, which is between the mean reward and the forecast

SUMS = np.dtype(
    [
        *((name, "f8") for name in ("rounds", "rewards", "squares", "errors", "choices")),
        ("mean", "f8"),  # reward
        ("noise", "f8"),  # the variance of a reward about its forecast
        ("dispersion", "f8"),  # that variance as a share of a coin's: 1 for clicks, less for amounts
    ],
    align=True,
)


@compiled
class LearnedExpert(NamedTuple):
    """Its memo is the models' odds for the action played, then the round's cues."""

    cues: Cues
    regression: Regression
    credence: Floats  # [lane] the models' weights
    sums: Records
    proposal: Floats  # [K] its advice
    losses: Floats  # [K] its forecast

    def advise(self, advice: Advice, memo: Floats) -> float:
        """Fill `proposal` and `losses`; the variance that it expects of the reward."""
        cues, regression, proposal, sums = memo[WIDTH:], self.regression, self.proposal, self.sums[0]
        self.cues.describe(advice, cues)
        regression.predict(advice, cues, math.log(sums["mean"] / (1 - sums["mean"])))
        credence, best = load(self.credence), 0.0
        sums["choices"] -= 1
        for a in range(len(proposal)):
            if cues[CUES * a + OFFERED]:
                odds = load(regression.odds, a)
                hope = odds * (1.0 + OPTIMISM * sqrt(load(regression.scores, a, VARIANCE)))
                self.losses[a] = across(credence / (1.0 + odds))
                proposal[a] = across(credence * hope / (1.0 + hope))
                best = max(best, proposal[a])
                sums["choices"] += 1
        greed, mass, variance = GREED * math.sqrt(sums["choices"] / sums["noise"]), 0.0, 0.0
        for a in range(len(proposal)):
            proposal[a] = 1 / (1 + greed * (best - proposal[a])) if cues[CUES * a + OFFERED] else 0.0
            mass += proposal[a]
            variance += proposal[a] * self.losses[a] * (1 - self.losses[a])
        scale(proposal, 1 / mass)
        return float(sums["dispersion"] * variance / mass)

    def note(self, action: int, memo: Floats) -> None:
        store(load(self.regression.odds, action), memo)


@kernel
def teach(expert: LearnedExpert, round: Round, memo: Floats, before: float, reward: float) -> None:
    """Change a round's reward from `before` to `reward`. NaN stands for no reward: not yet, or not after all."""
    cues, regression, sums = memo[WIDTH:], expert.regression, expert.sums[0]
    odds, credence = load(memo), load(expert.credence)
    forecast = across(credence * odds / (1.0 + odds))
    count = change = 0.0  # the rounds and the reward that this adds
    for sign, value in (-1.0, before), (1.0, reward):
        if not math.isnan(value):
            count, change = count + sign, change + sign * value
            sums["squares"] += sign * value * value
            sums["errors"] += sign * (value - forecast) ** 2
    sums["rounds"] += count
    sums["rewards"] += change
    summarise(expert.sums)
    mean, dispersion = sums["mean"], sums["dispersion"]

    # The models are judged on what they said at the time, so that delay counts against the fickle ones.
    fit = (change * log(odds) - count * log(1.0 + odds)) * (TEMPERING / dispersion)
    credence = credence * exp(fit - highest(fit))
    store(credence * ((1 - SWITCHING) / across(credence)) + SWITCHING / WIDTH, expert.credence)

    par = mean + FORECAST_IN_PAR * (forecast - mean)
    merit = (change - count * par) / math.sqrt(mean * (1 - mean) * dispersion)
    expert.cues.credit(round, cues[CUES * round.action + SUPPORT], merit, count)
    if count > 0:
        expert.cues.remember(round.action, reward - mean)

    # They learn from what they would say now, or a batch would push them all the same way many times over.
    regression.predict(round.advice, cues, math.log(mean / (1 - mean)))
    odds = load(regression.odds, round.action)
    chance = odds / (1.0 + odds)
    information = chance / (1.0 + odds)
    damping = 1.0 / (dispersion + information * regression.linearise(cues, round.action))
    step, shrink = (change - count * chance) * damping, max(count, 0.0) * information * damping
    regression.update(round.advice, cues, step, shrink, 4 * mean * (1 - mean))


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
    return LearnedExpert(cues, regression, credence, sums, *np.zeros((2, problem.actions)))


def resized_learned_expert(old: LearnedExpert, problem: Problem) -> LearnedExpert:
    return old._replace(
        cues=resized_cues(old.cues, problem.trust, problem.actions),
        regression=resized_regression(old.regression, problem.experts, problem.actions, problem.advised),
        proposal=np.zeros(problem.actions),
        losses=np.zeros(problem.actions),
    )
