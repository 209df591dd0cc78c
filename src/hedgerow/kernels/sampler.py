"""Drawing an action from weights on experts, with the true probability of playing it."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.kernels.advice import SOFT, Advice
from hedgerow.kernels.arrays import Flags, Floats, State, cell, copy, scale, total
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.stream import LEARNER, RandomStream, locate, new_stream

Play = tuple[int, float]  # These are an action and its probability.
FLOORS, EXPLORING, TOPPING_UP = range(3)
# An action that is forecast to earn this many standard deviations less than the best is explored 0.7 times as much.
CHEAP_GAP = 0.05
MAX_GAP = 60.0  # Past this many such gaps, no action is explored less, or a verdict might never come.


@compiled
class Sampler(NamedTuple):
    stream: RandomStream
    mixture: Floats  # [K] The learner's own distribution over actions, before floors and exploring.
    floors: Floats  # [N] The share of the traffic that is reserved for each expert.
    # [N] The square of the probability that a verdict needs on each rival's advice, where that differs from the
    # candidate's. The candidate has minus their sum, so advice that they share cancels.
    needs: Floats
    # [3] The shares of the traffic for FLOORS and for EXPLORING, and the most that TOPPING_UP may move.
    reserved: Floats
    holdout: Floats  # [2] An expert, and the probability that its advice is topped up to.
    distribution: Floats  # [K] The distribution of the last draw.
    scratch: Floats  # [K]
    forced: Floats  # [2] An action and its probability, which replace the draw unless that is 0.
    default: Floats  # [1] The action to play when every expert abstains, or -1.

    def play(self, advice: Advice, weights: Floats) -> Play:
        """Draw an action from the awake experts' advice, mixed by `weights`."""
        self.mix(advice, weights)
        return self.draw(advice)

    def mix(self, advice: Advice, weights: Floats) -> None:
        advice.mix(weights, self.mixture)
        scale(self.mixture, 1 / total(self.mixture))

    def draw(self, advice: Advice) -> Play:
        """Draw from `mixture`, except on the traffic that is reserved for awake experts or for exploring."""
        distribution, extra = self.distribution, self.scratch
        copy(self.mixture, distribution)
        if self.reserved[EXPLORING] > 0 and needed(self.needs, advice, extra):
            scale(extra, self.reserved[EXPLORING] / total(extra))
            blend(extra, distribution)
        if self.reserved[FLOORS] > 0:
            advice.mix(self.floors, extra)
            blend(extra, distribution)
        action = locate(distribution, self.stream.uniform())
        return self.unless_forced(action, min(distribution[action], 1.0))

    def top_up(self, advice: Advice, losses: Floats, spread: float, proposal: Floats) -> None:
        """Raise each action's probability to what a verdict needs, and less where the forecast `losses` are high."""
        wanted, least, missing, spare = self.scratch, math.inf, 0.0, 0.0
        if self.reserved[TOPPING_UP] == 0:
            return
        is_disputed = needed(self.needs, advice, wanted)
        for action in range(len(wanted)):
            least = min(least, losses[action] if proposal[action] > 0 else math.inf)
        for action in range(len(wanted)):
            gap = min(max(losses[action] - least, 0.0) / (CHEAP_GAP * spread), MAX_GAP)
            held_out = self.holdout[1] * advice.share(int(self.holdout[0]), action)
            target = max(is_disputed * wanted[action] / math.sqrt(1 + gap), held_out) * (proposal[action] > 0)
            # An action that many dispute must still leave room for theirs.
            wanted[action] = min(target, 0.5) - proposal[action]
            missing, spare = missing + max(wanted[action], 0.0), spare + max(-wanted[action], 0.0)
        moved = min(missing, spare, self.reserved[TOPPING_UP])
        for action in range(len(wanted) if moved > 0 else 0):
            proposal[action] += moved * wanted[action] / (missing if wanted[action] > 0 else spare)

    def force(self, action: int, probability: float) -> None:
        """Make later draws give this answer, as a log or a journal has it. A probability of 0 ends that."""
        self.forced[0], self.forced[1] = action, probability

    def unless_forced(self, action: int, probability: float) -> Play:
        return (int(self.forced[0]), self.forced[1]) if self.forced[1] else (action, probability)

    def follow(self, advice: Advice, expert: int) -> int:
        """Draw an action from one awake expert's advice."""
        if advice.form == SOFT:
            return locate(advice.shares[:, expert], self.stream.uniform())
        return int(advice.picks[expert])

    def draw_unadvised(self, eligible: Flags) -> Play:
        """Play the default action if it is eligible, or else draw evenly. An empty mask allows every action."""
        default = int(self.default[0])
        has_default = default >= 0 and (not len(eligible) or eligible[default])
        for action in range(len(self.mixture)):
            is_eligible = eligible[action] if len(eligible) else True
            self.mixture[action] = action == default if has_default else is_eligible
        return self.stream.choice(self.mixture), 1 / total(self.mixture)

    def export_state(self) -> State:
        shares = {"share": self.reserved[EXPLORING:][:1], "top_up": self.reserved[TOPPING_UP:]}
        exploring = {"needs": self.needs, "holdout": self.holdout, **shares}
        return {
            "kind": "sampler",
            "version": 1,
            "stream": self.stream.state,
            "exploring": exploring,
            "default": self.default,
        }


@kernel
def needed(needs: Floats, advice: Advice, out: Floats) -> bool:
    """Fill `out` with the probability that a verdict needs on each action. Return whether any two are disputed."""
    advice.mix(needs, out)
    disputed = 0
    for action in range(len(out)):
        # The root minimises the sum of need / probability. What is left of needs that cancel is rounding.
        out[action] = math.sqrt(abs(out[action])) if abs(out[action]) > 1e-12 else 0.0
        disputed += out[action] > 0
    return disputed > 1


@kernel
def blend(reserved: Floats, distribution: Floats) -> None:
    """Set the `reserved` shares of the traffic aside, and leave the rest to `distribution`."""
    rest = 1 - total(reserved)
    for action in range(len(distribution)):
        distribution[action] = reserved[action] + rest * distribution[action]


def new_sampler(seed: int, experts: int, actions: int) -> Sampler:
    (mixture, distribution, scratch), (floors, needs) = np.zeros((3, actions)), np.zeros((2, experts))
    stream = new_stream(seed, LEARNER)
    return Sampler(
        stream, mixture, floors, needs, np.zeros(3), np.zeros(2), distribution, scratch, np.zeros(2), cell(-1)
    )
