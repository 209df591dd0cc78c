"""Feedback graphs made of cliques, as restricted advice, and the hard instance among them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hedgerow import checks
from hedgerow.environments.base import Environment, as_losses
from hedgerow.environments.table import Table
from hedgerow.kernels.arrays import Floats, Integers, Picks
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.restricted import advised_action
from hedgerow.kernels.stream import INSTANCE, RandomStream, seed_sequence
from hedgerow.theory.graphs import CliqueGraph


class Cliques(Table):
    """The [T, N] `losses` or `rewards` of a graph's vertices, each 0 or 1, mapped to advice on `actions`.

    It is played under restricted advice: the advice would give away every loss, and action 0 is free.
    """

    restricted = True

    def __init__(
        self, *, losses: ArrayLike | None = None, rewards: ArrayLike | None = None, actions: int
    ) -> None:
        bits = as_losses(losses, rewards, 2)
        self.graph = CliqueGraph(bits.shape[1], actions)
        super().__init__(
            losses=np.tile(self.graph.action_losses, (len(bits), 1)), advice=self.graph.advice(bits)
        )


@compiled
class PlantedWorld(NamedTuple):
    losses: Floats
    advice: Picks
    cliques: Integers  # [N]
    means: Floats  # [N] each vertex's chance of a loss

    def advance(self, round: int, previous: int, stream: RandomStream) -> bool:
        for i in range(len(self.advice)):
            self.advice[i] = advised_action(self.cliques[i], stream.uniform() < self.means[i])
        return False

    def outcome(self, action: int, stream: RandomStream) -> float:
        return float(self.losses[action])


class PlantedExpert(Environment):
    """The hard instance behind Theorem 5.1: `Cliques` whose losses are fair coins, but for one expert's.

    That expert, drawn anew for each seed, loses with probability 1/2 - `gap`. The hardest gap is a few
    times `bounds.clique_lower_rate(...) / rounds`.
    """

    restricted = True

    def __init__(self, experts: int, actions: int, *, gap: float) -> None:
        self.graph = CliqueGraph(checks.whole("experts", experts), actions)
        self.gap = checks.number("gap", gap, 0, 0.5)

    def planted(self, seed: int) -> int:
        """The better expert of this seed's run."""
        return int(np.random.default_rng(seed_sequence(seed, INSTANCE)).integers(self.graph.vertices))

    def start(self, seed: int) -> PlantedWorld:
        graph, means = self.graph, np.full(self.graph.vertices, 0.5)
        means[self.planted(seed)] -= self.gap
        return PlantedWorld(graph.action_losses, np.zeros(graph.vertices, np.int32), graph.cliques, means)
