"""Section 5's reduction: a bandit whose feedback graph is a union of cliques is a restricted-advice problem.

A vertex becomes an expert. Each clique gets two actions, a free one and one that costs 1, and a vertex advises
whichever costs what it does. Playing a vertex shows its clique's losses, and so who backed the same action.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow import checks
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.restricted import advised_action


@dataclass(frozen=True)
class CliqueGraph:
    """`vertices` dealt in turn into the `actions // 2` cliques that so many actions can stand for."""

    vertices: int
    actions: int

    def __post_init__(self) -> None:
        checks.whole("the number of vertices", self.vertices)
        checks.whole("actions", self.actions, 2)

    @property
    def cliques(self) -> NDArray[np.int64]:
        """[N] the clique of each vertex."""
        return np.arange(self.vertices) % (self.actions // 2)

    @property
    def action_losses(self) -> Floats:
        """[K] the same in every round. With odd K, nobody advises the last action."""
        losses = np.ones(self.actions)
        losses[:-1:2] = 0
        return losses

    def neighbours(self, vertex: int) -> NDArray[np.int64]:
        """The vertices whose losses are seen when `vertex` is played, itself included, in order."""
        step = self.actions // 2
        return np.arange(vertex % step, self.vertices, step)

    def advice(self, losses: ArrayLike) -> NDArray[np.int64]:
        """The actions advised, for the vertices' losses [N] or [T, N]."""
        advice: NDArray[np.int64] = advised_action(self.cliques, _bits(losses, self.vertices))
        return advice


class SupportsRestrictedAdvice(Protocol):
    """`RestrictedBandit`, or your own class. Experts and actions go by their numbers."""

    def choose(self) -> Any: ...

    def update(self, action: int, backers: Iterable[int], *, loss: float) -> Any: ...


class GraphLearner:
    """Any restricted-advice learner, playing on `graph` with exactly the regret that it would have had."""

    def __init__(self, learner: SupportsRestrictedAdvice, graph: CliqueGraph) -> None:
        self.learner, self.graph = learner, graph
        self._vertex: int | None = None

    def choose(self) -> int:
        """The vertex to play."""
        self._vertex = checks.whole("the learner's expert", self.learner.choose(), 0, self.graph.vertices - 1)
        return self._vertex

    def update(self, losses: ArrayLike) -> None:
        """Report the losses, each 0 or 1, of `graph.neighbours(vertex)`."""
        if self._vertex is None:
            raise InputError("no round is waiting for its losses: call choose() first")
        neighbours = self.graph.neighbours(self._vertex)
        seen = _bits(np.ravel(losses), len(neighbours))
        rank, clique = divmod(self._vertex, self.graph.actions // 2)
        loss = int(seen[rank])
        self.learner.update(advised_action(clique, loss), neighbours[seen == loss].tolist(), loss=loss)
        self._vertex = None


def _bits(losses: ArrayLike, width: int) -> NDArray[np.int8]:
    array = np.asarray(losses)
    if array.shape[-1:] != (width,) or not ((array == 0) | (array == 1)).all():
        raise InputError(f"a round's losses must be {width} numbers, each 0 or 1")
    return array.astype(np.int8)
