"""The floor under a log's probabilities, fixed-sample intervals and the lift."""

import numpy as np
import polars as pl
import pytest

import hedgerow as hr
from hedgerow.errors import InputError

CHANCES = np.array([0.85, 0.05, 0.05, 0.05])


def revenue(rows=40_000, seed=0):
    """The policy `good` sells three times as often as `bad`."""
    random = np.random.default_rng(seed)
    segment, action = random.integers(4, size=rows), random.choice(4, rows, p=CHANCES)
    sold = random.random(rows) < np.where(action == segment, 0.12, 0.04)
    reward = sold * np.minimum(500, random.lognormal(3.5, 0.7, rows))
    log = {"action": action, "probability": CHANCES[action], "reward": reward}
    return pl.DataFrame(log | {"good": segment, "bad": (segment + 1) % 4})


@pytest.mark.parametrize("seed", range(1, 4))
@pytest.mark.parametrize("policies", [None, ["bad", "good", "logged"]])
def test_a_clear_lead_in_rare_revenue_is_named_with_its_assumption(seed, policies):
    result = hr.evaluate(revenue(60_000, seed), policies, bounds=(0, 500))
    assert (result.verdict.expert, result.floor) == ("good", 0.05)
    assert "a chance of at least 0.05 of being played" in result.verdict.reason


def test_the_floor_is_the_whole_logs_wherever_its_least_probability_comes():
    rare = pl.DataFrame({"action": [1], "probability": [0.0219], "reward": [0.0], "good": [0], "bad": [2]})
    for parts in (rare, revenue(300_000)), (revenue(300_000), rare):
        assert hr.evaluate(pl.concat(parts), bounds=(0, 500)).floor == pytest.approx(0.021)


@pytest.mark.parametrize(
    "change",
    [
        {"bad": pl.when(pl.col("good") == 0).then(9).otherwise("bad")},
        {"probability": pl.when(pl.int_range(pl.len()) < 20).then(1.0).otherwise("probability")},
    ],
    ids=["advice that is never played", "rows without a draw"],
)
def test_a_log_that_contradicts_the_floor_gets_none(change):
    result = hr.evaluate(revenue().with_columns(**change), bounds=(0, 500))
    assert (result.floor, result.verdict.expert) == (0, None)
    assert "assumes" not in result.verdict.reason


def test_a_fixed_sample_interval_is_about_the_ordinary_one():
    log = revenue(20_000)
    action, probability, reward, good, bad = log.to_numpy().T
    leads = (1.0 * (action == good) - (action == bad)) * reward / probability
    result = hr.evaluate(log, bounds=(0, 500), incumbent="bad", fixed_sample=True)
    row = result.policies.row(0, named=True)
    ordinary = 2 * 1.96 * leads.std() / np.sqrt(len(leads))
    assert row["difference_upper"] - row["difference_lower"] == pytest.approx(ordinary, rel=0.15)
    assert row["difference"] == pytest.approx(leads.mean(), abs=ordinary / 4)
    assert result.verdict.expert == "good"
    assert "if this is your only look" in " ".join(repr(result).split())


def test_the_lift_is_the_logged_reward_less_the_incumbents():
    result = hr.evaluate(revenue(200_000), bounds=(0, 500), incumbent="good")
    lift, truth = result.lift(), -0.06 * np.exp(3.5 + 0.7**2 / 2)
    assert lift.lower < truth < lift.upper < 0
    assert lift.mean == pytest.approx(result.logged_value - result.policies["value"][0])
    assert result.to_dict()["lift"]["total"] == pytest.approx(200_000 * lift.mean)
    assert "has done worse than good alone" in " ".join(repr(result).split())
    assert result.lift("bad").mean > 0
    with pytest.raises(InputError, match="nobody"):
        result.lift("nobody")


def uniform_log(*stretches):
    """Each stretch is its length and the two actions' rates."""
    random = np.random.default_rng(0)
    rates = np.concatenate([np.tile(rates, (rows, 1)) for rows, rates in stretches])
    action = random.integers(2, size=len(rates))
    reward = 1.0 * (random.random(len(rates)) < rates[np.arange(len(rates)), action])
    return pl.DataFrame({"action": action, "reward": reward}).with_columns(probability=0.5, a=0, b=1)


@pytest.mark.parametrize("column", ["action", "reward"])
@pytest.mark.parametrize("descending", [False, True])
def test_a_sorted_log_is_noticed_and_still_judged_rightly(column, descending):
    log = uniform_log((20_000, (0.6, 0.5)))
    assert not hr.evaluate(log).warnings
    result = hr.evaluate(log.sort(column, descending=descending, maintain_order=True))
    assert (result.verdict.expert, result.floor) == ("a", 0)
    assert result.policies["value"].to_list() == pytest.approx([0.6, 0.5], abs=0.012)
    assert "seem to be sorted" in result.warnings[0]


def test_a_verdict_is_about_the_whole_log_and_mentions_a_later_fall():
    verdict = hr.evaluate(uniform_log((40_000, (0.8, 0.55)), (10_000, (0.3, 0.55)))).verdict
    assert verdict.expert == "a"
    assert "did worse than a rival in a later stretch" in verdict.reason
