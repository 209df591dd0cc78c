"""Drawing an action from weights on experts, with the true probability of playing it."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.kernels.advice import SOFT, Advice
from hedgerow.kernels.arrays import Flags, Floats, State, copy, scale, total
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.stream import LEARNER, RandomStream, locate, new_stream

Play = tuple[int, float]  # These are an action and its probability.
FLOORS, EXPLORING = range(2)


@compiled
class Sampler(NamedTuple):
    stream: RandomStream
    mixture: Floats  # [K] The learner's own distribution over actions, before floors and exploring.
    floors: Floats  # [N] The share of the traffic that is reserved for each expert.
    needs: Floats  # [N] How much a verdict needs each expert's advice to be played.
    reserved: Floats  # [2] The shares of the traffic for FLOORS and for EXPLORING.
    distribution: Floats  # [K] The distribution of the last draw.
    scratch: Floats  # [K]
    forced: Floats  # [2] An action and its probability, which replace the draw unless that is 0.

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
        if self.reserved[EXPLORING] > 0:
            advice.mix(self.needs, extra)
            disputed = 0
            for action in range(len(extra)):
                extra[action] = math.sqrt(extra[action])  # This minimises the sum of need / probability.
                disputed += extra[action] > 0
            if disputed > 1:
                scale(extra, self.reserved[EXPLORING] / total(extra))
                blend(extra, distribution)
        if self.reserved[FLOORS] > 0:
            advice.mix(self.floors, extra)
            blend(extra, distribution)
        action = locate(distribution, self.stream.uniform())
        return self.unless_forced(action, min(distribution[action], 1.0))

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

    def draw_uniform(self, eligible: Flags) -> Play:
        """Draw evenly among the eligible actions. An empty mask allows them all."""
        for action in range(len(self.mixture)):
            self.mixture[action] = eligible[action] if len(eligible) else True
        return self.stream.choice(self.mixture), 1 / total(self.mixture)

    def export_state(self) -> State:
        exploring = {"needs": self.needs, "share": self.reserved[EXPLORING:][:1]}
        return {"kind": "sampler", "version": 1, "stream": self.stream.state, "exploring": exploring}


@kernel
def blend(reserved: Floats, distribution: Floats) -> None:
    """Set the `reserved` shares of the traffic aside, and leave the rest to `distribution`."""
    rest = 1 - total(reserved)
    for action in range(len(distribution)):
        distribution[action] = reserved[action] + rest * distribution[action]


def new_sampler(seed: int, experts: int, actions: int) -> Sampler:
    (mixture, distribution, scratch), (floors, needs) = np.zeros((3, actions)), np.zeros((2, experts))
    stream = new_stream(seed, LEARNER)
    return Sampler(stream, mixture, floors, needs, np.zeros(2), distribution, scratch, np.zeros(2))
