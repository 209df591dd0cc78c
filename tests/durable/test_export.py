import json

import numpy as np
import polars as pl
import pytest
from durable.helpers import ACTIONS, ADVICE, EXPERTS

import hedgerow as hr
from hedgerow.cli import main


def export(store, path):
    assert main(["export", "test", str(path), "--store", store]) == 0
    return pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, infer_schema=False)


def test_the_log_holds_each_decision_with_the_advice_that_was_heeded(store, tmp_path, clock):
    bandit = hr.Bandit(ACTIONS, EXPERTS, bounds=(-1, 3), store=store, name="test", clock=clock)
    made = [bandit.choose(ADVICE, id="paid"), bandit.choose(ADVICE, eligible=["y", "z"])]
    bandit.add_expert("c")
    bandit.retire_expert("b")
    made.append(bandit.choose(ADVICE | {"c": "z"}))
    bandit.update("paid", 0.1)
    bandit.cancel(made[1].id)
    clock.now = 1e11
    made.append(bandit.choose({}))
    log = export(store, tmp_path / "log.parquet")
    assert log["id", "action", "probability"].rows() == [
        (str(it.id), it.action, it.probability) for it in made
    ]
    assert log["status", "reward", "advice:a", "advice:b", "advice:c"].rows() == [
        ("rewarded", 0.1, "x", "y", None),
        ("cancelled", None, None, "y", None),
        ("defaulted", -1, "x", None, "z"),
        ("pending", None, None, None, None),
    ]
    bandit.choose({"a": [0.25, 0.25, 0.5]}, eligible=["x", "y"])
    log = export(store, tmp_path / "log.parquet")
    assert log["advice:a:x", "advice:b:y"].rows() == [(1, 1), (None, 1), (1, None), (None, None), (0.5, None)]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("soft", [False, True])
def test_evaluate_reads_the_log_as_it_is(sqlite, tmp_path, suffix, soft):
    actions, rng = ["=1+1", "-5%", 'say "NA",\nthen'], np.random.default_rng(0)
    bandit = hr.Bandit(actions, ["@a", "b:c"], remember=1, store=sqlite, name="test")
    advice = rng.dirichlet(np.ones(3), (1500, 2)) if soft else rng.integers(3, size=(1500, 2))
    made, rewards = bandit.choose_many(advice, ids=[f"={n}" for n in range(1500)]), rng.random(1500)
    bandit.update_many(made.ids, rewards)
    log = export(sqlite, path := tmp_path / f"log.{suffix}")
    if suffix == "csv":
        assert not any(column.str.contains("^[=+@-]").any() for column in log)
    played = np.array(list(map(actions.index, made.actions)))
    backing = advice[np.arange(1500), :, played] if soft else advice == played[:, None]
    found = hr.evaluate(path).to_dict()["policies"]
    assert [found[name]["ips"] for name in bandit.experts] == pytest.approx(
        rewards / made.probabilities @ backing / 1500
    )


def test_pruning_leaves_a_log_of_the_recent_decisions(sqlite, tmp_path, clock, capsys):
    bandit = hr.Bandit(2, remember=1, store=sqlite, name="test", clock=clock)
    bandit.choose_many(700)
    bandit = hr.Bandit.open(sqlite, "test")  # decades later
    bandit.update_many(bandit.choose_many(700).ids, np.ones(700))
    weights = bandit.weights
    assert main(["prune", "test", "--keep-days", "1.5", "--store", sqlite]) == 2
    assert main(["prune", "test", "--keep-days", "2", "--store", sqlite, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {"commits": 2}
    assert export(sqlite, tmp_path / "log.parquet")["status"].to_list() == ["rewarded"] * 700
    assert (hr.Bandit.open(sqlite, "test").weights == weights).all()


def test_an_export_that_cannot_be_made_says_why(sqlite, tmp_path, capsys):
    hr.Bandit(2, store=sqlite, name="test")
    for name, file, cause in [
        ("test", "log.csv", "no decisions"),
        ("test", "log.txt", ".parquet or a .csv"),
        ("test", "store.db", "is the input"),
        ("other", "log.csv", "no bandit named 'other'"),
    ]:
        assert main(["export", name, str(tmp_path / file), "--store", sqlite]) == 2
        assert cause in capsys.readouterr().err
    assert not list(tmp_path.glob("*log*"))
