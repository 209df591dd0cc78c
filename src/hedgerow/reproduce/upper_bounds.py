"""Test Exp3's bound and Theorem 3.1, on instances where a learner that never learns would break them."""

import math
from collections.abc import Iterator

import numpy as np

from hedgerow.algorithms import Algorithm
from hedgerow.algorithms.exp3 import Exp3
from hedgerow.algorithms.exp4 import Exp4
from hedgerow.algorithms.qftrl import QFTRL
from hedgerow.environments import Adversary, Bernoulli, Experts
from hedgerow.reproduce.findings import Estimate, Finding, PlotData, Size, check_bound, regret
from hedgerow.simulation.simulate import simulate
from hedgerow.theory import bounds

USUAL_LOSS = 0.9  # High losses give importance weighting its largest variance.


def exp3_bound(size: Size, algorithm: Algorithm | None = None) -> Finding:
    """Test Exp3's regret bound against oblivious and adaptive losses.

    Args:
        size: The number and the length of the runs.
        algorithm: The learner to test. The default is `Exp3()`.

    Returns:
        The checks and the plots.
    """
    algorithm, actions = algorithm or Exp3(), 5
    oblivious: dict[float, Estimate] = {}
    adaptive: dict[float, Estimate] = {}
    limit: dict[float, float] = {}
    for rounds in (size.stretch * base for base in (1_000, 4_000, 16_000, 64_000)):
        arms = ([best] + [USUAL_LOSS] * (actions - 1) for best in best_losses(actions, rounds))
        oblivious[rounds] = max(regret(algorithm, Bernoulli(losses=means), rounds, size) for means in arms)
        adaptive[rounds] = fixed_arm_regret(algorithm, Adversary(actions), rounds, size)
        limit[rounds] = bounds.exp3(actions=actions, rounds=rounds)
    lines = {"oblivious": oblivious, "past-adaptive": adaptive}
    guides = {"bound": limit}
    return Finding(
        "Exp3's expected regret is at most √(2 T K ln K), also when rewards depend on the past.",
        f"K = {actions}. Oblivious: Bernoulli arms, at the worst of four gaps. Past-adaptive: an adversary that "
        "punishes whatever was played most of late, with the best arm chosen after averaging over runs.",
        [
            check_bound(f"Regret against {kind} rewards", zip(line.values(), limit.values(), strict=True))
            for kind, line in lines.items()
        ],
        [PlotData("exp3", "Exp3, tuned for each horizon.", "rounds T", "regret", lines, guides, log_y=True)],
    )


def worst_case_bound(
    size: Size, algorithm: Algorithm | None = None, rival: Algorithm | None = None
) -> Finding:
    """Test the regret bounds of Algorithm 1 (Theorem 3.1) and of EXP4.

    Args:
        size: The number and the length of the runs.
        algorithm: The learner to hold to Theorem 3.1. The default is `QFTRL()`.
        rival: The learner to hold to EXP4's bound. The default is `Exp4()`.

    Returns:
        The checks and the plots.
    """
    experts, rounds = 64, 10_000 * size.stretch
    skills = np.arange(experts) == experts // 2
    learners = {"Algorithm 1": (algorithm or QFTRL(), bounds.qftrl), "EXP4": (rival or Exp4(), bounds.exp4)}
    lines: dict[str, dict[float, Estimate]] = {name: {} for name in learners}
    limits: dict[str, dict[float, float]] = {name: {} for name in learners}
    for actions in 64, 16, 4, 2:
        pairs = [(best, USUAL_LOSS) for best in best_losses(actions, rounds)]
        environments = [Experts(skills, actions, losses=pair) for pair in pairs]
        unit = math.sqrt(actions * rounds)
        for name, (learner, bound) in learners.items():
            worst = max(regret(learner, environment, rounds, size) for environment in environments)
            lines[name][experts / actions] = worst / unit
            limits[name][experts / actions] = bound(experts=experts, actions=actions, rounds=rounds) / unit
    guides = {"Theorem 3.1": limits["Algorithm 1"], "EXP4's bound": limits["EXP4"]}
    return Finding(
        "Theorem 3.1: Algorithm 1's expected regret is at most 2√(e K T (2 + ln(N/K))).",
        f"N = {experts}, T = {rounds:,}. One expert always names the round's good action and the rest guess; "
        "each point is the worst of four gaps. The theorem improves on EXP4's in order, ln(N/K) for ln N, but "
        "its constant is larger, so which learner is ahead is shown and not judged.",
        [
            check_bound(f"{name}'s regret", zip(line.values(), limits[name].values(), strict=True))
            for name, line in lines.items()
        ],
        [PlotData("theorem-3.1", "Algorithm 1 beside EXP4.", "N / K", "regret / √(KT)", lines, guides)],
    )


def best_losses(actions: int, rounds: int) -> Iterator[float]:
    """Return four mean losses for the good action, from barely detectable to obvious."""
    return (max(USUAL_LOSS - multiple * math.sqrt(actions / rounds), 0) for multiple in (2, 4, 8, 16))


def fixed_arm_regret(algorithm: Algorithm, environment: Adversary, rounds: int, size: Size) -> Estimate:
    """Estimate the regret against the arm that is best on average over the runs, as the claim defines it."""
    runs = [simulate(algorithm, environment, rounds, [seed], workers=1) for seed in range(size.seeds)]
    regrets = np.array([run.losses[0, 0] - run.expert_losses[0] for run in runs])
    return max(map(Estimate.of, regrets.T))
