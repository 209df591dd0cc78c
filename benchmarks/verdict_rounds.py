"""Rounds to name an expert within 0.01 of the best, beside an even split that shares nothing.

    python benchmarks/verdict_rounds.py TABLES_FOLDER [--explore 0.1 0.3 0.5] [--seeds 3] [--only NAME ...]

Rows are drawn with replacement, up to 5 million. Both sides look whenever the rounds have grown by 5%, at 95%
confidence, with the same boundary. The split stops as soon as either its separate intervals or its pairwise
ones allow, and is not charged for trying both.
"""

import argparse
from pathlib import Path

import numpy as np

import hedgerow as hr
from hedgerow.data.replay.table import read_replay_table
from hedgerow.kernels.evidence.boundary import margins

TOLERANCE, RISK, MAX_ROUNDS, BATCH = 0.01, 0.05, 5_000_000, 100


def load(path):
    """Rewards [T, K] and advice [T, N]; None for a table where an even split's values are not comparable."""
    table = read_replay_table(path)
    if table.advice is None or table.advice.ndim == 3 or (table.advice < 0).any():
        return None
    rewards = 1 - table.losses if table.labels is None else np.eye(len(table.actions))[table.labels]
    return rewards, table.advice.astype(np.int64)


def sharing(rewards, advice, seed, **settings):
    random, played = np.random.default_rng(seed), 0
    bandit = hr.Bandit(rewards.shape[1], advice.shape[1], seed=seed, tolerance=TOLERANCE, **settings)
    while played < MAX_ROUNDS:
        for _ in range(1 + played // 20 // BATCH):
            rows = random.integers(len(rewards), size=BATCH)
            decisions = bandit.choose_many(advice[rows])
            bandit.update_many(decisions.ids, rewards[rows, decisions.actions])
            played += BATCH
        if (expert := bandit.verdict().expert) is not None:
            return played, expert
    return np.inf, None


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
    parser.add_argument("--explore", type=float, nargs="+", default=[0.1, 0.3, 0.5])
    parser.add_argument("--algorithm", default="auto")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    seeds, ratios, named, wrong = range(options.seeds), [], 0, 0
    print("| Table | Experts | Even split |", *(f"`explore={share:g}` |" for share in options.explore))
    for path in sorted(options.folder.glob("*.parquet")):
        if (options.only and path.stem not in options.only) or not (table := load(path)):
            continue
        earnings = np.take_along_axis(*table, axis=1)
        values, split = earnings.mean(axis=0), np.median([splitting(earnings, seed) for seed in seeds])
        medians = []
        for share in options.explore:
            runs = [sharing(*table, seed, algorithm=options.algorithm, explore=share) for seed in seeds]
            experts = [expert for _, expert in runs if expert is not None]
            named, wrong = named + len(experts), wrong + (values[experts] < values.max() - TOLERANCE).sum()
            medians.append(np.median([rounds for rounds, _ in runs]))
        ratios.append(min(split, MAX_ROUNDS) / np.array(medians))
        cells = [f"{rounds:,.0f}" if rounds < np.inf else "over 5M" for rounds in (split, *medians)]
        print("", path.stem, len(values), *cells, "", sep=" | ", flush=True)
    print("Median times fewer rounds:", *(f"{ratio:.1f}" for ratio in np.median(ratios, axis=0)))
    print(f"Named an expert more than {TOLERANCE} short of the best in {wrong} of {named} verdicts.")


if __name__ == "__main__":
    main()
