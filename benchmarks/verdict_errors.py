"""How often a live bandit's intervals ever miss, and how often equally good experts ever get a winner.

python benchmarks/verdict_errors.py [--runs 100] [--rounds 400] [--every 1] [--confidence 0.95]
"""

import argparse
from collections import defaultdict

import numpy as np

import hedgerow as hr

ADVICE = np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0], [0, 0.2, 0.8]])

# name: the mean reward of every action by the run's progress, and a reward's delay as a share of the run
WORLDS = {
    "steady": (lambda progress: 0.5, lambda action, reward: 0),
    "rare successes": (lambda progress: 0.05, lambda action, reward: 0),
    "drift": (lambda progress: 0.9 if progress < 0.4 else 0.2, lambda action, reward: 0),
    "successes sooner": (lambda progress: 0.5, lambda action, reward: 0 if reward else 0.25),
    "one action's failures later": (
        lambda progress: 0.5,
        lambda action, reward: 0.3 * (action == reward == 0),
    ),
}


def run(world, seed, rounds, every, **settings):
    """Whether a value's interval, a difference's interval and the verdict were ever wrong."""
    (mean, delay), random, due = WORLDS[world], np.random.default_rng(seed), defaultdict(list)
    bandit = hr.Bandit(3, len(ADVICE), seed=seed, incumbent=0, tolerance=0, **settings)
    means = np.array([mean(t / rounds) for t in range(rounds)])
    truths, wrong = means.cumsum() / np.arange(1, rounds + 1), np.zeros(3, bool)
    for t in range(rounds):
        decision, reward = bandit.choose(ADVICE), float(random.random() < means[t])
        due[t + int(rounds * delay(decision.action, reward))].append((decision.id, reward))
        for report in due.pop(t, ()):
            bandit.update(*report)
        if (t + 1) % every == 0:
            board, verdict = bandit.leaderboard(), bandit.verdict()
            truth = truths[verdict.rounds - 1]
            wrong |= [
                board["lower"].max() > truth or board["upper"].min() < truth,
                board["difference_lower"].max() > 0 or board["difference_upper"].min() < 0,
                verdict.kind != "cannot tell",
            ]
    return wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"runs": 100, "rounds": 400, "every": 1, "confidence": 0.95}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = parser.parse_args()
    print("| World | A value missed | A difference missed | An expert won or was beaten |")
    for world in WORLDS:
        wrong = sum(
            run(
                world,
                seed,
                options.rounds,
                options.every,
                confidence=options.confidence,
                explore=0.5 if seed % 2 else "auto",
            )
            for seed in range(options.runs)
        )
        print("", world, *(f"{count} of {options.runs}" for count in wrong), "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
