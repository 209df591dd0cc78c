"""Every learner and SquareCB on real tables and on hard cases, as Markdown.

    python benchmarks/scoreboard FOLDER [--keep FILE] [--learners NAME ...] [--groups NAME ...]

FOLDER holds replay tables as Parquet. SquareCB needs `pip install vowpalwabbit`. With --keep, results are added
to that file, so that a later run of only some learners still prints the whole board.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
import squarecb
from cases import groups

import hedgerow as hr

GAMMA_SCALES = {"squarecb": 10, "squarecb-100": 100, "squarecb-1000": 1000}
RIVALS = ("default", "auto", "squarecb", "thompson", "adaptive", "even-split")
EVERYONE = ("default", "auto", *GAMMA_SCALES, *RIVALS[3:], "exp4", "exp4-ix", "qftrl", "doubling-qftrl")
LEARNERS = {"tables": EVERYONE, "hard": EVERYONE}
SCORED = ("tables", "delayed", "scrambled")  # the other groups show regret


def expert_losses(table):
    """[N] totals, an abstaining expert being charged the mean of the others."""
    if table.advice.ndim == 3:
        return np.einsum("tnk,tk->n", table.advice, table.losses)
    losses = np.ma.array(np.take_along_axis(table.losses, table.advice, 1), mask=table.advice < 0)
    return np.where(losses.mask, losses.mean(axis=1, keepdims=True), losses).sum(axis=0)


def measure(learner, case, seeds):
    """For each seed: the regret, an even split's regret, and the microseconds a round."""
    runs = []
    for seed in range(seeds):
        table, began = case.table(seed), time.process_time()
        if learner in GAMMA_SCALES:
            loss = squarecb.play(table, seed, case.delay, GAMMA_SCALES[learner]).sum()
        else:
            algorithm, explore = ("auto", "auto") if learner == "default" else (learner, 0)
            options = {"seeds": [seed], "delay": case.delay, "explore": explore, "workers": 1}
            loss = hr.simulate(algorithm, table, **options).losses[0, 0]
        speed, experts = 1e6 * (time.process_time() - began) / table.rounds, expert_losses(table)
        runs.append((loss - experts.min(), experts.mean() - experts.min(), speed))
    return runs


def score(runs):
    regret, even, _ = np.mean(runs, axis=0)
    return 1 - regret / even


def regret(runs):
    regrets = np.array(runs)[:, 0]
    digits = int(np.abs(regrets).max() < 20)
    return f"{regrets.mean():.{digits}f} ± {regrets.std(ddof=1) / len(regrets) ** 0.5:.{digits}f}"


def show(group, board):
    learners = [name for name in LEARNERS.get(group, RIVALS) if all(name in row for row in board.values())]
    if group in SCORED:
        learners = [name for name in learners if name != "even-split"]
        scores = {case: [score(row[name]) for name in learners] for case, row in board.items()}
        scores["**mean**"] = np.mean(list(scores.values()), axis=0)
        rows = [[case, *(f"{value:.2f}" for value in values)] for case, values in scores.items()]
    else:
        rows = [[case, *(regret(row[name]) for name in learners)] for case, row in board.items()]
    for row in [group, *learners], ["---", *["--:"] * len(learners)], *rows:
        print("|", " | ".join(row), "|")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--learners", nargs="*", default=EVERYONE, choices=EVERYONE, metavar="NAME")
    parser.add_argument("--groups", nargs="+", metavar="NAME")
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--squarecb-seeds", type=int, default=3)
    given = parser.parse_args()
    kept = json.loads(given.keep.read_text()) if given.keep and given.keep.exists() else {}
    for group, cases in groups(given.folder).items():
        if not cases or (given.groups and group not in given.groups):
            continue
        for case in cases:
            print(f"{group}: {case.name}", file=sys.stderr)
            row = kept.setdefault(group, {}).setdefault(case.name, {})
            for learner in set(LEARNERS.get(group, RIVALS)) & set(given.learners):
                seeds = given.squarecb_seeds if learner in GAMMA_SCALES else given.seeds
                row[learner] = measure(learner, case, seeds)
            if given.keep:
                given.keep.write_text(json.dumps(kept))
        show(group, kept[group])


if __name__ == "__main__":
    main()
