import json
import re

import numpy as np
import polars as pl
import pytest

import hedgerow as hr
from hedgerow.cli import main
from hedgerow.data.replay.table import read_replay_table
from hedgerow.simulation.replay import hindsight


def run(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()


def test_the_demo_agrees_with_plain_counting(capsys):
    digits = hr.demo_table()
    mistakes = {name: (digits[name] != digits["label"]).sum() for name in digits.columns[1:]}
    found = json.loads(run(capsys, "demo", "--json")[1])
    assert (found["rounds"], found["experts"], found["actions"]) == (1557, 24, 10)
    assert found["best_expert"] == min(mistakes, key=mistakes.get)
    assert found["best_expert_loss"] == min(mistakes.values())
    assert found["even_split_loss"] == pytest.approx(np.mean(list(mistakes.values())))
    assert found["agreement"]["upper"] == pytest.approx(np.mean([len(set(r[1:])) for r in digits.rows()]))
    for name, regret in found["regret"].items():
        assert regret == pytest.approx(found["loss_per_round"][name] * 1557 - found["best_expert_loss"])
    default, *_, even = found["regret"].values()
    assert default < even / 2


def test_the_command_and_the_function_agree(capsys, tmp_path):
    table, page = tmp_path / "digits.csv", tmp_path / "report.html"
    assert run(capsys, "demo", "--save", table)[0] == 0
    options = ["--algorithm", "exp4", "--seeds", 3, "--rows", 200, "--delay", 5, "--ignore", "tree*,svm-30"]
    printed = run(capsys, "replay", table, *options, "--json", "--report", page)[1]
    results = hr.replay(hr.demo_table(), "label", ["exp4"], 3, rows=200, delay=5, ignore=["tree*", "svm-30"])
    assert json.loads(printed) == json.loads(json.dumps(results.to_dict()))
    assert (results.rounds, results.delay, len(results.experts)) == (200, 5, 19)
    html = page.read_text(encoding="utf-8")
    assert html.count("<svg") == 3  # regret, weights and the leaderboard
    assert not re.search(r'<script|(src|href)="(?!#|data:)', html)


def test_bad_input_gets_one_sentence_and_changes_nothing(capsys, tmp_path):
    (table := tmp_path / "t.csv").write_text("label,e\na,a\n")
    for arguments, message in [
        (["replay", table, "--label", "truth"], "no column 'truth'"),
        (["replay", table, "--algorithm", "exp5"], "exp5"),
        (["replay", table, "--report", table], "is the input"),
        (["replay", tmp_path / "absent.csv"], "no file"),
        (["demo", "--save", table], "already holds"),
    ]:
        status, out, error = run(capsys, *arguments)
        assert (status, out, error.count("\n")) == (2, "", 1)
        assert message in error
    assert table.read_text() == "label,e\na,a\n"


def test_silence_is_never_best():
    frame = pl.DataFrame(
        {
            "label": ["a", "b"] * 50,
            "lucky": ["a"] + [None] * 99,
            "good": ["b", "b"] + ["a", "b"] * 49,
            "bad": "a",
        }
    )
    results = hr.replay(frame, algorithms="exp4", seeds=1)
    assert (results.best_expert, results.best_expert_loss) == ("good", 1)
    assert results.to_dict()["standard_error"] == {"exp4": None}
    assert "Answered" in repr(results)


def test_rewards_are_told_in_their_own_units():
    results = hr.replay(pl.DataFrame({"reward:x": [10] * 200, "reward:y": 30}), None, "exp4", bounds=(0, 40))
    assert (results.best_expert, results.best_expert_loss) == ("y", 50)
    text = " ".join(repr(results).split())
    assert "'y', had 30.00" in text
    assert "would have had 20.00" in text
    assert f"{results.regret.mean() * 40:,.0f} less reward than the best action" in text


def test_a_column_left_out_is_a_warning_and_names_stay_text():
    frame = pl.DataFrame({"id": [7, 8], "label": ["a", "b"], "<i>$x^$": ["b", "a"]})
    with pytest.warns(UserWarning, match="'id'"):
        html = hr.replay(frame, algorithms="exp4")._repr_html_()
    assert "<i>" not in html
    assert "&lt;i&gt;$x^$</text>" in html


def test_hindsight_follows_a_plain_loop(monkeypatch):
    monkeypatch.setattr(hindsight, "BLOCK_CELLS", 20)
    random = np.random.default_rng(0)
    losses = random.random((50, 2))
    advice = random.dirichlet([1, 1], (50, 3)) * (random.random((50, 3, 1)) < 0.5)
    columns = {f"loss:{k}": losses[:, k] for k in range(2)}
    columns |= {f"e{i}:{k}": advice[:, i, k] for i in range(3) for k in range(2)}
    found = hindsight.score_experts(read_replay_table(pl.DataFrame(columns)))

    totals, savings, split_loss = np.zeros(3), np.zeros(3), 0
    for outcomes, rows in zip(losses, advice, strict=True):
        awake = {i: row @ outcomes for i, row in enumerate(rows) if row.any()}
        split = np.mean(list(awake.values()) or outcomes)
        split_loss += split
        for i, loss in awake.items():
            totals[i] += loss
            savings[i] += split - loss
    np.testing.assert_allclose(
        [*found.losses, *found.savings, found.split_loss], [*totals, *savings, split_loss]
    )
