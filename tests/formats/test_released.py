"""The files that each released format wrote keep their facts. They are never rewritten.

`scenarios.py` made them. The facts are counts, ids, pending decisions, valid intervals and whom the learner
follows; weights are not among them, because tuning may move those.
"""

import json
import shutil
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
from driving import use_small_pages
from durable.helpers import serving
from formats import scenarios
from formats.stores import copy_of

import hedgerow as hr
from hedgerow.core import serialization
from hedgerow.errors import ConflictError, UnknownDecisionError

FACTS = {path.parent: json.loads(path.read_text()) for path in Path(__file__).parent.glob("*/facts.json")}
FILES = [folder / name for folder, facts in FACTS.items() for name in facts if name.endswith(".npz")]
STORED = [(folder, name) for folder, facts in FACTS.items() for name in facts["bandits.db"]]
REPEATS = {"rewarded": "duplicate", "cancelled": "conflicting", "pending": "accepted"}


def check_leaderboard(bandit, facts):
    rows = {row["expert"]: row for row in bandit.leaderboard().to_dicts()}
    for old in facts["leaderboard"]:
        new = rows[old["expert"]]
        assert new["rounds"] == old["rounds"]
        assert new["lower"] <= old["truth"] <= new["upper"]
        assert new["upper"] - new["lower"] <= 1.25 * (old["upper"] - old["lower"])
    assert bandit.verdict().expert in (facts["verdict"], facts["best"])


def check_decision(bandit, old):
    id, outcome = old["id"], {key: old[key] for key in ("reward", "loss") if key in old}
    chosen = isinstance(id, str) or id < 2**52
    if chosen and old["status"] == "pruned":
        with pytest.raises(UnknownDecisionError):
            bandit.update(id, **outcome)
        return
    if chosen:
        retry = bandit.choose(old["advice"], eligible=old["eligible"], id=id)
        assert (retry.action, retry.probability) == (old["action"], old["probability"])
        with pytest.raises(ConflictError):
            bandit.choose({}, id=id)
    assert bandit.update(id, **outcome) == REPEATS.get(old["status"], "late")


def share_following_the_best(bandit, facts):
    if bandit.experts is None:
        return np.mean(bandit.choose_many(300).actions == facts["best"])
    random = np.random.default_rng(9)
    advice = [scenarios.advise(random, bandit.experts)[1] for _ in range(300)]
    return np.mean([bandit.choose(row).action == row[facts["best"]] for row in advice])


def check(bandit, facts):
    assert (bandit.actions, bandit.experts) == (facts["actions"], facts["experts"])
    assert bandit.algorithm.name == facts["algorithm"]
    assert bandit.counts.items() >= facts["counts"].items()
    if "leaderboard" in facts:
        check_leaderboard(bandit, facts)
    for old in facts["decisions"]:
        check_decision(bandit, old)
    assert (bandit.counts["pending"], bandit.counts["decisions"]) == (0, facts["counts"]["decisions"])
    assert bandit.experts is None or bandit.weights[bandit.experts.index("stale")] == 0
    assert facts["algorithm"] == "even-split" or share_following_the_best(bandit, facts) > 0.8


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.name}")
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_saved_bandit_keeps_its_facts(file, saved_again, tmp_path):
    facts, copy = FACTS[file.parent][file.name], Path(shutil.copy(file, tmp_path))
    clock = scenarios.Clock(facts["now"])
    bandit = hr.Bandit.load(copy, clock=clock)
    assert copy.read_bytes() == file.read_bytes()
    if saved_again:
        bandit.save(copy)
        bandit = hr.Bandit.load(copy, clock=clock)
    check(bandit, facts)


@pytest.mark.parametrize(("folder", "name"), STORED, ids=lambda part: Path(part).name)
@pytest.mark.parametrize("small_pages", [False, True])
def test_a_stored_bandit_keeps_its_facts(store, folder, name, small_pages, monkeypatch):
    if small_pages:  # Its pending decisions then go to the database, and come back from there.
        use_small_pages(monkeypatch)
    facts, store = FACTS[folder]["bandits.db"][name], copy_of(folder, store)
    clock = scenarios.Clock(facts["now"])
    bandit = hr.Bandit.open(store, name, clock=clock)
    assert scenarios.exported(store, name) == facts["export"]
    if small_pages:
        bandit._backend.close_windows()
        bandit = hr.Bandit.open(store, name, clock=clock)
    check(bandit, facts)
    again = hr.Bandit.open(store, name, clock=clock)
    assert (again.counts, again.weights.tolist()) == (bandit.counts, bandit.weights.tolist())


@pytest.mark.parametrize("folder", FACTS, ids=lambda folder: folder.name)
def test_the_program_that_made_a_stored_bandit_opens_it(folder, sqlite):
    place = {"store": copy_of(folder, sqlite), "name": "pruned", "remember": 10, "clock": scenarios.Clock()}
    first = {"priors": {"guess": 0.4}, "floors": {"guess": 0.05}, "explore": 0.3, "bounds": (-2, 8)}
    first |= {"window": 600, "incumbent": "guess", "tolerance": 0.5, "confidence": 0.9}
    names = scenarios.ACTIONS, ["guess", "knows", "stale"]
    assert hr.Bandit(*names, seed=5, **first, **place).experts[-1] == "late"
    with pytest.raises(ConflictError, match="window"):
        hr.Bandit(*names, **first | {"window": 5}, **place)


@pytest.mark.parametrize("folder", FACTS, ids=lambda folder: folder.name)
def test_the_service_keeps_its_counters_its_history_and_its_warm_starts(folder, sqlite):
    with serving(copy_of(folder, sqlite), clock=scenarios.Clock()) as server:
        client = hr.Client(server.url, "served", timeout=300)
        assert [client.counts[name] for name in ("rewarded", "unknown", "invalid")] == [1, 1, 1]
        weights = client.weights.tolist()
        assert client.warm_start(scenarios.SERVED_LOG) == {"learned": 2}
        assert client.weights.tolist() == weights
        with urlopen(f"{server.url}/bandits/pruned/history") as response:
            history, counts = json.load(response), FACTS[folder]["bandits.db"]["pruned"]["counts"]
    for name in "decisions", "pending", "rewarded", "defaulted", "discarded":
        assert sum(history[name]) == counts[name]


def test_every_earlier_format_has_its_files():
    assert {int(folder.name) for folder in FACTS} >= set(range(1, serialization.FORMAT))


def test_a_leader_among_many_experts_keeps_its_paired_evidence():
    """In 20,000 rounds expert 7 always advised well, and 39 others 97% of the time. Its shortfall was 0.00995."""
    bandit = hr.Bandit.load(Path(__file__).parent / "1" / "many-experts.npz", clock=lambda: 0.0)
    random = np.random.default_rng(1)
    for _ in range(2):
        assert bandit.verdict(tolerance=0.01).expert == 7
        assert bandit.leaderboard()["value"][0] == pytest.approx(0.9, abs=0.01)
        decisions = bandit.choose_many((random.random((1000, 40)) < 0.03) * (np.arange(40) != 7) * 1)
        bandit.update_many(decisions.ids, random.random(1000) < np.where(decisions.actions, 0.1, 0.9))
    assert (bandit.lift(7).rounds, bandit.lift(7).mean) == (2000, pytest.approx(-0.024, abs=0.02))
