import json

import numpy as np
import pytest

from hedgerow.cli import main
from hedgerow.theory import agreement as pairs
from hedgerow.theory import bounds

ROWS = ["cat,cat,dog", "dog,dog,dog", "owl,owl,cat", "cat,cat,owl"] * 10


@pytest.fixture
def run(tmp_path, capsys):
    def run(lines, *options, status=0):
        (tmp_path / "advice.csv").write_text("\n".join(lines), "utf-8")
        assert main(["capacity", str(tmp_path / "advice.csv"), *options]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in options else out

    return run


def test_it_needs_no_label(run):
    found = run(["a,b,c", *ROWS], "--json")
    assert (found["rounds"], found["experts"], found["actions"]) == (40, 3, 3)
    assert found["effective_experts"] == {"lower": 1.75, "upper": 1.75}
    assert found["near_copies"] == [{"expert": "b", "of": "a", "agreement": 1}]
    assert found["guarantees"]["adaptive"] == {
        "shared": bounds.adaptive(experts=3, rounds=40, capacity=0.75),
        "separate": bounds.adaptive(experts=3, rounds=40, capacity=2),
    }


@pytest.mark.parametrize(
    ("header", "cell", "options"),
    [
        ("label", "cat", []),
        ("Label", "", []),
        ("answer", "owl", ["--label", "answer"]),
        ("reward:cat", "", []),
        ("user_id", "u{}", []),
        ("prompt", "Question {}?", []),
        ("other", "cat", ["--ignore", "other"]),
        ("other", "cat", ["--experts", "a,b,c"]),
    ],
)
def test_other_columns_are_not_experts(run, header, cell, options):
    found = run(
        [f"{header},a,b,c", *(f"{cell.format(i)},{row}" for i, row in enumerate(ROWS))], "--json", *options
    )
    assert (found["experts"], found["actions"], found["capacity"]["upper"]) == (3, 3, 0.75)


def test_spellings_merge_and_gaps_abstain(run):
    found = run(["a,b,c", "Cat,cat ,NA", "dog,,DOG", "cat,dog,-", "dog,dog,cat"], "--json")
    assert (found["actions"], found["capacity"]["upper"]) == (2, 0.5)
    lines = ["a,b", "none,big", "big,none"]
    assert "'none' was read as an abstention" in run(lines)
    assert [run(lines, "--json", *flag)["actions"] for flag in ([], ["--exact-names"])] == [1, 2]


def test_probabilities_beside_named_actions(run):
    found = run(["soft:x,soft:y,hard", "0.5,0.5,x", "0.5,0.5,y"], "--json")
    assert found["capacity"] == pytest.approx({"lower": 0.5, "upper": 0.5})


def test_the_report_draws_the_experts_and_names_stay_text(run, tmp_path):
    out = run([r"$\x$,[red]<b>,c", *ROWS], "--report", str(tmp_path / "r.html"))
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "1.75 of 3" in out
    assert "[red]<b>" in out
    assert "<svg" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["a,b", "x,y", "x,y"], [], "name them with --experts"),
        (["label", "x"], [], "no columns of advice"),
        (["a,b,c", *ROWS], ["--alike", "95"], "--alike must be"),
    ],
)
def test_refusals(run, lines, options, message):
    assert message in run(lines, *options, status=2)


def test_agreement_counts_only_the_rounds_that_both_answered(monkeypatch):
    picks = np.random.default_rng(0).integers(-1, 3, (2000, 4))
    picks[:, 2], picks[20:, 3] = picks[:, 0], -1
    both = (picks[:, :2] >= 0).all(axis=1)
    for advice in picks, np.eye(4)[picks][..., :3]:
        found = pairs.agreement(advice)
        assert found.matrix[0, 1] == pytest.approx(np.mean(picks[both, 0] == picks[both, 1]))
        assert np.isnan(found.matrix[3]).all()
        assert found.near_copies(0.95) == [(2, 0, 1)] == [found.closest_pair()]
        assert found.order() == [0, 2, 1, 3]
    monkeypatch.setattr(pairs, "MAX_COMPARISONS", 16 * 500)
    assert pairs.agreement(picks).rounds == 500
