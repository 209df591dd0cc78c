"""From weights on experts to an action and the true probability of playing it."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.kernels.advice import SOFT, Advice
from hedgerow.kernels.arrays import Flags, Floats, copy, scale, total
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.stream import LEARNER, RandomStream, locate, new_stream

Play = tuple[int, float]  # an action and its probability
FLOORS, EXPLORING = range(2)


@compiled
class Sampler(NamedTuple):
    stream: RandomStream
    mixture: Floats  # [K] the learner's own distribution over actions, before floors
    floors: Floats  # [N] the share of traffic reserved for each expert
    needs: Floats  # [N] how much a verdict needs each expert's advice played
    reserved: Floats  # the shares of the traffic for FLOORS and for EXPLORING
    chances: Floats  # [2, K] the distribution that `draw` drew from, and scratch
    script: Floats  # an action and its probability that stand in for the draw, unless that is 0

    def play(self, advice: Advice, weights: Floats) -> Play:
        """Play the awake experts' advice, mixed by `weights`."""
        self.mix(advice, weights)
        return self.draw(advice)

    def mix(self, advice: Advice, weights: Floats) -> None:
        advice.mix(weights, self.mixture)
        scale(self.mixture, 1 / total(self.mixture))

    def draw(self, advice: Advice) -> Play:
        """Draw from `mixture`, except on the traffic that is reserved for awake experts or for exploring."""
        chances, extra = self.chances[0], self.chances[1]
        copy(self.mixture, chances)
        if self.reserved[EXPLORING] > 0:
            advice.mix(self.needs, extra)
            disputed = 0
            for action in range(len(extra)):
                extra[action] = math.sqrt(extra[action])  # which minimises the sum of need / chance
                disputed += extra[action] > 0
            if disputed > 1:
                scale(extra, self.reserved[EXPLORING] / total(extra))
                blend(extra, chances)
        if self.reserved[FLOORS] > 0:
            advice.mix(self.floors, extra)
            blend(extra, chances)
        action = locate(chances, self.stream.uniform())
        return self.scripted(action, min(chances[action], 1.0))

    def scripted(self, action: int, probability: float) -> Play:
        """A replay keeps what was once acknowledged, though another processor or release computes otherwise."""
        return (int(self.script[0]), self.script[1]) if self.script[1] else (action, probability)

    def follow(self, advice: Advice, expert: int) -> int:
        """An action drawn from one awake expert's advice."""
        if advice.form == SOFT:
            return locate(advice.shares[:, expert], self.stream.uniform())
        return int(advice.picks[expert])

    def guess(self, eligible: Flags) -> Play:
        """A uniform draw among the eligible actions; an empty mask allows them all."""
        for action in range(len(self.mixture)):
            self.mixture[action] = eligible[action] if len(eligible) else True
        return self.stream.choice(self.mixture), 1 / total(self.mixture)


@kernel
def blend(reserved: Floats, chances: Floats) -> None:
    """Set the `reserved` shares of the traffic aside, and leave the rest to `chances`."""
    rest = 1 - total(reserved)
    for action in range(len(chances)):
        chances[action] = reserved[action] + rest * chances[action]


def new_sampler(seed: int, experts: int, actions: int) -> Sampler:
    floors, needs = np.zeros((2, experts))
    reserved, script = np.zeros((2, 2))
    return Sampler(
        new_stream(seed, LEARNER), np.zeros(actions), floors, needs, reserved, np.zeros((2, actions)), script
    )
