"""Bounds on expected regret, as plain functions.

Every bound here assumes losses in [0, 1] that are seen before the next round, and the tuning of its theorem.
It bounds the mean over the learner's own draws, so one run can exceed it. `capacity` is always an upper bound
on the mean capacity of a round. The functions named `..._rate` are orders of growth with no constant.
"""

from math import e, log, log2, sqrt
from typing import NamedTuple


class Bound(NamedTuple):
    """A bound on one run's expected regret, and where it comes from."""

    source: str
    regret: float


def exp3(*, actions: int, rounds: int) -> float:
    """Exp3 against any fixed action. The losses may depend on earlier rounds."""
    return exp4(experts=actions, actions=actions, rounds=rounds)


def exp4(*, experts: int, actions: int, rounds: int) -> float:
    """EXP4 against any fixed expert, also under restricted advice."""
    return sqrt(2 * rounds * min(experts, actions) * log(experts))


def hedge(*, experts: int, rounds: int) -> float:
    """Hedge, which sees every expert's loss."""
    return sqrt(rounds * log(experts) / 2)


def qftrl(*, experts: int, actions: int, rounds: int) -> float:
    """Theorem 3.1 as printed: Algorithm 1 on losses and advice fixed in advance, restricted or not."""
    width = min(experts, actions)
    return 2 * sqrt(e * width * rounds * (2 + log(experts / width)))


def qftrl_sharp(*, experts: int, actions: int, rounds: int) -> float:
    """Theorem 3.1 with the factor of sqrt(2) that its proof gives away (docs/papers.md)."""
    return qftrl(experts=experts, actions=actions, rounds=rounds) / sqrt(2)


def doubling_qftrl(*, experts: int, rounds: int, capacity: float, guess: float | None = None) -> float:
    """Theorem 4.1: Algorithm 2 on losses and advice fixed in advance.

    With `guess` (the paper's J, in (0, experts]) this is its first form; without, the second, where
    J = ln(e^2 N) / T. Below ln(e^2 N) rounds it says nothing, and the result is `rounds`. Its constant
    is 103, so at ordinary sizes it exceeds `rounds` anyway.
    """
    entropy = 2 + log(experts)
    if rounds < entropy:
        return float(rounds)
    level = max(capacity, guess or 0.0)
    leading = 38 * e * sqrt(level * rounds * (entropy - log(max(level, 1))))
    if guess is None:
        return leading + _doublings(capacity * rounds / entropy) + 46 * e * entropy + 1
    early_epochs = _doublings(4 * min(level * rounds, entropy) / (guess * rounds))
    return leading + _doublings(capacity / guess) + 18 * e / 5 * early_epochs * entropy + 1


def adaptive(*, experts: int, rounds: int, capacity: float) -> float:
    """Theorem A': `Adaptive` against any fixed expert, at every round, with no horizon.

    Losses and advice may depend on earlier rounds, if `capacity` holds on every path.
    """
    return sqrt(7.5 * (log(experts) + 0.5) * capacity * rounds) + 4 * log(experts) + 6


def auto(*, experts: int, rounds: int, capacity: float) -> float:
    """`Auto` with equal priors, against any fixed expert, at every round (docs/auto.md).

    Here `capacity` bounds, on every path, the mean number of distinct actions advised, less one. For
    probabilities it bounds the mean sum over the actions of the highest that each is given.
    """
    entropy = log(200 * experts)
    return (sqrt(7.5 * (entropy + 0.5)) + entropy) * sqrt(capacity * rounds) + 4 * entropy + 6


def adaptive_restricted(*, experts: int, rounds: int, capacity: float) -> float:
    """Theorem A: as `adaptive`, without the baseline, which restricted advice rules out."""
    return 2 * sqrt(log(experts) * capacity * rounds) + 4 / 3 * log(experts) + 2


def for_adaptive(experts: int, rounds: int, capacity: float, restricted: bool) -> Bound:
    """Whichever of the two covers `Adaptive` in this protocol."""
    source, bound = ("Theorem A", adaptive_restricted) if restricted else ("Theorem A'", adaptive)
    return Bound(source, bound(experts=experts, rounds=rounds, capacity=capacity))


def restricted_lower_rate(*, experts: int, actions: int, rounds: int) -> float:
    """A rate (Theorem 5.1): no learner does better under restricted advice, for many rounds."""
    if experts <= actions:
        return sqrt(experts * rounds)
    return sqrt(actions * rounds * log(experts / actions))


def clique_lower_rate(*, experts: int, actions: int, rounds: int) -> float:
    """A rate, sqrt(T W): the minimax regret on the cliques behind Theorem 5.1. Needs two actions or more.

    W sums ln(1 + size) over `actions // 2` cliques that split the experts evenly.
    """
    cliques = actions // 2
    return sqrt(rounds * sum(log(1 + len(range(clique, experts, cliques))) for clique in range(cliques)))


def _doublings(ratio: float) -> float:
    return log2(max(ratio, 1.0))
