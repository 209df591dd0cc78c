"""Auto and its peers on seeded families of worlds, through a live `Bandit`, as Markdown.

    python benchmarks/scoreboard/generated.py [--groups NAME ...] [--first-seed N]

Each cell is the mean regret against each round's best action. Seeds from 1,000 on are for tuning.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from families import FAMILIES, World
from shared_thompson import SharedThompson
from traffic import PATTERNS, play, prompt

PEERS = {"thompson": "thompson", "shared": SharedThompson(), "adaptive": "adaptive"}
LEARNERS = {"default": "auto", "auto": "auto", **PEERS}  # Only the default explores for a verdict.
STEADY = [0.10, 0.11], [0.04, 0.035, 0.03, 0.03, 0.03], [0.6] + [0.5] * 9


class Row(NamedTuple):
    name: str
    families: tuple  # The seeds take these in turn.
    rounds: int
    seeds: int
    batch: int = 200
    pattern: object = prompt


def fixed_rates(rates, random):
    return World(np.array([[rates]]))


def groups():
    """Return each group's rows, by the group's name."""
    mixed = FAMILIES["arms"], FAMILIES["experts"]
    return {
        "100,000 rounds": [Row(name, (family,), 10**5, 32) for name, family in FAMILIES.items()],
        "a million rounds": [Row(name, (family,), 10**6, 8) for name, family in FAMILIES.items()],
        "traffic": [
            *(Row(name, mixed, 10**5, 24, pattern=pattern) for name, pattern in PATTERNS.items()),
            Row("batches of 5,000", mixed, 2 * 10**5, 24, 5000),
        ],
        "steady": [
            Row(f"{len(rates)} arms, {rounds:,} rounds", (partial(fixed_rates, rates),), rounds, seeds)
            for rates in STEADY
            for rounds, seeds in ((10**5, 48), (10**6, 16), (10**7, 3))
        ],
    }


def regrets(row, seed):
    world = row.families[seed % len(row.families)](np.random.default_rng([seed, *row.name.encode()]))
    found = {}
    for name, learner in LEARNERS.items():
        is_thompson = name == "shared" and world.advice is None  # Without experts there is nothing to share.
        found[name] = (
            found["thompson"]
            if is_thompson
            else play(
                learner, "auto" if name == "default" else 0, world, row.rounds, row.batch, row.pattern, seed
            )[-1]
        )
    return list(found.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--groups", nargs="+", default=groups(), choices=groups(), metavar="NAME")
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for group in given.groups:
            print(f"| {group} |", " | ".join(LEARNERS), "| default ÷ best peer |\n| --- |" + " --: |" * 6)
            for row in groups()[group]:
                seeds = range(given.first_seed, given.first_seed + row.seeds)
                means = np.mean(list(pool.map(partial(regrets, row), seeds)), axis=0)
                cells = *(f"{mean:,.0f}" for mean in means), f"{means[0] / means[2:].min():.2f}"
                print(f"| {row.name} |", " | ".join(cells), "|", flush=True)
            print()


if __name__ == "__main__":
    main()
