"""A small saved bandit of each algorithm, and a small store, as format 1 wrote them.

Each had 40 decisions with the ids 0 to 39. Action "a" paid 0.75 and "b" paid 0.25, and the last is pending.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import hedgerow as hr

FOLDER = Path(__file__).parent / "1" / "small"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_it_opens_whole(name, tmp_path):
    expected, copy, clock = EXPECTED[name], shutil.copy(FOLDER / name, tmp_path), lambda: 1000.0
    stored = name.endswith(".db")
    bandit = hr.Bandit.open(copy, "old", clock=clock) if stored else hr.Bandit.load(copy, clock=clock)
    assert bandit.weights.argmax() == np.argmax(expected["weights"])
    if bandit.algorithm.name != "auto":  # The other rules are published ones, which tuning cannot move.
        assert bandit.weights == pytest.approx(expected["weights"])
    assert [bandit.counts[name] for name in ("rewarded", "pending")] == [39, 1]
    assert bandit.choose(["a", "b", "b"], id=39).action == expected["action"]
    assert bandit.update_many([0, 39], [1, 1]) == ["conflicting", "accepted"]
    assert not bandit.algorithm.knows_probabilities or bandit.verdict().rounds == 40


@pytest.mark.parametrize("saved", [False, True])
def test_the_pages_in_an_old_snapshot_move_to_the_database(saved, tmp_path):
    """Its snapshot, at the end of its journal, holds 200 decisions that were paid their action and 200 pending."""
    copy, clock = shutil.copy(FOLDER / "pending.db", tmp_path), lambda: 1000.0
    untouched = hr.Bandit.open(shutil.copy(copy, tmp_path / "other.db"), "old", clock=clock)
    advice = np.tile([0, 1], (400, 1))
    if saved:
        hr.Bandit.open(copy, "old", clock=clock).save(tmp_path / "saved")
        bandit = hr.Bandit.load(tmp_path / "saved", clock=clock)
    else:
        hr.Bandit.open(copy, "old", clock=clock)._backend.close_windows()
        bandit = hr.Bandit.open(copy, "old", clock=clock)
    first = bandit.choose_many(advice, ids=range(400))
    assert list(first) == list(untouched.choose_many(advice, ids=range(400)))
    assert first.probabilities.min() > 0
    for handle in bandit, untouched:
        assert handle.update_many(range(400), first.actions) == ["duplicate"] * 200 + ["accepted"] * 200
    assert bandit.weights.tolist() == untouched.weights.tolist()
    assert bandit.leaderboard().equals(untouched.leaderboard())
