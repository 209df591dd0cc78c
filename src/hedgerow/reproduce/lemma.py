"""Test Lemma A.1, which holds on every sequence of losses and not only on average."""

from collections.abc import Callable

import numpy as np

from hedgerow.kernels.arrays import Floats, add, copy
from hedgerow.kernels.compiler.jit import entry
from hedgerow.kernels.tsallis import TsallisSolver, new_solver
from hedgerow.reproduce.findings import Check, Estimate, Finding, PlotData, Size

# It maps [T, N] losses, q and the rate to [T, N] weights.
Predictor = Callable[[Floats, float, float], Floats]

# Each draws [T, N] losses that are at least -1.
SEQUENCES: dict[str, Callable[[np.random.Generator, int, int], Floats]] = {
    "noise": lambda rng, t, n: rng.uniform(-1, 1, (t, n)),
    "one is better": lambda rng, t, n: np.where(rng.random((t, n)) < rng.random(n), -1.0, 1.0),
    "rare spikes": lambda rng, t, n: n * (rng.random((t, n)) < rng.random(n) / n) - 1.0,
    "taking turns": lambda rng, t, n: -np.eye(n)[np.arange(t) // rng.integers(1, 30) % n],
}


def follow_the_leader(losses: Floats, q: float, rate: float) -> Floats:
    """Return the weights that Algorithms 1 and 2 compute before each round."""
    weights = np.empty_like(losses)
    _follow(new_solver(losses.shape[1]), losses, q, rate, weights)
    return weights


@entry
def _follow(leader: TsallisSolver, losses: Floats, q: float, rate: float, weights: Floats) -> None:
    for t in range(len(losses)):
        copy(leader.weights, weights[t])
        add(losses[t], leader.losses)
        leader.follow(q, rate)


def lemma_a1(size: Size, predict: Predictor = follow_the_leader) -> Finding:
    """Test the second-order bound of FTRL with the q-Tsallis entropy on random sequences (Lemma A.1).

    Args:
        size: The number and the length of the runs.
        predict: The rule to test. It maps [T, N] losses, q and the rate to the [T, N] weights before each
            round.

    Returns:
        The checks and the plots.
    """
    rng, trials = np.random.default_rng(0), 4 * size.seeds
    lines: dict[str, dict[float, Estimate]] = {name: {} for name in SEQUENCES}
    ratios = []
    for name, draw in SEQUENCES.items():
        for rounds in (size.stretch * base for base in (4, 16, 64, 256, 1024)):
            sequences = (draw(rng, rounds, int(rng.integers(2, 20))) for _ in range(trials))
            found = [bound_ratio(losses, rng, predict) for losses in sequences]
            lines[name][rounds] = Estimate.of(np.array(found))
            ratios += found
    required, closest = f"None of {len(ratios):,} sequences breaks the inequality", np.max(ratios)
    guides = {"bound": dict.fromkeys(lines["noise"], 1.0)}
    return Finding(
        "Lemma A.1: FTRL with the q-Tsallis entropy keeps its second-order bound on losses of either sign.",
        "Each sequence has its own random N, q, b, c and admissible rate, and is compared with its best expert.",
        [Check(required, f"the closest reaches {closest:.1%}", bool(closest <= 1))],
        [PlotData("lemma-a.1", "The mean over sequences.", "rounds T", "regret / bound", lines, guides)],
    )


def bound_ratio(losses: Floats, rng: np.random.Generator, predict: Predictor) -> float:
    """Return the lemma's left side divided by its right side. The variables are named as in the paper."""
    q, b, c = rng.uniform(0.05, 0.95), rng.uniform(0.1, 10), rng.uniform(1.1, 5)
    rate = rng.uniform(0.1, 1) * q / ((1 - q) * b) * (1 - c ** ((q - 1) / (2 - q)))
    y = b * losses
    p = predict(y, q, rate)
    penalty = (y.shape[1] ** (1 - q) - 1) / ((1 - q) * rate)
    stability = rate * c / (2 * q) * np.sum(p ** (2 - q) * y**2)
    return float((np.sum(p * y) - y.sum(axis=0).min()) / (penalty + stability))
