"""Bounds on expected regret, as plain functions.

Every bound assumes that losses lie in [0, 1], that each is seen before the next round, and that the algorithm
is tuned as in its theorem. A bound is on the mean over the learner's own random draws, so a single run can
exceed it. The functions named `..._rate` give orders of growth with no constant. No function validates its
arguments. docs/papers.md states the theorems.
"""

from math import e, log, log2, sqrt
from typing import NamedTuple


class Bound(NamedTuple):
    """A bound on the expected regret of a run.

    Attributes:
        source: The theorem that it comes from.
        regret: The bound.
    """

    source: str
    regret: float


def exp3(*, actions: int, rounds: int) -> float:
    """Bound Exp3's regret against any fixed action. The losses may depend on earlier rounds.

    Args:
        actions: The number of actions, K.
        rounds: The number of rounds, T.

    Returns:
        sqrt(2 T K ln K).

    Example:
        >>> round(exp3(actions=10, rounds=10_000))
        679
    """
    return exp4(experts=actions, actions=actions, rounds=rounds)


def exp4(*, experts: int, actions: int, rounds: int) -> float:
    """Bound EXP4's regret against any fixed expert. It also holds under restricted advice.

    Args:
        experts: The number of experts, N.
        actions: The number of actions, K.
        rounds: The number of rounds, T.

    Returns:
        sqrt(2 T min(N, K) ln N).
    """
    return sqrt(2 * rounds * min(experts, actions) * log(experts))


def hedge(*, experts: int, rounds: int) -> float:
    """Bound the regret of Hedge, which sees every expert's loss.

    Args:
        experts: The number of experts, N.
        rounds: The number of rounds, T.

    Returns:
        sqrt(T ln N / 2).
    """
    return sqrt(rounds * log(experts) / 2)


def qftrl(*, experts: int, actions: int, rounds: int) -> float:
    """Bound the regret of Algorithm 1, `QFTRL`, as Theorem 3.1 states it.

    The losses and the advice must be fixed in advance. The advice may be restricted.

    Args:
        experts: The number of experts, N.
        actions: The number of actions, K.
        rounds: The number of rounds, T.

    Returns:
        2 sqrt(e m T (2 + ln(N / m))), where m = min(N, K).
    """
    width = min(experts, actions)
    return 2 * sqrt(e * width * rounds * (2 + log(experts / width)))


def qftrl_sharp(*, experts: int, actions: int, rounds: int) -> float:
    """Bound the regret of Algorithm 1 with the better constant that the proof of Theorem 3.1 supports.

    Args:
        experts: The number of experts, N.
        actions: The number of actions, K.
        rounds: The number of rounds, T.

    Returns:
        The value of `qftrl` divided by sqrt(2).
    """
    return qftrl(experts=experts, actions=actions, rounds=rounds) / sqrt(2)


def doubling_qftrl(*, experts: int, rounds: int, capacity: float, guess: float | None = None) -> float:
    """Bound the regret of Algorithm 2, `DoublingQFTRL`, by Theorem 4.1.

    The losses and the advice must be fixed in advance. The theorem's constant is 103, so at ordinary sizes
    the bound exceeds the number of rounds.

    Args:
        experts: The number of experts, N.
        rounds: The number of rounds, T.
        capacity: An upper bound on the mean capacity of a round.
        guess: The initial guess of the capacity, the paper's J, in (0, N]. If it is given, the result is the
            theorem's first form. Otherwise it is the second form, where J = ln(e^2 N) / T.

    Returns:
        The bound. If T is below ln(e^2 N) the theorem does not apply, and the result is T.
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
    """Bound the regret of `Adaptive` against any fixed expert, by Theorem A'.

    It holds at every round, without a horizon. The losses and the advice may depend on earlier rounds,
    provided that `capacity` holds on every path.

    Args:
        experts: The number of experts, N.
        rounds: The number of rounds, T.
        capacity: An upper bound on the mean capacity of a round.

    Returns:
        sqrt(7.5 (ln N + 1/2) C T) + 4 ln N + 6, where C is the capacity.
    """
    return sqrt(7.5 * (log(experts) + 0.5) * capacity * rounds) + 4 * log(experts) + 6


def auto(*, experts: int, rounds: int, capacity: float) -> float:
    """Bound the regret of `Auto` with equal priors against any fixed expert, at every round.

    docs/auto.md has the proof.

    Args:
        experts: The number of experts, N.
        rounds: The number of rounds, T.
        capacity: An upper bound, on every path, on the mean number of distinct actions advised, minus one.
            For advice that is probabilities, it bounds the mean of the sum, over the actions, of the highest
            probability that any expert gives the action.

    Returns:
        (sqrt(7.5 (h + 1/2)) + h) sqrt(C T) + 4 h + 6, where h = ln(200 N) and C is `capacity`.
    """
    entropy = log(200 * experts)
    return (sqrt(7.5 * (entropy + 0.5)) + entropy) * sqrt(capacity * rounds) + 4 * entropy + 6


def adaptive_restricted(*, experts: int, rounds: int, capacity: float) -> float:
    """Bound the regret of `Adaptive` under restricted advice, where it has no baseline, by Theorem A.

    Args:
        experts: The number of experts, N.
        rounds: The number of rounds, T.
        capacity: An upper bound on the mean capacity of a round.

    Returns:
        2 sqrt(C T ln N) + (4/3) ln N + 2, where C is the capacity.
    """
    return 2 * sqrt(log(experts) * capacity * rounds) + 4 / 3 * log(experts) + 2


def for_adaptive(experts: int, rounds: int, capacity: float, restricted: bool) -> Bound:
    """Return whichever of `adaptive` and `adaptive_restricted` applies.

    Args:
        experts: The number of experts, N.
        rounds: The number of rounds, T.
        capacity: An upper bound on the mean capacity of a round.
        restricted: Whether the advice is restricted.

    Returns:
        The bound, with the name of its theorem.
    """
    source, bound = ("Theorem A", adaptive_restricted) if restricted else ("Theorem A'", adaptive)
    return Bound(source, bound(experts=experts, rounds=rounds, capacity=capacity))


def restricted_lower_rate(*, experts: int, actions: int, rounds: int) -> float:
    """Return the rate that no learner can beat under restricted advice, for large T (Theorem 5.1).

    Args:
        experts: The number of experts, N.
        actions: The number of actions, K.
        rounds: The number of rounds, T.

    Returns:
        sqrt(K T ln(N / K)), or sqrt(N T) if N is at most K.
    """
    if experts <= actions:
        return sqrt(experts * rounds)
    return sqrt(actions * rounds * log(experts / actions))


def clique_lower_rate(*, experts: int, actions: int, rounds: int) -> float:
    """Return the rate of the minimax regret on the cliques that Theorem 5.1 is proved with.

    Args:
        experts: The number of experts, N.
        actions: The number of actions, K, which must be at least 2.
        rounds: The number of rounds, T.

    Returns:
        sqrt(T W), where W sums ln(1 + size) over K // 2 cliques that split the experts evenly.
    """
    cliques = actions // 2
    return sqrt(rounds * sum(log(1 + len(range(clique, experts, cliques))) for clique in range(cliques)))


def _doublings(ratio: float) -> float:
    return log2(max(ratio, 1.0))
