"""The speed of `evaluate` through each kind of input, and its memory as a log grows.

    python benchmarks/evaluate_speed.py [--peer PEER_PYTHON] [--memory]

PEER_PYTHON is the interpreter of an environment with vw-estimators; this script runs itself in it. Times are
CPU seconds of all threads, with the compiled code already cached.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROWS, POLICIES, ACTIONS = 100_000, 100, 10
PEAK = """
import re, sys, time, pathlib
from hedgerow.cli import main
main(["evaluate", sys.argv[1], "--json"])
peak = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(f"{int(peak) / 1024:6.0f} MB {time.process_time():6.1f} s")
"""


def make_log(rows=ROWS, policies=POLICIES, seed=0):
    random = np.random.default_rng(seed)
    good, played = random.integers(ACTIONS, size=(2, rows))
    skilled = random.random((policies, rows)) < np.linspace(0, 1, policies)[:, None]
    advice = np.where(skilled, good, random.integers(ACTIONS, size=(policies, rows)))
    rewards = (random.random(rows) < np.where(played == good, 0.7, 0.3)) * 1.0
    log = {"action": played, "probability": np.full(rows, 1 / ACTIONS), "reward": rewards}
    return log, {f"policy{i}": picks for i, picks in enumerate(advice)}


def peer_seconds():
    """vw-estimators' confidence sequence alone, on lists that are ready in memory."""
    from estimators.bandits.cs import Interval

    (log, advice), seconds = make_log(), 0.0
    for picks in advice.values():
        columns = (
            log["probability"].tolist(),
            log["reward"].tolist(),
            ((picks == log["action"]) * 1.0).tolist(),
        )
        began, interval = time.process_time(), Interval()
        for row in zip(*columns, strict=True):
            interval.add_example(*row)
        interval.get(0.05 / POLICIES)
        seconds += time.process_time() - began
    return seconds


def inputs(folder):
    """Arguments for `evaluate`, by their description."""
    import polars as pl

    log, advice = make_log()
    frame = pl.DataFrame(log | advice)
    frame.write_parquet(folder / "log.parquet")
    frame.write_csv(folder / "log.csv")
    yield "frame", (frame,), {}
    yield "Parquet", (folder / "log.parquet",), {}
    yield "CSV", (folder / "log.csv",), {}
    yield "arrays of actions", (pl.DataFrame(log), advice), {}
    soft = {name: np.eye(ACTIONS)[picks] * 0.9 + 0.1 / ACTIONS for name, picks in advice.items()}
    yield "arrays of probabilities", (pl.DataFrame(log), soft), {}
    del soft

    rows = list(zip(*(log[name].tolist() for name in ("action", "reward", "probability")), strict=True))
    (folder / "cb.vw").write_text("".join(f"{a + 1}:{-r}:{p} |user tier=gold age:31\n" for a, r, p in rows))
    yield "--cb", (folder / "cb.vw", {name: a + 1 for name, a in advice.items()}), {"actions": ACTIONS}
    with (folder / "adf.vw").open("w") as blocks, (folder / "log.json").open("w") as objects:
        context = {"user": {"tier": "gold"}, "_multi": [{"item": {"id": i}} for i in range(ACTIONS)]}
        for a, r, p in rows:
            lines = [f"{f'0:{-r}:{p} ' * (i == a)}|item id={i}\n" for i in range(ACTIONS)]
            blocks.write(f"shared |user tier=gold\n{''.join(lines)}\n")
            ranking = [a + 1, *(i + 1 for i in range(ACTIONS) if i != a)]
            label = {"_label_cost": -r, "_label_probability": p, "_labelIndex": a}
            print(json.dumps(label | {"a": ranking, "p": [p] * ACTIONS, "c": context}), file=objects)
    yield "--cb_adf", (folder / "adf.vw", advice), {}
    yield "DSJSON", (folder / "log.json", advice), {}


def speed(folder, peer):
    from hedgerow.evaluation.run import evaluate

    print(f"{POLICIES} policies, {ROWS:,} rows, {ACTIONS} actions")
    if peer:
        peer = float(subprocess.run([peer, __file__, "--as-peer"], stdout=subprocess.PIPE, check=True).stdout)
        print(f"{'vw-estimators':26}{peer:7.2f} s")
    for name, arguments, options in inputs(folder):
        times = []
        for _ in range(3):
            began = time.process_time()
            evaluate(*arguments, **options)
            times.append(time.process_time() - began)
        print(f"{name:26}{min(times):7.2f} s" + (f"{peer / min(times):7.0f}x" if peer else ""), flush=True)


def memory(folder):
    """The command's peak resident memory (Linux), for five policies."""
    import polars as pl

    for millions in (1, 10):
        logs = (make_log(1_000_000, 5, seed) for seed in range(millions))
        frame = pl.concat(pl.DataFrame(log | advice) for log, advice in logs)
        for path, write in {
            folder / "big.csv": frame.write_csv,
            folder / "big.parquet": frame.write_parquet,
        }.items():
            write(path)
            run = subprocess.run(
                [sys.executable, "-c", PEAK, path], stdout=subprocess.PIPE, text=True, check=True
            )
            print(
                f"{millions:3} million rows of {path.suffix[1:]:8}{run.stdout.splitlines()[-1]}", flush=True
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PEER_PYTHON")
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if chosen.as_peer:
            print(peer_seconds())
        elif chosen.memory:
            memory(Path(scratch))
        else:
            speed(Path(scratch), chosen.peer)
