"""Rounds to name an expert within 0.01 of the best, and the reward given up on the way, beside two even splits.

    python benchmarks/verdict_rounds.py TABLES_FOLDER [--seeds 5] [--only NAME ...]

Rows are drawn with replacement, up to 5 million. Each method looks whenever the rounds have grown by 5%, at 95%
confidence. `EvenSplit` shares each outcome among the experts that agreed, and the A/B test does not. That test stops
as soon as either its separate intervals or its pairwise ones allow, and is not charged for trying both. The reward
given up is counted against the best expert, until the verdict.
"""

import argparse
from pathlib import Path

import numpy as np

import hedgerow as hr
from hedgerow.data.replay.table import read_replay_table
from hedgerow.kernels.evidence.boundary import margins

TOLERANCE, RISK, MAX_ROUNDS, BATCH = 0.01, 0.05, 5_000_000, 100
METHODS = {"Default": {}, "`explore=0.3`": {"explore": 0.3}, "`EvenSplit`": {"algorithm": "even-split"}}


def load(path):
    """Rewards [T, K] and advice [T, N]; None for a table where an even split's values are not comparable."""
    table = read_replay_table(path)
    if table.advice is None or table.advice.ndim == 3 or (table.advice < 0).any():
        return None
    rewards = 1 - table.losses if table.labels is None else np.eye(len(table.actions))[table.labels]
    return rewards, table.advice.astype(np.int64)


def sharing(rewards, advice, seed, **settings):
    """The rounds played, the reward given up and the expert named."""
    random, played, given_up = np.random.default_rng(seed), 0, 0.0
    earnings = np.take_along_axis(rewards, advice, axis=1)
    best = earnings[:, earnings.mean(axis=0).argmax()]
    bandit = hr.Bandit(rewards.shape[1], advice.shape[1], seed=seed, tolerance=TOLERANCE, **settings)
    while played < MAX_ROUNDS:
        for _ in range(1 + played // 20 // BATCH):
            rows = random.integers(len(rewards), size=BATCH)
            decisions = bandit.choose_many(advice[rows])
            bandit.update_many(decisions.ids, rewards[rows, decisions.actions])
            played += BATCH
            given_up += (best[rows] - rewards[rows, decisions.actions]).sum()
        if (expert := bandit.verdict().expert) is not None:
            return played, given_up, expert
    return played, given_up, None


def splitting(earnings, seed):
    """`earnings` is [T, N]. The experts take turns, each on a row of its own."""
    random, experts = np.random.default_rng(seed), earnings.shape[1]
    turns, sums, squares, products = 0, np.zeros(experts), np.zeros(experts), np.zeros((experts, experts))
    while turns * experts < MAX_ROUNDS:
        seen = earnings[random.integers(len(earnings), size=(1 + turns // 20, experts)), np.arange(experts)]
        squares += ((seen - (sums + 0.5) / (turns + 1)) ** 2).sum(axis=0)
        turns, sums, products = turns + len(seen), sums + seen.sum(axis=0), products + seen.T @ seen
        alone = margins(squares, np.array(RISK / 2 / experts), 1.0)
        apart = (products.diagonal() + products.diagonal()[:, None] - 2 * products).clip(min=0)
        paired = margins(apart, np.array(RISK / experts / (experts - 1)), 1.0)
        leads = sums[:, None] - sums - np.minimum(alone[:, None] + alone, paired)
        np.fill_diagonal(leads, 0)
        if leads.min(axis=1).max() >= -TOLERANCE * turns:
            return turns * experts
    return np.inf


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    seeds, rows, named, wrong = range(options.seeds), [], 0, 0
    print("| Table | Experts |", *(f"{name} |" for name in [*METHODS, "A/B test"] * 2))
    for path in sorted(options.folder.glob("*.parquet")):
        if (options.only and path.stem not in options.only) or not (table := load(path)):
            continue
        earnings = np.take_along_axis(*table, axis=1)
        values, medians = earnings.mean(axis=0), []
        for settings in METHODS.values():
            runs = [sharing(*table, seed, **settings) for seed in seeds]
            experts = [expert for *_, expert in runs if expert is not None]
            named, wrong = named + len(experts), wrong + (values[experts] < values.max() - TOLERANCE).sum()
            medians.append(np.median([run[:2] for run in runs], axis=0))
        split = min(np.median([splitting(earnings, seed) for seed in seeds]), MAX_ROUNDS)
        rows.append(np.ravel([*medians, (split, split * (values.max() - values.mean()))], "F"))
        print("", path.stem, len(values), *map(shown, rows[-1]), "", sep=" | ", flush=True)
    print("", "**Median**", "", *map(shown, np.median(rows, axis=0)), "", sep=" | ")
    print(f"Named an expert more than {TOLERANCE} short of the best in {wrong} of {named} verdicts.")


def shown(amount):
    return "over 5M" if amount >= MAX_ROUNDS else f"{float(f'{amount:.3g}'):,.0f}"


if __name__ == "__main__":
    main()
