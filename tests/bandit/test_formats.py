"""Files that each released format wrote. They are never rewritten: a new format adds a folder.

python tests/bandit/test_formats.py FOLDER    # writes the current format's files
"""

import json
import shutil
import sys
from pathlib import Path

import pytest

import hedgerow as hr
from hedgerow.algorithms import ALGORITHMS
from hedgerow.bandit.saving import FORMAT

FORMATS = Path(__file__).parent / "formats"
FILES = [file for file in sorted(FORMATS.glob("*/*")) if file.suffix != ".json"]


def clock():
    return 1000.0


def train(bandit):
    """The last decision stays pending."""
    for round in range(40):
        decision = bandit.choose(["a", "b", "ab"[round % 2]], id=round)
        if round < 39:
            bandit.update(round, 0.75 if decision.action == "a" else 0.25)
    return {"weights": bandit.weights.tolist(), "action": decision.action}


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_it_opens_whole(file, tmp_path):
    expected, copy = (
        json.loads((file.parent / "expected.json").read_text())[file.name],
        shutil.copy(file, tmp_path),
    )
    bandit = (
        hr.Bandit.open(copy, "old", clock=clock)
        if file.suffix == ".db"
        else hr.Bandit.load(copy, clock=clock)
    )
    assert bandit.weights == pytest.approx(expected["weights"])
    assert [bandit.counts[name] for name in ("rewarded", "pending")] == [39, 1]
    assert bandit.choose(["a", "b", "b"], id=39).action == expected["action"]
    assert bandit.update_many([0, 39], [1, 1]) == ["conflicting", "accepted"]
    assert not bandit.algorithm.knows_probabilities or bandit.verdict().rounds == 40


def test_the_current_format_has_its_files():
    assert (FORMATS / str(FORMAT) / "auto.npz").exists()


if __name__ == "__main__":
    folder, names, expected = Path(sys.argv[1]), (["a", "b"], ["x", "y", "z"]), {}
    for name, algorithm in ALGORITHMS.items():
        if not algorithm.full_information:
            bandit = hr.Bandit(*names, algorithm().for_rounds(100), seed=0, clock=clock)
            expected[f"{name}.npz"] = train(bandit)
            bandit.save(folder / f"{name}.npz")
    expected["store.db"] = train(
        hr.Bandit(*names, seed=0, clock=clock, store=folder / "store.db", name="old")
    )
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
