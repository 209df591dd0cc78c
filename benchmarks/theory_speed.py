"""The speed of `capacity` and of restricted advice.

    python benchmarks/theory_speed.py

Times are CPU seconds of all threads, after a first call that compiles.
"""

import time

import numpy as np

import hedgerow as hr


def seconds(function, *arguments, **options):
    function(*arguments, **options)
    began = time.process_time()
    function(*arguments, **options)
    return time.process_time() - began


def steps(bandit, advice):
    for row in advice:
        action = row.item(bandit.choose())
        bandit.update(action, row == action, loss=action % 2)


def main():
    random = np.random.default_rng(0)
    picks = random.integers(0, 10, (1_000_000, 100), np.int16)
    print(f"capacity, 1,000,000 rounds x 100 one-action experts: {seconds(hr.capacity, picks):.2f} s")
    shares = random.dirichlet(np.ones(10), (2_000, 30))
    for effort in 0, 10, 100:
        each, found = (
            seconds(hr.capacity, shares, steps=effort) / len(shares),
            hr.capacity(shares, steps=effort),
        )
        bracket = f"[{found.lower.mean():.3f}, {found.upper.mean():.3f}]"
        print(f"capacity, 30 x 10 distributions, steps={effort}: {each * 1e6:.0f} us a round, mean {bracket}")

    rounds, planted = 50_000, hr.environments.PlantedExpert(100, 10, gap=0.05)
    for algorithm in hr.Adaptive(), hr.Exp4(rate=0.01), hr.QFTRL(rate=0.01):
        stepped = seconds(steps, hr.RestrictedBandit(10, 100, algorithm, seed=0), picks[:rounds])
        simulated = seconds(hr.simulate, algorithm, planted, rounds, seeds=1)
        print(
            f"restricted {algorithm.name}, N=100, K=10: {stepped / rounds * 1e6:.1f} us a step, "
            f"{simulated / rounds * 1e6:.2f} us a simulated round"
        )


if __name__ == "__main__":
    main()
