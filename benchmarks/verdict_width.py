"""Interval width and speed beside vw-estimators' confidence sequence, on the same logs at the same level.

    python benchmarks/verdict_width.py PEER_PYTHON [--speed]

PEER_PYTHON is the interpreter of an environment with vw-estimators; this script runs itself in it.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

# name: actions, the logger's share of uniform play, and the rewards of the round's good action and the others
LOGS = {
    "uniform, 2 actions": (2, 1.0, 0.9, 0.1),
    "uniform, 10 actions": (10, 1.0, 0.7, 0.3),
    "uniform, 100 actions": (100, 1.0, 0.7, 0.3),
    "greedy with 10% uniform": (10, 0.1, 0.7, 0.3),
    "clicks, 5 actions": (5, 1.0, 0.05, 0.03),
    "no choice": (1, 1.0, 0.5, 0.5),
    "no choice, clicks": (1, 1.0, 0.01, 0.01),
}


def make_log(rows, policies, actions, uniform, good_reward, other_reward):
    random = np.random.default_rng(rows)
    good = random.integers(actions, size=rows)
    skilled = random.random((rows, policies)) < np.linspace(0, 1, policies)
    advice = np.where(skilled, good[:, None], random.integers(actions, size=(rows, policies)))
    greedy = advice[:, policies // 2]
    played = np.where(random.random(rows) < uniform, random.integers(actions, size=rows), greedy)
    rewards = random.random(rows) < np.where(played == good, good_reward, other_reward)
    probabilities = uniform / actions + (1 - uniform) * (played == greedy)
    return {"advice": advice, "played": played, "probabilities": probabilities, "rewards": rewards * 1.0}


def theirs(log):
    from estimators.bandits.cs import Interval

    began, widths = time.process_time(), []
    columns = log["probabilities"].tolist(), log["rewards"].tolist()
    for picks in log["advice"].T:
        interval = Interval()
        for row in zip(*columns, ((picks == log["played"]) * 1.0).tolist(), strict=True):
            interval.add_example(*row)
        lower, upper = interval.get(0.05 / log["advice"].shape[1])
        widths.append(upper - lower)
    return widths, time.process_time() - began


def ours(log, actions, distribution=None):
    from hedgerow import verdict

    began, policies = time.process_time(), log["advice"].shape[1]
    evidence = verdict.start(policies, actions)
    verdict.feed(evidence, *log.values(), distribution=distribution)
    board = verdict.Leaderboard(evidence, range(policies)).table().sort("expert")
    return (board["upper"] - board["lower"]).to_numpy(), time.process_time() - began


def ask_peer(python, log):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "log.npz"), **log)
        return json.loads(subprocess.check_output([python, __file__, "--as-peer", path]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", metavar="PEER_PYTHON")
    parser.add_argument("--speed", action="store_true", help="time 100 policies on 100,000 rows instead")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_peer:
        print(json.dumps(theirs(dict(np.load(options.path)))))
    elif options.speed:
        log = make_log(100_000, 100, *LOGS["uniform, 10 actions"])
        fast, slow = min(ours(log, 10)[1] for _ in range(3)), ask_peer(options.path, log)[1]
        print(f"hedgerow {fast:.3f} s, vw-estimators {slow:.1f} s: {slow / fast:,.0f}x")
    else:
        print("Our width over theirs, for 3 policies: mean (worst). Then the mean given the logger's floor.")
        for name, (actions, uniform, *rewards) in LOGS.items():
            cells = []
            for rows in (100, 1_000, 30_000):
                log = make_log(rows, 3, actions, uniform, *rewards)
                widths = np.array(ask_peer(options.path, log)[0])
                plain = ours(log, actions)[0] / widths
                helped = ours(log, actions, np.full(actions, uniform / actions))[0] / widths
                cells.append(f"{rows:,}: {plain.mean():.2f} ({plain.max():.2f}) {helped.mean():.2f}")
            print(f"{name:24}", *cells, sep="   ", flush=True)


if __name__ == "__main__":
    main()
