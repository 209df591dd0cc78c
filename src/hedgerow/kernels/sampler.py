"""From weights on experts to an action and the true probability of playing it."""

from typing import NamedTuple

import numpy as np

from hedgerow.kernels.advice import ASLEEP, SOFT, Advice
from hedgerow.kernels.arrays import Flags, Floats, cell, scale, total
from hedgerow.kernels.jit import compiled
from hedgerow.kernels.stream import LEARNER, Stream, locate, new_stream

Play = tuple[int, float]  # an action and its probability


@compiled
class Sampler(NamedTuple):
    stream: Stream
    mixture: Floats  # [K] the learner's own distribution over actions, before floors
    floors: Floats  # [N] the share of traffic reserved for each expert
    reserved: Floats  # the sum of `floors`

    def play(self, advice: Advice, weights: Floats) -> Play:
        """Play the awake experts' advice, mixed by `weights`."""
        self.mix(advice, weights)
        return self.draw(advice)

    def mix(self, advice: Advice, weights: Floats) -> None:
        advice.mix(weights, self.mixture)
        scale(self.mixture, 1 / total(self.mixture))

    def draw(self, advice: Advice) -> Play:
        """Draw from `mixture`, except on the traffic that is reserved for awake experts."""
        point, reserved, action = self.stream.uniform(), 0.0, -1
        floors = self.floors if self.reserved[0] > 0 else self.floors[:0]
        for i in range(len(floors)):
            if advice.picks[i] != ASLEEP:
                reserved += floors[i]
                if action < 0 and point < reserved:
                    action = self.follow(advice, i)
        if action < 0:
            action = locate(self.mixture, (point - reserved) / (1 - reserved))
        probability = (1 - reserved) * self.mixture[action]
        for i in range(len(floors)):
            probability += floors[i] * advice.share(i, action)
        return action, min(probability, 1.0)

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


def new_sampler(seed: int, experts: int, actions: int) -> Sampler:
    return Sampler(new_stream(seed, LEARNER), np.zeros(actions), np.zeros(experts), cell())
