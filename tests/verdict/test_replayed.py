"""The leaderboard of a replay."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import hedgerow as hr
from hedgerow.errors import InputError, UnsupportedError
from hedgerow.report.blocks import Section

RANDOM = np.random.default_rng(0)
TABLE = pl.DataFrame(
    {
        "loss:near": RANDOM.uniform(10, 30, 30_000),
        "loss:far": RANDOM.uniform(20, 60, 30_000),
        "local": ["near"] * 30_000,
        "remote": ["far"] * 30_000,
        "coin": RANDOM.choice(["near", "far"], 30_000),
    }
)


@pytest.mark.parametrize("delay", [0, 500])
def test_it_brackets_the_values_in_hindsight_in_the_tables_units(delay):
    replay = hr.replay(TABLE, algorithms=["thompson", "even-split"], seeds=1, bounds=(0, 100), delay=delay)
    board = replay.leaderboard(incumbent="coin")
    assert board["expert"].to_list() == ["local", "coin", "remote"]
    for row, truth in zip(board.to_dicts(), [20, 30, 40], strict=True):
        assert truth - 2 < row["lower"] < truth < row["upper"] < truth + 2
        assert row["difference_lower"] <= truth - 30 <= row["difference_upper"]
    assert replay.to_dict()["verdict"]["expert"] == "local"
    section = next(
        block for block in replay.blocks() if isinstance(block, Section) and block.title == "Leaderboard"
    )
    assert section.blocks[0] == replay.verdict().reason
    with pytest.raises(InputError, match="nobody"):
        replay.leaderboard(incumbent="nobody")


def test_thompson_alone_has_none():
    replay = hr.replay(TABLE, algorithms="thompson", seeds=1, bounds=(0, 100))
    assert replay.to_dict()["leaderboard"] is None
    with pytest.raises(UnsupportedError, match="probabilities"):
        replay.verdict()


def test_the_report_does_not_rank_a_poor_and_seldom_played_expert_first():
    table = hr.demo_table()
    replay = hr.replay(table, algorithms="auto", seeds=1)
    section = next(block for block in replay.blocks() if getattr(block, "title", "") == "Leaderboard")
    first = section.blocks[2].rows[0][0]
    assert (table[first] == table["label"]).mean() > 0.9


def test_the_demo_agrees_with_hindsight():
    table = hr.demo_table()
    board = hr.replay(table, algorithms="auto", seeds=1).leaderboard()
    truths = np.array([(table[name] == table["label"]).mean() for name in board["expert"]])
    assert np.abs(board["value"].to_numpy() - truths).mean() < 0.02
    assert truths[0] > truths.max() - 0.01


@pytest.mark.parametrize("explore", ["auto", 0, 0.2])
def test_a_replay_runs_as_a_live_bandit_would(explore):
    rows, settings = (
        TABLE.head(4000),
        {"explore": explore, "incumbent": "coin", "bounds": (0, 100), "tolerance": 2},
    )
    replay = hr.replay(rows, algorithms="auto", seeds=[3], **settings)
    bandit, total = hr.Bandit(replay.table.actions, replay.experts, seed=3, **settings), 0
    for row in rows.iter_rows(named=True):
        decision = bandit.choose({name: row[name] for name in replay.experts})
        bandit.update(decision.id, loss=row[f"loss:{decision.action}"])
        total += row[f"loss:{decision.action}"]
    assert replay.losses[0, 0] == pytest.approx(total / 100)
    assert replay.lift().mean == pytest.approx(bandit.lift().mean)
    assert replay.verdict().expert == bandit.verdict().expert
    assert replay.to_dict()["lift"]["lower"] == pytest.approx(bandit.lift().lower)


def test_the_command_line_takes_the_settings_of_a_verdict(tmp_path):
    TABLE.head(3000).write_csv(path := tmp_path / "table.csv")
    command = [
        sys.executable,
        "-m",
        "hedgerow",
        "replay",
        path,
        "--bounds",
        "0",
        "100",
        "--algorithm",
        "auto",
    ]
    settings = ["--incumbent", "coin", "--explore", "0.2", "--tolerance", "3", "--seeds", "1", "--json"]
    printed = json.loads(subprocess.run([*command, *settings], capture_output=True, check=True).stdout)
    expected = hr.replay(path, None, "auto", 1, bounds=(0, 100), incumbent="coin", explore=0.2, tolerance=3)
    assert (printed["lift"]["mean"], printed["verdict"]["tolerance"]) == pytest.approx(
        (expected.lift().mean, 3)
    )
    refused = subprocess.run([*command, "--explore", "lots"], capture_output=True, text=True)
    assert "explore must be 'auto' or a number" in refused.stderr
