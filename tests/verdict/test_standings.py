"""What the leaderboard and the verdict say on logs whose truth is known."""

import numpy as np
import pytest

from hedgerow.errors import InputError
from hedgerow.verdict import Leaderboard, feed, start
from hedgerow.verdict.circumstances import Circumstances


def arms(means, rows, *, distribution=None, advice=None, told=False, seed=0, **options):
    """Evidence from a logger with fixed `distribution`. Expert i names action i unless `advice` says otherwise."""
    random, means = np.random.default_rng(seed), np.broadcast_to(means, (rows, np.shape(means)[-1]))
    count = means.shape[1]
    distribution = np.full(count, 1 / count) if distribution is None else np.array(distribution)
    advice = np.tile(np.arange(count), (rows, 1)) if advice is None else advice
    played = random.choice(count, rows, p=distribution)
    rewards = random.random(rows) < means[np.arange(rows), played]
    evidence = start(advice.shape[1], count, **options)
    feed(evidence, advice, played, distribution[played], rewards, distribution=distribution if told else None)
    return evidence


@pytest.mark.parametrize(
    ("means", "tolerance", "kind", "contenders"),
    [
        ([0.5, 0.7, 0.3], 0, "winner", {"b"}),
        ([0.7, 0.7, 0.3], 0.1, "good enough", {"a", "b"}),
        ([0.7, 0.7, 0.3], 0, "race", {"a", "b"}),
        ([0.5, 0.5, 0.5], 0, "cannot tell", {"a", "b", "c"}),
    ],
)
def test_each_kind_of_verdict(means, tolerance, kind, contenders):
    verdict = Leaderboard(arms(means, 5000), "abc").verdict(tolerance)
    assert (verdict.kind, set(verdict.contenders)) == (kind, contenders)
    assert (verdict.expert in contenders) == (kind in ("winner", "good enough"))


def test_no_evidence_gives_the_whole_range_and_no_value():
    standings = Leaderboard(start(2, 2), "ab", units=(-5, 20))
    assert standings.table(0).select("value", "lower", "upper").rows() == [(None, -5, 20)] * 2
    assert "no round" in standings.verdict().reason


def test_losses_are_shown_as_losses_with_the_least_first():
    board = Leaderboard(arms([0.3, 0.8], 20_000), "ab", units=(200, 100)).table(0, estimators=True)
    best = board.row(0, named=True)
    assert best["expert"] == "b"
    assert 115 < best["lower"] < 120 < best["upper"] < 125
    assert -56 < best["difference_lower"] < -50 < best["difference_upper"] < -44
    assert best["snips"] == pytest.approx(120, abs=2)


def test_the_logger_itself_is_worth_the_plain_mean():
    random = np.random.default_rng(0)
    logger, rewards, evidence = random.dirichlet([3] * 3, 400), random.random(400), start(1, 3)
    played = np.array([random.choice(3, p=row) for row in logger])
    feed(evidence, logger[:, None], played, logger[np.arange(400), played], rewards)
    row = Leaderboard(evidence, "a").table(estimators=True).select("ips", "snips", "effective_rounds").row(0)
    assert row == pytest.approx((rewards.mean(), rewards.mean(), 400))


def test_a_kept_row_stands_for_the_dropped_ones():
    evidence = start(1, 1)
    feed(evidence, np.zeros((2, 1), int), [0, 0], [1, 1], [1, 0], weights=[10, 1])
    assert Leaderboard(evidence, "a").table(estimators=True)["ips"][0] == pytest.approx(10 / 11)


def test_rounds_of_agreement_add_no_noise():
    advice = np.zeros((20_000, 2), int)
    advice[::100, 1] = 1
    board = Leaderboard(arms([0.5, 0.5], 20_000, advice=advice), "ab").table(0).filter(expert="b")
    assert (board["difference_upper"] - board["difference_lower"])[0] < (board["upper"] - board["lower"])[
        0
    ] / 5


def test_knowing_the_logger_narrows_intervals_on_click_rates():
    boards = [Leaderboard(arms([0.02] * 3, 200_000, told=told), "abc").table() for told in (False, True)]
    blind, told = ((board["upper"] - board["lower"]).mean() for board in boards)
    assert told < blind / 2.5


def test_an_action_that_is_never_played_keeps_its_expert_in_the_race():
    standings = Leaderboard(arms([0.9, 0.2, 1.0], 20_000, distribution=[0.5, 0.5, 0], told=True), "abc")
    assert standings.table().filter(expert="c").select("value", "lower", "upper").row(0) == (None, 0, 1)
    assert standings.verdict().contenders == ("a", "c")
    assert "too little overlap: what c advises" in standings.verdict().reason


def test_one_freak_probability_does_not_ruin_the_intervals():
    evidence = arms([0.3, 0.7], 5000)
    feed(evidence, np.array([[0, 1]]), [1], [1e-300], [1.0])
    assert Leaderboard(evidence, "ab").verdict().expert == "b"


def test_an_expert_that_answers_only_easy_rounds_does_not_win():
    easy = np.arange(20_000) % 4 == 0
    means = np.where(easy[:, None], [0.95, 0.8], 0.2)
    standings = Leaderboard(
        arms(means, 20_000, advice=np.stack([0 * easy, 2 * easy - 1], 1)), ["all", "picky"]
    )
    picky = standings.table(0).filter(expert="picky").row(0, named=True)
    assert picky["lower"] < 0.8 < picky["upper"]
    assert picky["difference_lower"] < -0.15 < picky["difference_upper"] < 0
    assert standings.verdict().expert == "all"


def test_a_silent_expert_is_named_and_a_retired_one_is_ignored():
    evidence = arms([0.2, 0.8], 2000, advice=np.tile([0, 1, -1], (2000, 1)))
    assert "no advice from c" in Leaderboard(evidence, "abc").verdict().reason
    assert Leaderboard(evidence, "abc", running=np.array([True, True, False])).verdict().expert == "b"
    assert "no rival" in Leaderboard(evidence, "abc", running=np.array([True, False, False])).verdict().reason


def test_among_many_experts_a_leader_is_found_and_compared_in_pairs():
    random = np.random.default_rng(1)
    advice = (random.random((40_000, 100)) < 0.03).astype(int)
    advice[:, 71] = 0
    standings = Leaderboard(arms([0.9, 0.1], 40_000, advice=advice, incumbent=5), range(100))
    assert (standings.verdict().kind, standings.verdict().expert) == ("winner", 71)
    best = standings.table(5).row(0, named=True)
    assert 0.015 < best["difference_lower"] < 0.024 < best["difference_upper"] < 0.033


def test_a_difference_covers_all_the_rounds_even_if_a_leader_came_late():
    advice = np.ones((40_000, 40), int)
    advice[:, 7] = 0
    means = np.where(np.arange(40_000)[:, None] < 4000, [0.0, 1.0], [1.0, 0.0])
    standings = Leaderboard(arms(means, 40_000, advice=advice, incumbent=0), range(40))
    best = standings.table(0).row(0, named=True)
    assert best["difference_lower"] < 0.8 < best["difference_upper"]
    assert "7 is the best, with 95% confidence" in standings.verdict().reason


@pytest.mark.parametrize(
    ("confidence", "tolerance"), [(95, 0), (1, 0), ("high", 0), (0.9, -1), (0.9, np.nan)]
)
def test_bad_settings_are_refused(confidence, tolerance):
    with pytest.raises(InputError, match=r"confidence|tolerance"):
        Leaderboard(start(2, 2), "ab", confidence=confidence).verdict(tolerance)


def test_an_undecided_verdict_recommends_nobody():
    verdict = Leaderboard(arms([0.05, 0.03], 3000, distribution=[0.95, 0.05]), "ab").verdict()
    assert verdict.expert is None
    assert verdict.reason.startswith("Cannot tell yet.")
    assert "good enough" not in verdict.reason
    assert f"roughly {float(f'{verdict.more_rounds:.1g}'):,.0f} more decisions" in verdict.reason


@pytest.mark.parametrize(("pending", "hinted"), [(5, False), (5000, True)])
def test_a_verdict_held_up_by_silence_says_what_to_do(pending, hinted):
    assert (
        "report failures too"
        in Leaderboard(start(2, 2), "ab", circumstances=Circumstances(pending=pending)).verdict().reason
    ) == hinted
