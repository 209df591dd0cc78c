import json
from functools import partial

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.cli import main
from hedgerow.kernels.simulate import play
from hedgerow.reproduce import CLAIMS, Size
from hedgerow.reproduce.agreement import ACTIONS, capacity_guesses
from hedgerow.reproduce.lemma import follow_the_leader
from hedgerow.reproduce.report import write_report
from hedgerow.simulation.run import prepare


def chase_the_loser(losses, q, rate):
    return follow_the_leader(-losses, q, rate)


# For each claim, a broken learner and which of the checks it passes. A rate of 0 never learns.
BROKEN = {
    "exp3": ({"algorithm": hr.Exp3(rate=0)}, [False, False]),
    "theorem-3.1": ({"algorithm": hr.QFTRL(rate=0), "rival": hr.Exp4(rate=0)}, [False, False]),
    "theorem-4.1": ({"algorithm": hr.DoublingQFTRL(guess=12)}, [False, False, False]),  # it never restarts
    # Blind play has the right scaling built in, so only the sweep of the gap can catch it.
    "theorem-5.1": ({"algorithm": hr.QFTRL(rate=0)}, [True, True, False]),
    "conjecture": ({"algorithm": hr.QFTRL(rate=0)}, [True, True, False]),
    "lemma-a.1": ({"predict": chase_the_loser}, [False]),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_broken_learner_fails(name, tmp_path):
    broken, expected = BROKEN[name]
    finding = CLAIMS[name](Size(seeds=2), **broken)
    assert [check.passed for check in finding.checks] == expected
    assert not finding.holds
    if name == "theorem-4.1":
        assert "NOT supported" in write_report(tmp_path, {name: finding}, Size(2)).read_text("utf-8")


@pytest.mark.parametrize("name", [name for name in CLAIMS if name != "conjecture"])
def test_the_papers_learners_pass(name):
    finding = CLAIMS[name](Size(seeds=6))
    assert finding.holds, finding.checks


def test_the_restarts_shown_are_those_of_a_run_watched_round_by_round():
    environment, algorithm = (
        hr.environments.Experts(12, ACTIONS, agreement=0.5),
        hr.DoublingQFTRL(horizon=500),
    )
    run, levels = prepare(algorithm, environment, 500, 0, 0), []
    for number in range(500):
        levels.append(run.learner.epoch["level"][0])
        play(run, number, number + 1)
    starts = [0, *np.flatnonzero(np.diff(levels)) + 1, 499]
    assert len(starts) > 4
    shown = {round: guess.mean for round, guess in capacity_guesses(algorithm, environment, 500).items()}
    assert shown == {start + 1: 2.0 ** levels[start] for start in starts}


def test_the_command_writes_a_report_and_its_status_is_the_verdict(tmp_path, capsys, monkeypatch):
    command = ["reproduce", "--claim", "Lemma-A.1", "--out", str(tmp_path / "new")]
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["claims"]["lemma-a.1"]["holds"]
    assert "<svg" in (tmp_path / "new/report.html").read_text("utf-8")
    assert (tmp_path / "new/lemma-a.1.png").read_bytes().startswith(b"\x89PNG")

    monkeypatch.setitem(CLAIMS, "lemma-a.1", partial(CLAIMS["lemma-a.1"], predict=chase_the_loser))
    assert main(command) == 1
    assert "Not supported: lemma-a.1" in capsys.readouterr().out
    assert main(["reproduce", "--claim", "fermat"]) == 2
    assert "no claim 'fermat'" in capsys.readouterr().err
