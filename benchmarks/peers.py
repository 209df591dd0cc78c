"""hedgerow's learners beside other implementations, in one run. Times are microseconds a round.

    python -m venv peers && peers/bin/pip install pymab exp4
    python benchmarks/peers.py peers/bin/python

The peers need another NumPy, so this script runs itself in their environment to time them.
"""

import math
import subprocess
import sys
import time
from functools import partial

import numpy as np

HORIZON = 10**7


def per_round(run, rounds):
    """The best of five, after a warm-up."""
    times = []
    for _ in range(6):
        began = time.perf_counter()
        run(rounds)
        times.append(time.perf_counter() - began)
    return min(times[1:]) / rounds * 1e6


def means(actions):
    return np.linspace(0.3, 0.7, actions)


def rewards(rounds):
    return (np.random.default_rng(0).random(rounds) < 0.5).astype(float).tolist()


def matrices(experts, actions):
    return list(np.random.default_rng(0).dirichlet(np.ones(actions), (4, experts)))


def table(experts, rounds=2000, actions=10):
    rng = np.random.default_rng(0)
    return rng.random((rounds, actions)), rng.integers(actions, size=(rounds, experts))


def our_simulated_exp3(actions):
    import hedgerow as hr

    arms = hr.environments.Bernoulli(rewards=means(actions))
    return per_round(lambda rounds: hr.simulate(hr.Exp3(), arms, rounds, seeds=1), 1_000_000)


def their_simulated_exp3(actions):
    from pymab import BanditEnvironment, Experiment, ExperimentConfig
    from pymab.distributions import BernoulliReward
    from pymab.policies import EXP3Policy

    def run(rounds):
        Experiment(
            environment=BanditEnvironment(means=means(actions), reward_model=BernoulliReward()),
            policies={"exp3": EXP3Policy(n_arms=actions)},
            config=ExperimentConfig(horizon=rounds, n_replicates=1, seed=0),
        ).run()

    return per_round(run, 200_000 // actions + 1000)


def our_algorithm_1(experts):
    import hedgerow as hr

    losses, advice = table(experts)
    rows = hr.environments.Table(losses=losses, advice=advice)
    return per_round(lambda rounds: hr.simulate(hr.QFTRL(), rows, seeds=1), len(losses))


def numpy_algorithm_1(experts):
    """Vectorised over experts, with Newton's method started at the last round's level."""
    losses, advice = table(experts)
    actions, spread = losses.shape[1], math.log(experts / losses.shape[1])
    q = (1 + spread / (math.sqrt(spread**2 + 4) + 2)) / 2
    k = 1 - q
    slope = k / q * math.sqrt(2 * q * experts**k / (len(losses) * k * actions**q))

    def run(rounds):
        totals, p, level = np.zeros(experts), np.full(experts, 1 / experts), experts**k
        for loss, picks, draw in zip(losses, advice, np.random.default_rng(0).random(rounds), strict=True):
            mixture = np.bincount(picks, p, actions)
            action = min(mixture.cumsum().searchsorted(draw), actions - 1)
            totals += (picks == action) * (slope * loss[action] / mixture[action])
            lowest = totals.min()
            totals -= lowest
            level += lowest
            while True:
                bases = totals + level
                p = bases ** (-1 / k)
                if abs((mass := p.sum()) - 1) < 1e-10:
                    break
                level = max(level + mass * (mass**k - 1) / (p / bases).sum(), 1.0)

    return per_round(run, len(losses))


def our_steps(actions, experts=None):
    import hedgerow as hr

    bandit = hr.Bandit(actions, experts, (hr.Exp4 if experts else hr.Exp3)(horizon=HORIZON), seed=0)
    outcomes, advice = rewards(4000), (matrices(experts, actions) if experts else [None] * 4) * 1000

    def run(rounds):
        for given, reward in zip(advice, outcomes, strict=True):
            bandit.update(bandit.choose(given).id, reward)

    return per_round(run, len(outcomes))


def their_exp3_steps(actions):
    from pymab.policies import EXP3Policy

    policy, rng, outcomes = EXP3Policy(n_arms=actions), np.random.default_rng(0), rewards(4000)

    def run(rounds):
        for reward in outcomes:
            policy.update(action=policy.select_action(rng=rng), reward=reward)

    return per_round(run, len(outcomes))


def their_exp4_steps(actions, experts):
    from exp4 import exp4

    outcomes, advice = rewards(1000), matrices(experts, actions) * 250

    def run(rounds):
        player = exp4()
        for given, reward in zip(advice, outcomes, strict=True):
            player.send((1 - reward, given))

    return per_round(run, len(outcomes))


def our_workers(workers):
    import hedgerow as hr

    world = hr.environments.Experts(100, 10)
    return per_round(lambda rounds: hr.simulate(hr.QFTRL(), world, rounds // 8, workers=workers), 800_000)


# work, what it is beside, ours, theirs, the sizes, and whether theirs needs the peers' environment
CASES = [
    (
        "Simulated Exp3, K={}",
        "pymab `Experiment.run`",
        our_simulated_exp3,
        their_simulated_exp3,
        [(10,), (1000,)],
        True,
    ),
    (
        "Simulated Algorithm 1, N={}",
        "NumPy loop",
        our_algorithm_1,
        numpy_algorithm_1,
        [(100,), (10_000,)],
        False,
    ),
    ("Steps, Exp3, K={}", "pymab `EXP3Policy`", our_steps, their_exp3_steps, [(10,), (1000,)], True),
    (
        "Steps, EXP4, K={}, N={}, matrices",
        "`exp4`",
        our_steps,
        their_exp4_steps,
        [(10, 100), (20, 1000)],
        True,
    ),
    ("Two workers", "one", partial(our_workers, 2), partial(our_workers, 1), [()], False),
]


def main(peer_python):
    print("| Work | µs | Beside | µs | Ratio |\n|---|--:|---|--:|--:|")
    for work, beside, ours, theirs, sizes, elsewhere in CASES:
        for size in sizes:
            if elsewhere:
                slow = float(
                    subprocess.check_output([peer_python, __file__, theirs.__name__, *map(str, size)])
                )
            else:
                slow = theirs(*size)
            fast = ours(*size)
            print(
                f"| {work.format(*size)} | {fast:.3g} | {beside} | {slow:.3g} | {slow / fast:,.1f}x |",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[1].startswith("their_"):
        print(globals()[sys.argv[1]](*map(int, sys.argv[2:])))
    else:
        main(sys.argv[1])
