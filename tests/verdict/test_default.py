"""What a default `Bandit` estimates, names and earns."""

import copy
from datetime import datetime

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.errors import InputError

PAIR = np.tile([0, 1], (200, 1))


def advise(random, skills, rows=200):
    """The right one of four actions, and advice that knows it with these probabilities."""
    right, shape = random.integers(4, size=rows), (rows, len(skills))
    return right, np.where(random.random(shape) < skills, right[:, None], random.integers(4, size=shape))


def follow(bandit, skills, batches, seed=0):
    """Play, and return each expert's mean reward and the traffic's."""
    random, sums = np.random.default_rng(seed), 0
    for _ in range(batches):
        right, advice = advise(random, skills)
        decisions = bandit.choose_many(advice)
        bandit.update_many(decisions.ids, decisions.actions == right)
        sums += (np.column_stack([advice, decisions.actions]) == right[:, None]).mean(axis=0)
    return sums[:-1] / batches, sums[-1] / batches


def pull(bandit, rates, batches, seed=0):
    """Expert i advises action i. Return each action's share of the traffic."""
    random, played = np.random.default_rng(seed), []
    for _ in range(batches):
        decisions = bandit.choose_many(np.tile(np.arange(len(rates)), (200, 1)))
        bandit.update_many(decisions.ids, random.random(200) < np.take(rates, decisions.actions))
        played.append(decisions.actions)
    return np.bincount(np.concatenate(played), minlength=len(rates)) / (200 * batches)


def values(bandit):
    return bandit.leaderboard().sort("expert")["value"].to_numpy()


@pytest.mark.parametrize("experts", [5, 50])
@pytest.mark.parametrize("explore", ["auto", 0])
def test_values_are_near_the_truth_also_for_experts_that_are_seldom_followed(experts, explore):
    bandit = hr.Bandit(4, experts, seed=0, explore=explore)
    truths, _ = follow(bandit, np.linspace(0.3, 0.9, experts), 100)
    assert np.abs(values(bandit) - truths).mean() < 0.012


@pytest.mark.parametrize("experts", [3, 20, 50])
def test_it_names_the_best_and_then_stops_exploring(experts):
    skills, bandit = np.append(np.linspace(0.3, 0.6, experts - 1), 0.7), hr.Bandit(4, experts, seed=0)
    follow(bandit, skills, 150)
    assert bandit.verdict().expert == experts - 1
    (bare := copy.deepcopy(bandit)).set_explore(0)
    advice = advise(np.random.default_rng(1), skills)[1]
    assert np.array_equal(bandit.choose_many(advice).probabilities, bare.choose_many(advice).probabilities)


@pytest.mark.parametrize("rate", [0.5, 0.01])
def test_equal_experts_end_the_race_at_a_tolerance_that_suits_the_rewards(rate):
    pull(bandit := hr.Bandit(2, 2, seed=0), [rate, rate], 1000)
    verdict = bandit.verdict()
    assert verdict.kind == "good enough"
    assert verdict.tolerance == pytest.approx(0.03 * np.sqrt(rate * (1 - rate)), rel=0.2)


def test_a_tie_at_no_tolerance_names_the_setting():
    pull(bandit := hr.Bandit(2, 2, seed=0, tolerance=0), [0.5, 0.5], 50)
    assert "tolerance of 0" in bandit.verdict().reason


@pytest.mark.parametrize(
    "algorithm", [hr.Exp4(horizon=9000), hr.QFTRL(horizon=9000), hr.Adaptive()], ids=repr
)
def test_no_other_algorithm_explores_by_default(algorithm):
    shares = [
        pull(hr.Bandit(2, 2, algorithm, 0, incumbent=0, **given), [0.4, 0.6], 40)
        for given in ({}, {"explore": 0})
    ]
    assert np.array_equal(*shares)


def test_a_verdict_keeps_its_date_until_the_leader_falls():
    now = [1.8e9]
    pull(bandit := hr.Bandit(2, 2, seed=0, clock=lambda: now[0]), [0.8, 0.55], 50)
    first = bandit.verdict()
    now[0] += 1e6
    pull(bandit, [0.8, 0.55], 100, seed=1)
    assert (bandit.verdict().expert, bandit.verdict().reached) == (0, first.reached)
    assert datetime.fromisoformat(bandit.verdict().date).timestamp() == 1.8e9
    assert f"since round {first.reached:,} on 2027-01-15" in first.reason
    pull(bandit, [0.3, 0.55], 3)
    assert bandit.verdict().expert is None
    assert "0 led earlier but has lately fallen behind" in bandit.verdict().reason
    pull(bandit, [0.3, 0.55], 40)
    assert bandit.verdict().expert == 1
    assert datetime.fromisoformat(bandit.verdict().date).timestamp() == now[0]


@pytest.mark.parametrize("change", ["add_expert", "add_action", "retire_action"])
def test_a_change_of_line_up_reopens_the_verdict(change):
    follow(bandit := hr.Bandit(5, 2, seed=0), [0.3, 0.8], 30)
    assert bandit.verdict().expert == 1
    getattr(bandit, change)({"add_expert": 2, "add_action": 5, "retire_action": 4}[change])
    assert bandit.verdict().expert is None
    follow(bandit, [0.3, 0.8, 0.5][: len(bandit.experts)], 60, seed=1)
    assert bandit.verdict().expert == 1


def test_the_lift_is_what_the_traffic_earned_over_the_incumbent():
    truths, earned = follow(bandit := hr.Bandit(4, 7, seed=0, incumbent=0), [0.5] * 6 + [0.6], 200)
    lift, verdict = bandit.lift(), bandit.verdict()
    assert 0.15 < lift.lower < earned - truths[0] < lift.upper < lift.lower + 0.08
    assert lift.mean == pytest.approx(earned - truths[0], abs=0.015)
    assert (lift.rounds, lift.total) == (40_000, pytest.approx(40_000 * lift.mean))
    assert bandit.lift(6).mean == pytest.approx(earned - truths[6], abs=0.015)
    assert verdict.expert == 6
    assert "it is safe to switch" in verdict.reason
    assert "Keeping the bandit" in verdict.reason


def test_a_lift_is_a_gain_in_the_units_of_losses_too():
    bandit = hr.Bandit(2, 2, hr.EvenSplit(), 0, bounds=(0, 500), incumbent=0)
    assert (bandit.lift().mean, bandit.lift().total) == (None, None)
    for _ in range(20):
        decisions = bandit.choose_many(PAIR)
        bandit.update_many(decisions.ids, losses=400 - 200 * decisions.actions)
    assert bandit.lift().lower < 100 < bandit.lift().upper
    assert bandit.lift().mean == pytest.approx(100, abs=6)
    with pytest.raises(InputError, match="incumbent"):
        hr.Bandit(2).lift()


@pytest.mark.parametrize("algorithm", [hr.Auto(), hr.EvenSplit()], ids=repr)
@pytest.mark.parametrize("delays", [(0, 0), (1, 12)])
def test_estimates_allow_for_successes_that_are_still_on_their_way(algorithm, delays):
    random, bandit, due = (
        np.random.default_rng(0),
        hr.Bandit(2, 2, algorithm, 0, explore=0.5, tolerance=0),
        {},
    )
    for step in range(100):
        decisions = bandit.choose_many(PAIR)
        won = random.random(200) < np.take([0.5, 0.52], decisions.actions)
        for id, wait in zip(
            decisions.ids[won], random.exponential(np.take(delays, decisions.actions[won])), strict=True
        ):
            due.setdefault(step + int(wait), []).append(id)
        arrived = due.pop(step, [])
        bandit.update_many(arrived, np.ones(len(arrived)))
    assert bandit.verdict().rounds < 100
    assert values(bandit) == pytest.approx([0.5, 0.52], abs=0.025)
    assert "shorten the window" in bandit.verdict().reason


def test_a_value_is_blank_while_silence_cannot_be_told_from_failure():
    bandit = hr.Bandit(2, 2, seed=0, bounds=(0, 100))
    sold = bandit.choose_many(PAIR).ids[5::20]
    bandit.update_many(sold, np.arange(10) + 50.0)
    assert bandit.leaderboard()["value"].to_list() == [None, None]


def test_exploring_stops_before_the_windows_close_and_the_verdict_then_follows(tmp_path):
    now, random = [0.0], np.random.default_rng(0)
    bandit = hr.Bandit(2, 2, seed=0, clock=lambda: now[0])
    for step in range(100):
        decisions = bandit.choose_many(PAIR)
        won = decisions.ids[random.random(200) < np.take([0.3, 0.2], decisions.actions)]
        bandit.update_many(won, np.ones(len(won)))
        if step == 10:
            bandit.save(tmp_path / "saved")
            twin = hr.Bandit.load(tmp_path / "saved", clock=lambda: now[0])
            advice = np.tile(PAIR, (10, 1))
            assert list(twin.choose_many(advice)) == list(copy.deepcopy(bandit).choose_many(advice))
    assert decisions.actions.mean() < 0.02
    assert bandit.verdict().expert is None
    now[0] += 86_400
    assert bandit.verdict().expert == 0


def test_an_expert_that_has_stopped_answering_is_no_longer_named():
    pull(bandit := hr.Bandit(2, 2, seed=0), [0.7, 0.5], 500)
    assert bandit.verdict().expert == 0
    bandit.update_many(bandit.choose_many(np.tile([-1, 1], (2000, 1))).ids, np.full(2000, 0.5))
    assert bandit.verdict().expert is None
    assert "0 looks better where it answers" in bandit.verdict().reason


def test_what_a_retired_action_earned_is_no_reason_to_keep_the_bandit():
    bandit, random = hr.Bandit(3, seed=0), np.random.default_rng(0)
    for step in range(200):
        if step == 100:
            bandit.retire_action(0)
        decisions = bandit.choose_many(200)
        bandit.update_many(decisions.ids, random.random(200) < np.take([0.7, 0.3, 0.5], decisions.actions))
    assert (bandit.verdict().expert, bandit.lift(2).mean > 0.05) == (2, True)
    assert "Keeping" not in bandit.verdict().reason


def test_repeats_of_forgotten_rewards_leave_the_verdict_alone():
    bandit = hr.Bandit(2, 2, seed=0, remember=100)
    bandit.update_many(first := bandit.choose_many(PAIR).ids, np.ones(200))
    pull(bandit, [0.3, 0.5], 100)
    before = bandit.verdict()
    assert set(bandit.update_many(first, np.ones(200))) == {"late"}
    assert (bandit.verdict(), before.expert) == (before, 1)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("experts", [5, 10])
def test_a_first_batch_names_a_small_minority_that_is_right(seed, experts):
    bandit, random = hr.Bandit(2, experts, seed=seed), np.random.default_rng(seed)
    decisions = bandit.choose_many(np.tile([0, 1] + [0] * (experts - 2), (3000, 1)))
    bandit.update_many(decisions.ids, random.random(3000) < np.take([0.4, 0.7], decisions.actions))
    assert bandit.verdict().expert == 1


def test_constant_rewards_are_given_as_the_cause():
    pull(bandit := hr.Bandit(2, 2, seed=0), [0, 0], 10)
    assert "Every reward so far has been the same" in bandit.verdict().reason
