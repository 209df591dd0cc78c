"""Traffic and logs that would give a false winner if they were taken at face value."""

import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hedgerow as hr
from hedgerow.verdict import Leaderboard, bounds, feed, missing, start

TRAFFIC = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "verdict_traffic.py"))
PAIR = np.tile([0, 1], (200, 1))

pytestmark = pytest.mark.filterwarnings("ignore:the bandit has 300 pending decisions")


def errors(world):
    return sum(TRAFFIC["run"](TRAFFIC["WORLDS"][world], seed, 40) for seed in range(4))[:4]


@pytest.mark.parametrize("world", [name for name in TRAFFIC["WORLDS"] if "click" not in name])
def test_no_interval_misses_and_no_verdict_is_wrong(world):
    assert not errors(world).any()


@pytest.mark.parametrize("world", ["after eviction", "after being forgotten", "uneven losses"])
def test_ignoring_the_missing_rewards_is_caught(world, monkeypatch):
    nothing = lambda evidence, effective: missing.Bias(0 * effective, 0 * effective)  # noqa: E731
    monkeypatch.setattr(bounds, "bias_of", nothing)
    assert errors(world).any()


def play(bandit, now, fate):
    """The second action is the better, and `fate` is given half of its successes."""
    random = np.random.default_rng(0)
    for _ in range(40):
        decisions = bandit.choose_many(PAIR)
        won = random.random(200) < np.take([0.5, 0.7], decisions.actions)
        held = (decisions.actions == 1) & (random.random(200) < 0.5)
        bandit.update_many(decisions.ids[won & ~held], np.ones((won & ~held).sum()))
        bandit.update_many(
            decisions.ids[~won & ~held & fate.failures], np.zeros((~won & ~held & fate.failures).sum())
        )
        now[0] += 2
        fate(bandit, decisions.ids[held & won])
    return bandit.verdict()


def late(bandit, ids):
    assert set(bandit.update_many(ids, np.ones(len(ids)))) <= {"late"}


def never(bandit, ids):
    pass


late.failures, never.failures = False, True


@pytest.mark.parametrize(
    ("fate", "settings", "cause"),
    [
        (late, {}, "after their window had closed"),
        (late, {"remember": 1}, "closed and forgotten"),
        (never, {}, "never got a reward"),
        (never, {"missing": "discard"}, "were discarded or cancelled"),
    ],
)
def test_the_verdict_names_the_cause(fate, settings, cause):
    now = [0.0]
    verdict = play(hr.Bandit(2, 2, seed=0, window=1, clock=lambda: now[0], **settings), now, fate)
    assert verdict.expert is None
    assert cause in verdict.reason


def test_a_store_remembers_late_rewards_and_its_export_shows_the_silence(tmp_path):
    pytest.importorskip("sqlalchemy")
    from hedgerow.store.database import Database
    from hedgerow.store.export import export

    now, place = [0.0], {"store": tmp_path / "store.db", "window": 1}
    verdict = play(hr.Bandit(2, 2, seed=0, name="late", clock=lambda: now[0], **place), now, late)
    assert hr.Bandit.open(place["store"], "late", clock=lambda: now[0]).verdict() == verdict
    for missing_rule, cause in ("worst", "never got"), ("discard", "depends on the action"):
        bandit = hr.Bandit(
            2, 2, "even-split", 0, name=missing_rule, missing=missing_rule, clock=lambda: now[0], **place
        )
        play(bandit, now, never)
        export(Database(place["store"]), missing_rule, tmp_path / "log.parquet")
        result = hr.evaluate(tmp_path / "log.parquet")
        assert result.verdict.expert is None
        assert cause in " ".join([result.verdict.reason, *result.alarms])


def test_rewards_that_are_lost_evenly_do_not_stand_in_the_way():
    random, now = np.random.default_rng(0), [0.0]
    bandit = hr.Bandit(2, 2, seed=0, window=1, missing="discard", clock=lambda: now[0])
    for _ in range(60):
        decisions, kept = bandit.choose_many(PAIR), random.random(200) < 0.6
        bandit.update_many(decisions.ids[kept], (random.random(200) < 0.5 + 0.1 * decisions.actions)[kept])
        now[0] += 2
    assert bandit.verdict().expert == 1


def test_limits_that_cross_are_reported():
    evidence = start(2, 2)
    feed(evidence, np.tile([0, 1], (4000, 1)), [0, 0, 0, 1] * 1000, [0.5] * 4000, [0.5, 0.5, 0.5, 1] * 1000)
    board = Leaderboard(evidence, "ab")
    assert board.verdict().expert is None
    assert "The limits for a cross" in board.verdict().reason
    assert board.table().filter(expert="a")["lower", "upper"].row(0) == (0, 1)


def evaluated(**policies):
    """`large` is the better action. Each policy is a function of a row's place from 0 to 1, and hard rows are last."""
    random = np.random.default_rng(0)
    place, large = random.random(20_000), random.random(20_000) < 0.5
    won = random.random(20_000) < 0.6 + 0.2 * large - 0.4 * (place > 0.5)
    log = pl.DataFrame({"action": np.where(large, "large", "small"), "reward": 1.0 * won, "place": place})
    return hr.evaluate(log.with_columns(probability=0.5, **policies), list(policies))


def answering(action, low, high):
    return pl.when(pl.col("place").is_between(low, high)).then(pl.lit(action))


@pytest.mark.parametrize("rows", [(0, 0.5), (0.5, 1), (0, 0.95)])
def test_a_tie_goes_to_the_policy_that_answers_more(rows):
    result = evaluated(flaky=answering("large", *rows), steady=pl.lit("large"), poor=pl.lit("small"))
    assert result.policies["policy"].to_list() == ["steady", "flaky", "poor"]
    assert result.policies["coverage"].to_list() == pytest.approx([1, rows[1] - rows[0], 1], abs=0.01)
    assert result.verdict.expert == "steady"


def test_a_policy_that_answers_a_tenth_is_not_named():
    verdict = evaluated(rare=answering("large", 0, 0.1), usual=pl.lit("small")).verdict
    assert verdict.expert is None
    assert "rare looks better where it answers, but it answers only 10%" in verdict.reason


def test_policies_that_never_answer_together_are_incomparable():
    verdict = evaluated(easy=answering("small", 0, 0.5), hard=answering("large", 0.5, 1)).verdict
    assert verdict.expert is None
    assert "is incomparable with" in verdict.reason
