"""Microseconds of CPU a round for Auto and for SquareCB from Python, on the same tables, as Markdown.

python benchmarks/scoreboard/speed.py FOLDER
"""

import sys
import time
from pathlib import Path

import numpy as np
import squarecb
from cases import groups

import hedgerow as hr
from hedgerow.environments import Table


def step(table):
    bandit = hr.Bandit(table.losses.shape[1], table.advice.shape[1], seed=0)
    for advice, losses in zip(table.advice.astype(np.int64), table.losses.tolist(), strict=True):
        decision = bandit.choose(advice)
        bandit.update(decision.id, loss=losses[decision.action])


def simulate(table):
    hr.simulate("auto", table, seeds=1, workers=1)


def microseconds(play, table, rounds):
    """The best of three, so that compiling does not count."""
    table, times = Table(losses=table.losses[:rounds], advice=table.advice[:rounds]), []
    for _ in range(3):
        began = time.process_time()
        play(table)
        times.append(time.process_time() - began)
    return 1e6 * min(times) / table.rounds


if __name__ == "__main__":
    print("| Table | N | K | SquareCB | Replayed | Faster by | `choose` and `update` | Faster by |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for case in groups(Path(sys.argv[1]))["tables"]:
        table = case.table(0)
        peer = microseconds(lambda part: squarecb.play(part, 0), table, 1_000)
        ours = (microseconds(play, table, 10_000) for play in (simulate, step))
        cells = " | ".join(f"{one:.1f} | {peer / one:.0f}" for one in ours)
        print(f"| {case.name} | {table.advice.shape[1]} | {table.losses.shape[1]} | {peer:.0f} | {cells} |")
