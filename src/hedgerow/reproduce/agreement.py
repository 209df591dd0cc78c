"""Test Theorem 4.1: the more the experts agree, the lower the regret of Algorithm 2.

The theorem's bound exceeds T at these sizes, so staying under it would show nothing. Falling regret would
show nothing either, because with less disagreement even a learner that never learns has less to lose. The
test is therefore the exponent with which regret grows in the capacity. It is 1/2 for a learner that adapts, 1
for one that never learns, and falls from 1 to 0 for one that never restarts.
"""

import math

import numpy as np

from hedgerow.algorithms import Algorithm
from hedgerow.algorithms.doubling_qftrl import DoublingQFTRL
from hedgerow.algorithms.qftrl import QFTRL
from hedgerow.environments import Experts
from hedgerow.kernels.simulate import play
from hedgerow.reproduce.findings import Check, Estimate, Finding, PlotData, Size, regret
from hedgerow.simulation.run import prepare
from hedgerow.theory import bounds

EXPERTS, ACTIONS = 12, 6
# The experts disagree in these shares of the rounds, and are unanimous in the rest.
DISAGREEMENT_SHARES = (1 / 256, 1 / 64, 1 / 16, 1 / 4, 1)
# When they disagree, the mean capacity is the expected number of wrong actions that some expert names.
DISAGREEMENT_CAPACITY = (ACTIONS - 1) * (1 - (1 - 1 / ACTIONS) ** (EXPERTS - 1))


def capacity_bound(size: Size, algorithm: DoublingQFTRL | None = None) -> Finding:
    """Test that regret grows like the square root of the capacity (Theorem 4.1).

    Args:
        size: The number and the length of the runs.
        algorithm: The learner to test. The default is `DoublingQFTRL()`.

    Returns:
        The checks and the plots.
    """
    algorithm, rounds = algorithm or DoublingQFTRL(), 200_000 * size.stretch
    skills = np.arange(EXPERTS) == EXPERTS // 2
    instances = {
        share * DISAGREEMENT_CAPACITY: Experts(skills, ACTIONS, agreement=1 - share, losses=(0.1, 0.9))
        for share in DISAGREEMENT_SHARES
    }
    doubling, fixed = (
        {capacity: regret(learner, instance, rounds, size) for capacity, instance in instances.items()}
        for learner in (algorithm, QFTRL())
    )
    levels = {capacity: capacity_guesses(algorithm, one, rounds) for capacity, one in instances.items()}
    regrets = [max(estimate.mean, 1) for estimate in doubling.values()]
    exponents = np.diff(np.log(regrets)) / np.diff(np.log(list(instances)))
    reached = [line[rounds].mean / capacity for capacity, line in levels.items()]
    lowest, highest = min(instances), max(instances)
    theorem = bounds.doubling_qftrl(experts=EXPERTS, rounds=rounds, capacity=highest)
    return Finding(
        "Theorem 4.1: Algorithm 2's regret falls like the square root of the capacity, which it is not told.",
        f"N = {EXPERTS}, K = {ACTIONS}, T = {rounds:,}, with the experts unanimous in a varying share of rounds. "
        f"The theorem's own bound, {theorem:,.0f} at the highest capacity, is {theorem / doubling[highest].mean:,.0f} "
        "times the regret, so the test is of the exponent: it would be 1 for a learner that never learns, and "
        "would sink towards 0 at high capacities for one that does not adapt.",
        [
            Check(
                "At each step, regret grows like C to a power from 1/4 to 3/4",
                f"{exponents.min():.2f} to {exponents.max():.2f}",
                bool(abs(exponents - 1 / 2).max() < 1 / 4),
            ),
            Check(
                "At the lowest capacity it beats Algorithm 1",
                f"{doubling[lowest].mean:,.0f} against {fixed[lowest].mean:,.0f}",
                doubling[lowest].high < fixed[lowest].low,
            ),
            Check(
                "Its last guess 2^r is from 1/8 of the capacity to all of it",
                f"{min(reached):.2f} to {max(reached):.2f} of it",
                min(reached) >= 1 / 8 and max(reached) <= 1,
            ),
        ],
        [
            PlotData(
                "theorem-4.1",
                "Algorithm 2 beside Algorithm 1, which is tuned for the highest capacity possible.",
                "mean capacity C",
                "regret",
                {"Algorithm 2": doubling, "Algorithm 1": fixed},
                {"√(C T ln N), a rate": {c: math.sqrt(c * rounds * math.log(EXPERTS)) for c in instances}},
                log_y=True,
            ),
            PlotData(
                "restarts",
                "One run of Algorithm 2 at each capacity. Each step up is a restart.",
                "round",
                "guess of the capacity, 2^r",
                {f"C = {capacity:.2g}": line for capacity, line in reversed(levels.items())},
                log_y=True,
                steps=True,
            ),
        ],
    )


def capacity_guesses(algorithm: Algorithm, environment: Experts, rounds: int) -> dict[float, Estimate]:
    """Return one run's guess of the capacity, 2^r, in the first round of each epoch and in the last round."""
    run = prepare(algorithm.for_rounds(rounds), environment, rounds, seed=0, delay=0)
    epoch = run.learner.epoch[0]  # type: ignore[attr-defined]
    found: dict[float, Estimate] = {}
    played = 0
    while played < rounds:
        guess = Estimate(2.0 ** int(epoch["level"]))
        if guess not in found.values():
            found[played + 1] = guess
        # Q is below K, so no restart can come sooner than the last of these rounds.
        room = 2 * guess.mean * rounds - epoch["disagreement"]
        stop = min(played + 1 + int(room / ACTIONS), rounds)
        play(run, played, stop)
        played = stop
    return {**found, rounds: guess}
