"""The reduction of Section 5, from a feedback graph made of cliques to a problem with restricted advice.

Each vertex becomes an expert. Each clique gets two actions, which cost 0 and 1, and a vertex advises the one
that costs the same as its own loss. Playing a vertex reveals the losses in its clique, and so which experts
backed the same action.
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
    """A feedback graph of `actions // 2` cliques, in which vertex i belongs to clique i mod (`actions // 2`).

    Args:
        vertices: The number of vertices, N.
        actions: The number of actions, K, which must be at least 2.

    Raises:
        InputError: A count is too small or is not a whole number.

    Example:
        >>> graph = CliqueGraph(vertices=5, actions=4)
        >>> graph.neighbours(2).tolist()
        [0, 2, 4]
        >>> graph.advice([0, 0, 1, 1, 0]).tolist()
        [0, 2, 1, 3, 0]
    """

    vertices: int
    actions: int

    def __post_init__(self) -> None:
        checks.whole("the number of vertices", self.vertices)
        checks.whole("actions", self.actions, 2)

    @property
    def cliques(self) -> NDArray[np.int64]:
        """The [N] clique of each vertex."""
        return np.arange(self.vertices) % (self.actions // 2)

    @property
    def action_losses(self) -> Floats:
        """The [K] losses of the actions, which never change. If K is odd, no expert advises the last."""
        losses = np.ones(self.actions)
        losses[:-1:2] = 0
        return losses

    def neighbours(self, vertex: int) -> NDArray[np.int64]:
        """Return the vertices whose losses are revealed when a vertex is played.

        Args:
            vertex: The vertex that is played.

        Returns:
            The vertices of its clique, including itself, in increasing order.
        """
        step = self.actions // 2
        return np.arange(vertex % step, self.vertices, step)

    def advice(self, losses: ArrayLike) -> NDArray[np.int64]:
        """Turn the vertices' losses into the experts' advice.

        Args:
            losses: The [N] or [T, N] losses, each 0 or 1.

        Returns:
            The action that each vertex advises, in the same shape.

        Raises:
            InputError: A loss is not 0 or 1, or a round does not have N losses.
        """
        advice: NDArray[np.int64] = advised_action(self.cliques, _bits(losses, self.vertices))
        return advice


class SupportsRestrictedAdvice(Protocol):
    """The interface of `RestrictedBandit`, with experts and actions identified by position."""

    def choose(self) -> Any:
        """Return the expert to follow."""

    def update(self, action: int, backers: Iterable[int], *, loss: float) -> Any:
        """Learn the action that was played, the experts that advised it, and its loss."""


class GraphLearner:
    """A learner for a feedback graph, built from a learner for restricted advice. Their regrets are equal.

    Args:
        learner: A `RestrictedBandit`, or any object with `choose()` and `update(action, backers, loss=)`,
            that has an expert for each vertex.
        graph: The graph to play on.
    """

    def __init__(self, learner: SupportsRestrictedAdvice, graph: CliqueGraph) -> None:
        self.learner, self.graph = learner, graph
        self._vertex: int | None = None

    def choose(self) -> int:
        """Choose the vertex to play.

        Returns:
            The vertex.

        Raises:
            InputError: The learner chose an expert that is not a vertex of the graph.
        """
        self._vertex = checks.whole("the learner's expert", self.learner.choose(), 0, self.graph.vertices - 1)
        return self._vertex

    def update(self, losses: ArrayLike) -> None:
        """Report the losses that playing the chosen vertex revealed.

        Args:
            losses: The loss, 0 or 1, of each vertex in `graph.neighbours(vertex)`.

        Raises:
            InputError: No vertex has been chosen, or the losses are invalid.
        """
        if self._vertex is None:
            raise InputError("no round is waiting for its losses: call choose() first")
        neighbours = self.graph.neighbours(self._vertex)
        seen = _bits(np.ravel(losses), len(neighbours))
        rank, clique = divmod(self._vertex, self.graph.actions // 2)
        loss = int(seen[rank])
        self.learner.update(advised_action(clique, loss), neighbours[seen == loss].tolist(), loss=loss)
        self._vertex = None


def _bits(losses: ArrayLike, width: int) -> NDArray[np.int8]:
    """Return `losses` as integers, after checking that each round has `width` of them, all 0 or 1."""
    array = np.asarray(losses)
    if array.shape[-1:] != (width,) or not ((array == 0) | (array == 1)).all():
        raise InputError(f"a round's losses must be {width} numbers, each 0 or 1")
    return array.astype(np.int8)
