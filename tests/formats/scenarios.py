"""The traffic in the stored files of each released format, and the facts that a later release must keep.

It uses only the public API. To add a format's files, run it with that release installed:

    python tests/formats/scenarios.py FOLDER
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import hedgerow as hr

START, DAY = 4e9, 86_400  # The start is in the future, so that commands do not move a bandit's time.
ACTIONS = ["red", "green", 2.5]
SKILLS = {"guess": 0.0, "knows": 0.9, "stale": 0.2, "late": 0.3}  # The chance of naming the right action.
SERVED_LOG = {
    "action": ["x", "y"],
    "reward": [1, 0],
    "probability": [0.5, 0.5],
    "a": ["x"] * 2,
    "b": ["y"] * 2,
}


@hr.compiled
class GreedyLearner(NamedTuple):
    losses: np.ndarray
    weights: np.ndarray

    def weigh(self, advice):
        self.weights[:] = 0.1 / len(self.weights)
        self.weights[self.losses.argmin()] += 0.9

    def act(self, advice, memo, sampler):
        self.weigh(advice)
        memo[0] = 1.0
        return sampler.play(advice, self.weights)

    def learn(self, round, loss):
        for expert in range(len(self.losses)):
            share = round.advice.share(expert, round.action)
            self.losses[expert] += round.memo[0] * share / round.probability * loss


@dataclass(frozen=True)
class UsersOwn(hr.Algorithm):
    def memo_size(self, problem):
        return 1

    def start(self, problem):
        return GreedyLearner(np.zeros(problem.experts), np.zeros(problem.experts))


class Clock:
    def __init__(self, now=START):
        self.now = now

    def __call__(self):
        return self.now


def advise(random, experts, soft=False):
    """Return the right action and each expert's advice about it."""
    right, advice = ACTIONS[random.integers(3)], {}
    for name in experts:
        named = right if random.random() < SKILLS[name] else ACTIONS[random.integers(3)]
        advice[name] = [0.9 if action == named else 0.05 for action in ACTIONS] if soft else named
    return right, advice


class Traffic:
    """Plays batches, and notes a sample of the decisions with what became of them. The right action pays 8."""

    def __init__(self, bandit, clock):
        self.bandit, self.clock, self.random = bandit, clock, np.random.default_rng(0)
        self.noted, self.earned, self.batches = [], {name: [] for name in SKILLS}, 0
        self.experts = ["guess", "knows", "stale"]

    def play(self, batches, *, soft=False, unanswered=0):
        for _ in range(batches):
            self.batches, self.clock.now = self.batches + 1, self.clock.now + 1
            rights, advice = zip(*(advise(self.random, self.experts, soft) for _ in range(50)), strict=True)
            ids = [f"order {self.batches}/{row}" for row in range(50)] if self.batches % 2 else None
            decisions = list(self.bandit.choose_many(list(advice), ids=ids))
            rewards = [8 if one.action == right else -2 for one, right in zip(decisions, rights, strict=True)]
            self.bandit.update_many([one.id for one in decisions[unanswered:]], rewards[unanswered:])
            for right, row in zip(rights, advice, strict=True):
                for name, said in row.items():
                    self.earned[name].append(10 * (said[ACTIONS.index(right)] if soft else said == right) - 2)
            for row in [*range(max(unanswered, 1)), 49]:
                status = "pending" if row < unanswered else "rewarded"
                self.note(decisions[row], advice[row], status, rewards[row])

    def note(self, decision, advice, status, reward, eligible=None):
        answer = {"id": decision.id, "action": decision.action, "probability": decision.probability}
        self.noted.append(
            answer | {"advice": advice, "eligible": eligible, "status": status, "reward": reward}
        )

    def cancel_and_repeat(self):
        advice, eligible = {"knows": "red", "guess": "green"}, ["green", 2.5]
        decision = self.bandit.choose(advice, eligible=eligible, id=f"withdrawn {self.batches}")
        self.bandit.cancel(decision.id)
        self.note(decision, advice, "cancelled", 8, eligible)
        old = [one for one in self.noted if one["status"] == "rewarded"][-12]
        self.bandit.update_many([old["id"], old["id"], decision.id], [old["reward"], 0, 0])

    def wait(self, seconds):
        self.clock.now += seconds
        for one in self.noted:
            one["status"] = "defaulted" if one["status"] == "pending" else one["status"]

    def warm_start(self):
        rights, advice = zip(*(advise(self.random, self.experts) for _ in range(200)), strict=True)
        played = [ACTIONS[position] for position in self.random.integers(3, size=200)]
        log = {name: [str(row[name]) for row in advice] for name in self.experts}
        log |= {"action": list(map(str, played)), "probability": [1 / 3] * 200}
        log["reward"] = [8 if action == right else -2 for action, right in zip(played, rights, strict=True)]
        self.bandit.warm_start(log, self.experts)


def with_experts(algorithm, pause=lambda: None, **settings):
    """Use every feature that `algorithm` has. `pause` is called part of the way through."""
    clock, tunable = Clock(), algorithm in ("auto", "adaptive")
    if tunable:
        settings |= {"priors": {"guess": 0.4}, "floors": {"guess": 0.05}, "explore": 0.3}
    settings |= {"bounds": (-2, 8), "window": 600, "incumbent": "guess", "tolerance": 0.5, "confidence": 0.9}
    bandit = hr.Bandit(ACTIONS, ["guess", "knows", "stale"], algorithm, 5, clock=clock, **settings)
    traffic = Traffic(bandit, clock)
    if tunable:
        traffic.warm_start()
    traffic.play(11)
    traffic.play(1, unanswered=2)
    traffic.cancel_and_repeat()
    traffic.wait(3 * DAY)
    traffic.play(3)
    pause()
    if tunable:
        traffic.warm_start()
    bandit.retire_expert("stale")
    traffic.experts.remove("stale")
    traffic.play(8)
    traffic.cancel_and_repeat()
    traffic.play(1, unanswered=3)
    if algorithm != "users-own":
        bandit.add_expert("late", **({"prior": 0.1, "floor": 0.01} if tunable else {}))
        bandit.add_action("unused")
        bandit.retire_action("unused")
        traffic.experts.append("late")
    if tunable:
        bandit.set_floor("guess", 0.02)
        bandit.set_explore(0.2)
    traffic.play(2)

    return traffic


def finish(traffic):
    """End with advice in probabilities, some of it still pending, and return the facts."""
    bandit = traffic.bandit
    width = len(bandit.actions)
    for row in range(40):
        right, advice = advise(traffic.random, traffic.experts, soft=True)
        advice = {name: shares + [0.0] * (width - 3) for name, shares in advice.items()}
        decision = bandit.choose(advice, id=row if row % 2 else None)
        reward = 8 if decision.action == right else -2
        if row < 36:
            bandit.update(decision.id, reward)
        if row >= 34:
            traffic.note(decision, advice, "rewarded" if row < 36 else "pending", reward)
    truth = {name: float(np.mean(rewards)) for name, rewards in traffic.earned.items() if rewards}
    return facts(bandit, traffic.clock, traffic.noted, truth, "knows")


def without_experts(algorithm, arms, **settings):
    """Losses are reported, and missing ones are discarded. The last arm is the best."""
    clock, random, noted = Clock(), np.random.default_rng(1), []
    settings |= {"bounds": (0, 100), "window": 60, "missing": "discard"}
    bandit = hr.Bandit(arms, None, algorithm, 6, clock=clock, **settings)
    means = np.append(np.full(arms - 1, 80.0), 20.0)
    for batch in range(40):
        clock.now += 10
        decisions, skip = bandit.choose_many(40), int(batch in (30, 39))
        losses = means[decisions.actions] + random.integers(-10, 11, 40)
        bandit.update_many(decisions.ids[skip:], losses=losses[skip:])
        status = {30: "discarded", 39: "pending"}.get(batch, "rewarded")
        answer = {
            "id": decisions[0].id,
            "action": decisions[0].action,
            "probability": decisions[0].probability,
        }
        noted += [answer | {"advice": None, "status": status, "loss": losses[0]}] * (batch >= 30)
    return bandit, facts(bandit, clock, noted, dict(enumerate(means.tolist())), arms - 1)


def facts(bandit, clock, noted, truth, best):
    found = {"now": clock.now, "actions": bandit.actions, "experts": bandit.experts, "counts": bandit.counts}
    found |= {"algorithm": bandit.algorithm.name, "best": best, "decisions": noted}
    if bandit.algorithm.knows_probabilities:
        board = bandit.leaderboard()["expert", "lower", "upper", "rounds"].to_dicts()
        found["leaderboard"] = [row | {"truth": truth[row["expert"]]} for row in board]
        found["verdict"] = bandit.verdict().expert
    return found


def command(*arguments):
    subprocess.run([sys.executable, "-m", "hedgerow", *map(str, arguments)], check=True)


def exported(store, name):
    """Return a summary of the exported log that any lost or changed row would alter."""
    with tempfile.TemporaryDirectory() as folder:
        command("export", name, Path(folder, "log.parquet"), "--store", store)
        log = pl.read_parquet(Path(folder, "log.parquet"))
    sums = {name: round(log[name].sum(), 6) for name in log.columns if log[name].dtype == pl.Float64}
    return {
        "ids": [log["id"][0], log["id"][-1]],
        "statuses": dict(log["status"].value_counts().rows()),
    } | sums


@contextmanager
def served(store):
    arguments = [sys.executable, "-m", "hedgerow", "serve", "--store", str(store), "--port", "0", "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def write_store(store):
    """Pruning takes a snapshot, so "whole" has one in the middle of its journal although it loses nothing."""
    found, place = {}, {"store": store, "remember": 10}
    for name, days in {"whole": 1000, "pruned": 2}.items():
        arguments = "prune", name, "--keep-days", days, "--store", store
        found[name] = finish(with_experts("auto", lambda a=arguments: command(*a), name=name, **place))
    for decision in found["pruned"]["decisions"][:21]:  # These were in the first block of 512.
        decision["status"] = "pruned"
    found["arms"] = without_experts("adaptive", 3, name="arms", **place)[1]
    for name in found:
        found[name]["export"] = exported(store, name)
    with served(store) as url, hr.Client(url, "served", timeout=300) as client:
        client.create(["x", "y"], ["a", "b"], window=1e10).warm_start(SERVED_LOG)
        client.update(client.choose({"a": "x"}, id="paid").id, 1)
        for refused in ("nobody", 1), ("paid", 2):
            try:
                client.update(*refused)
            except hr.errors.InputError:
                continue
    with closing(sqlite3.connect(store)) as connection:
        connection.execute("VACUUM")
    return found


if __name__ == "__main__":
    folder, expected = Path(sys.argv[1]), {}
    for name in "auto", "adaptive", "thompson", "even-split", "users-own":
        expected[f"experts-{name}.npz"] = finish(traffic := with_experts(name, remember=2000))
        traffic.bandit.save(folder / f"experts-{name}.npz")
    for name, arms in ("auto", 4), ("adaptive", 40), (hr.Exp3(horizon=10_000), 5):
        bandit, found = without_experts(name, arms, remember=500)
        expected[f"arms-{found['algorithm']}.npz"] = found
        bandit.save(folder / f"arms-{found['algorithm']}.npz")
    expected["bandits.db"] = write_store(folder / "bandits.db")
    (folder / "facts.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")
