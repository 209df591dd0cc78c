"""Every in-process interface at small and large sizes, each in a fresh process.

    python benchmarks/interfaces.py [WORD]    # only the rows whose name has WORD

A row gives the time for one item at the usual amount and at ten times it, and the process's peak memory.
"""

import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SHAPES = [
    (2, 2),
    (20, 10),
    (100, 10),
    (1000, 100),
    (10_000, 10),
    (100_000, 10),
    (10, 100_000),
]  # experts, actions
WIDEST_TABLE = 10_000  # columns; each costs a fraction of a millisecond, however few the rows
CELLS = 1_000_000  # the usual amount is this much advice


def picks(rounds, experts, actions):
    """Advice from experts of spread-out skill, and each round's right action."""
    random = np.random.default_rng(0)
    right = random.integers(actions, size=rounds)
    advice = random.integers(actions, size=(rounds, experts), dtype=np.int32)
    np.copyto(
        advice,
        right[:, None],
        where=random.random(advice.shape, np.float32) < np.linspace(0, 0.8, experts),
        casting="unsafe",
    )
    return advice, right


def steps(hr, rounds, experts, actions):
    advice, right = picks(rounds, experts, actions)
    bandit, rows = (
        hr.Bandit(actions, experts, seed=0),
        list(zip(advice.astype(np.int64), right.tolist(), strict=True)),
    )
    return lambda: play(bandit, rows)


def named_steps(hr, rounds, experts, actions):
    advice, right = picks(min(rounds, 1 + 200_000 // experts), experts, actions)
    names, choices = (
        [f"expert {i}" for i in range(experts)],
        np.array([f"action {a}" for a in range(actions)], object),
    )
    rows = [
        (dict(zip(names, choices[row], strict=True)), choices[good])
        for row, good in zip(advice, right, strict=True)
    ]
    bandit = hr.Bandit(choices.tolist(), names, seed=0)
    return lambda: play(bandit, (rows[round % len(rows)] for round in range(rounds)))


def play(bandit, rows):
    for advice, right in rows:
        decision = bandit.choose(advice)
        bandit.update(decision.id, decision.action == right)


def batches(hr, rounds, experts, actions):
    advice, right = picks(rounds, experts, actions)
    bandit = hr.Bandit(actions, experts, seed=0)

    def run():
        for start in range(0, rounds, 100):
            decisions = bandit.choose_many(advice[start : start + 100])
            bandit.update_many(decisions.ids, decisions.actions == right[start : start + 100])

    return run


def simulate(hr, rounds, experts, actions):
    return lambda: hr.simulate("auto", hr.environments.Experts(experts, actions), rounds, seeds=1)


def frame(rounds, experts, actions):
    import polars as pl

    advice, right = picks(rounds, experts, actions)
    return pl.from_numpy(advice, [f"expert {i}" for i in range(experts)], orient="row"), right


def replay(hr, rounds, experts, actions):
    table, right = frame(rounds, experts, actions)
    table, names = table.with_columns(label=right), table.columns
    return lambda: hr.replay(table, label="label", experts=names, algorithms=["auto"], seeds=1)


def evaluate(hr, rounds, experts, actions):
    advice, right = picks(rounds, experts, actions)
    played = np.random.default_rng(1).integers(actions, size=rounds)
    log = {"action": played, "reward": (played == right) * 1.0, "probability": np.full(rounds, 1 / actions)}
    import polars as pl

    return lambda: hr.evaluate(pl.DataFrame(log), {f"policy {i}": advice[:, i] for i in range(experts)})


def capacity(hr, rounds, experts, actions):
    advice, _ = picks(rounds, experts, actions)
    return lambda: hr.capacity(advice)


def save_and_load(hr, rounds, experts, actions):
    """With every decision pending."""
    bandit, path = hr.Bandit(actions, experts, seed=0), Path(os.environ["SCRATCH"], "bandit.npz")
    bandit.choose_many(picks(rounds, experts, actions)[0])
    return lambda: (bandit.save(path), hr.Bandit.load(path))


WORKS = {
    work.__name__: work
    for work in (steps, named_steps, batches, simulate, replay, evaluate, capacity, save_and_load)
}


def measure(name, experts, actions):
    import hedgerow as hr

    rounds, times = max(min(CELLS // (experts + actions), 20_000), 20), []
    WORKS[name](hr, 2000, min(experts, 50), min(actions, 50))()
    for amount in rounds, 10 * rounds:
        run = WORKS[name](hr, amount, experts, actions)
        began = time.perf_counter()
        run()
        times.append((time.perf_counter() - began) / amount * 1e6)
    return [*times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]


def seconds(*arguments, **env):
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=os.environ | env, check=True, capture_output=True)
    return time.perf_counter() - began


def start_up(scratch):
    step = "import hedgerow as hr; b = hr.Bandit(2, 2); b.update(b.choose([0, 1]).id, 1)"
    print("\n| Start-up, seconds | First time | Later |\n|---|--:|--:|")
    for name, arguments in {
        "`import hedgerow`": ["-c", "import hedgerow"],
        "`hedgerow --help`": ["-m", "hedgerow", "--help"],
        "One `choose` and `update`": ["-c", step],
        "`hedgerow demo`": ["-m", "hedgerow", "demo"],
    }.items():
        cache = tempfile.mkdtemp(dir=scratch)
        first, *later = (seconds(*arguments, NUMBA_CACHE_DIR=cache) for _ in range(4))
        print(f"| {name} | {first:.2f} | {min(later):.2f} |", flush=True)


def main(word=""):
    print("| µs a round, usual / ten times (peak MB) |", *(f"N={n:,} K={k:,} |" for n, k in SHAPES))
    print("|---|" + "--:|" * len(SHAPES))
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in [name for name in WORKS if word in name]:
            cells = []
            for shape in SHAPES:
                if name in ("replay", "evaluate") and shape[0] > WIDEST_TABLE:
                    cells.append(" |")
                    continue
                command = [sys.executable, "-W", "ignore", SCRIPT, name, *map(str, shape)]
                usual, tenfold, memory = json.loads(
                    subprocess.check_output(command, env=os.environ | {"SCRATCH": scratch})
                )
                cells.append(f"{figure(usual)} / {figure(tenfold)} ({memory:,.0f}) |")
            print(f"| {name.replace('_', ' ')} |", *cells, flush=True)
        if word in "start-up":
            start_up(scratch)


def figure(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


SCRIPT = Path(__file__).resolve()
if __name__ == "__main__":
    if len(sys.argv) == 4:
        print(json.dumps(measure(sys.argv[1], *map(int, sys.argv[2:]))))
    else:
        main(*sys.argv[1:])
