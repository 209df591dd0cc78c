"""The leaderboard of a running `Bandit`."""

import copy

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.errors import InputError, UnsupportedError
from hedgerow.verdict import Leaderboard, feed, start

MEANS = np.array([0.7, 0.5, 0.2])


def new(**settings):
    return hr.Bandit(
        3, list("abc"), **{"algorithm": hr.Adaptive(), "seed": 1, "clock": lambda: 0.0} | settings
    )


def play(bandit, batches, size=50, means=MEANS, seed=0):
    """Expert i always names action i."""
    random, advice = np.random.default_rng(seed), np.tile(np.arange(len(bandit.experts)) % 3, (size, 1))
    for _ in range(batches):
        decisions = bandit.choose_many(advice)
        bandit.update_many(decisions.ids, random.random(size) < means[decisions.actions])
    return bandit


def test_it_names_the_winner_and_compares_with_the_incumbent():
    bandit = play(new(incumbent="b", explore=0.3), 100)
    best = bandit.leaderboard().row(0, named=True)
    assert (bandit.verdict().kind, bandit.verdict().expert, best["expert"]) == ("winner", "a", "a")
    assert best["lower"] < 0.7 < best["upper"]
    assert 0 < best["difference_lower"] < 0.2 < best["difference_upper"]


def test_it_counts_in_decision_order_with_the_probabilities_of_the_time():
    bandit, random = new(), np.random.default_rng(0)
    advice, log = random.integers(-1, 3, (20, 30, 3)), []
    for rows in advice:
        decisions, rewards = bandit.choose_many(rows), random.random(30)
        bandit.update_many(decisions.ids[::-1].copy(), rewards[::-1])
        log.append((decisions.actions, decisions.probabilities, rewards))
    feed(evidence := start(3, 3), advice.reshape(-1, 3), *map(np.concatenate, zip(*log, strict=True)))
    boards = bandit.leaderboard(), Leaderboard(evidence, "abc").table()
    np.testing.assert_allclose(*(board.sort("expert")["effective_rounds", "rounds"] for board in boards))


def test_looking_and_saving_change_nothing(tmp_path):
    quiet, watched = new(explore=0.2), new(explore=0.2)
    for step in range(30):
        for bandit in quiet, watched:
            if step % 7 == 3:
                bandit.choose([0, {1: 0.5, 2: 0.5}, None, *[0] * (step > 12)])  # never rewarded
            if step == 12:
                bandit.add_expert("d")
            play(bandit, 1, seed=step)
        watched.leaderboard()
        watched.save(tmp_path / "saved")
        watched = hr.Bandit.load(tmp_path / "saved", clock=lambda: 0.0)
    assert quiet.leaderboard().equals(watched.leaderboard())
    assert quiet.choose([0, 1, 2, 0]) == watched.choose([0, 1, 2, 0])


def test_one_lost_reward_does_not_freeze_it_and_is_taken_at_its_worst():
    bandit = play(new(algorithm=hr.EvenSplit()), 20)
    lost = bandit.choose([0, 1, 2])
    play(bandit, 60, seed=1)
    waiting = bandit.leaderboard()
    assert (bandit.verdict().rounds, bandit.verdict().pending, bandit.verdict().expert) == (4001, 1, "a")
    for reward in 0, 1:
        (told := copy.deepcopy(bandit)).update(lost.id, reward)
        assert (told.leaderboard()["lower"] >= waiting["lower"] - 1e-4).all()
        assert (told.leaderboard()["upper"] <= waiting["upper"] + 1e-4).all()


def test_a_tail_of_pending_decisions_does_not_widen_it():
    bandit = play(new(), 40)
    before = bandit.leaderboard()
    bandit.choose_many(np.tile([0, 1, 2], (500, 1)))
    assert bandit.leaderboard().equals(before)


@pytest.mark.filterwarnings("ignore:the bandit has 60 pending decisions")
def test_discards_are_shown_with_what_they_assume():
    bandit = play(new(missing="discard", max_pending=60), 2)
    bandit.choose_many(np.tile([0, 1, 2], (67, 1)))
    verdict = bandit.verdict()
    assert (verdict.discarded, verdict.pending, verdict.rounds) == (7, 60, 100)
    assert "7 discarded decisions, and assumes" in verdict.reason


def test_losses_are_shown_in_the_units_they_were_reported_in():
    bandit = hr.Bandit(["slow", "fast"], algorithm=hr.EvenSplit(), seed=0, bounds=(0, 500))
    for _ in range(600):
        decision = bandit.choose()
        bandit.update(decision.id, loss=120 if decision.action == "fast" else 400)
    assert bandit.leaderboard()["expert", "value"].rows() == [
        ("fast", pytest.approx(120, abs=5)),
        ("slow", pytest.approx(400, abs=5)),
    ]


def test_a_newcomer_is_judged_on_its_own_rounds_and_a_retired_expert_is_out():
    bandit = play(new(explore=0.5), 20)
    bandit.retire_expert("a")
    bandit.add_expert("d")
    play(bandit, 100)
    assert bandit.verdict().expert == "d"
    assert dict(bandit.leaderboard()["expert", "rounds"].rows()) == {
        "a": 1000,
        "b": 6000,
        "c": 6000,
        "d": 5000,
    }


def test_many_plain_arms_survive_masks_and_growth():
    bandit, random = hr.Bandit(40, algorithm=hr.EvenSplit(), seed=0), np.random.default_rng(0)
    decisions = bandit.choose_many(20_000)
    bandit.update_many(decisions.ids, random.random(20_000) < np.where(decisions.actions == 7, 0.9, 0.1))
    assert bandit.verdict().expert == 7
    bandit.choose()
    bandit.add_action(40)
    bandit.update(bandit.choose(eligible=[7, 40]).id, 1)
    assert dict(bandit.leaderboard()["expert", "rounds"].rows())[40] <= 1
    assert "40" in bandit.verdict().reason


def test_exploring_goes_to_the_contenders_with_true_probabilities_and_then_fades():
    bandit = play(new(explore=0.5, tolerance=0.05), 40, means=np.array([0.7, 0.7, 0.0]))
    decisions = bandit.choose_many(np.tile([0, 1, 2], (3000, 1)))
    shares = np.bincount(decisions.actions, minlength=3) / 3000
    assert min(shares[:2]) > 0.22
    assert shares[2] < 0.1
    assert [np.mean((decisions.actions == a) / decisions.probabilities) for a in (0, 1)] == pytest.approx(
        [1, 1], 0.1
    )
    decided = play(new(explore=0.5), 200, means=np.array([0.9, 0.1, 0.1]))
    assert decided.verdict().expert == "a"
    assert np.mean(decided.choose_many(np.tile([0, 1, 2], (100, 1))).actions == 0) > 0.9


def test_it_suggests_exploring_which_can_be_turned_on_and_off_later():
    bandit = play(new(algorithm=None, explore=0), 40)
    assert "set explore" in bandit.verdict().reason
    bandit.set_explore(0.5)
    bandit = play(copy.deepcopy(bandit), 400, seed=1)
    assert bandit.verdict().expert == "a"
    bandit.set_explore(0)
    assert np.mean(bandit.choose_many(np.tile([0, 1, 2], (1000, 1))).actions == 0) > 0.98


def test_refusals():
    with pytest.raises(UnsupportedError, match="does not know the probabilities"):
        new(algorithm=hr.Thompson()).leaderboard()
    with pytest.raises(UnsupportedError, match="explore"):
        new(algorithm=hr.Exp4(horizon=10), explore=0.1)
    for setting in {"incumbent": "z"}, {"tolerance": -1}, {"confidence": 95}, {"explore": 1}:
        with pytest.raises(InputError, match=r"must be|no expert 'z'"):
            new(**setting)
