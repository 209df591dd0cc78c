"""Environments that pose a feedback graph of cliques as a problem with restricted advice."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hedgerow import checks
from hedgerow.environments.base import Environment, as_losses, draw_planted
from hedgerow.environments.table import Table
from hedgerow.kernels.arrays import Floats, Integers, Picks
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.restricted import advised_action
from hedgerow.kernels.stream import RandomStream
from hedgerow.theory.graphs import CliqueGraph


class Cliques(Table):
    """The losses of a `CliqueGraph`'s vertices, turned into the advice of one expert for each vertex.

    It uses restricted advice by default, because the advice would reveal every loss, and action 0 costs
    nothing.

    Args:
        losses: The [T, N] losses of the vertices, each 0 or 1.
        rewards: The [T, N] rewards. Give exactly one of `losses` and `rewards`.
        actions: The number of actions, at least 2. There are `actions // 2` cliques.

    Raises:
        InputError: An outcome is not 0 or 1, the array has the wrong shape, or there are too few actions.
    """

    restricted = True

    def __init__(
        self, *, losses: ArrayLike | None = None, rewards: ArrayLike | None = None, actions: int
    ) -> None:
        bits = as_losses(losses, rewards, 2)
        self.graph = CliqueGraph(bits.shape[1], actions)
        action_losses = np.tile(self.graph.action_losses, (len(bits), 1))
        super().__init__(losses=action_losses, advice=self.graph.advice(bits))


@compiled
class PlantedWorld(NamedTuple):
    losses: Floats
    advice: Picks
    cliques: Integers  # [N]
    means: Floats  # [N] Each vertex has this probability of a loss.

    def advance(self, round: int, previous: int, stream: RandomStream) -> bool:
        for i in range(len(self.advice)):
            self.advice[i] = advised_action(self.cliques[i], stream.uniform() < self.means[i])
        return False

    def outcome(self, action: int, stream: RandomStream) -> float:
        return float(self.losses[action])


class PlantedExpert(Environment):
    """The hard instance of Theorem 5.1: `Cliques` in which every expert's loss but one is a fair coin.

    The better expert is drawn anew for each seed.

    Args:
        experts: The number of experts.
        actions: The number of actions, at least 2.
        gap: The better expert loses with probability 1/2 - `gap`. The hardest gap is a few times
            `bounds.clique_lower_rate(...) / rounds`.

    Raises:
        InputError: A count is too small, or `gap` is outside [0, 1/2].
    """

    restricted = True

    def __init__(self, experts: int, actions: int, *, gap: float) -> None:
        self.graph = CliqueGraph(checks.whole("experts", experts), actions)
        self.gap = checks.number("gap", gap, 0, 0.5)

    def planted(self, seed: int) -> int:
        """Return which expert is the best in one run.

        Args:
            seed: The run's seed.

        Returns:
            The expert's position.
        """
        return draw_planted(seed, self.graph.vertices)

    def start(self, seed: int) -> PlantedWorld:
        """Return a new world for the run with this seed. See `Environment.start`."""
        graph, means = self.graph, np.full(self.graph.vertices, 0.5)
        means[self.planted(seed)] -= self.gap
        return PlantedWorld(graph.action_losses, np.zeros(graph.vertices, np.int32), graph.cliques, means)
