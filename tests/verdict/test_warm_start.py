"""Learning from a log, then going live."""

import numpy as np
import polars as pl
import pytest
from driving import state

import hedgerow as hr
from hedgerow.errors import InputError, UnsupportedError

ACTIONS, EXPERTS = ["red", "green", "blue"], ["guess", "knows", "stuck"]


def traffic(rows, seed):
    """The right action, and advice in which only the second expert knows it."""
    random = np.random.default_rng(seed)
    right = random.integers(3, size=rows)
    return right, np.stack([random.integers(3, size=rows), right, 0 * right], axis=1)


def logged(rows=3000):
    """A logger that mostly follows the third expert."""
    right, advice = traffic(rows, 0)
    distribution = np.array([0.8, 0.1, 0.1])
    played, names = np.random.default_rng(1).choice(3, rows, p=distribution), np.array(ACTIONS)
    log = {"action": names[played], "probability": distribution[played], "reward": (played == right) * 1.0}
    return pl.DataFrame(log | dict(zip(EXPERTS, names[advice].T, strict=True))), advice


def first_rewards(bandit, rows=300):
    right, advice = traffic(rows, 2)
    return np.mean(bandit.choose_many(advice).actions == np.array(ACTIONS)[right])


@pytest.fixture(params=[None, "adaptive"])
def bandit(request):
    return hr.Bandit(ACTIONS, EXPERTS, request.param, seed=0)


def test_it_starts_out_following_the_best_expert(bandit):
    assert bandit.warm_start(logged()[0]) == {"learned": 3000}
    assert first_rewards(bandit) > 0.95
    assert bandit.verdict().rounds == 0


def test_tiny_probabilities_neither_mislead_it_nor_slow_it_down(bandit):
    log = logged()[0]
    freak = log.filter(pl.col("action") == pl.col("knows"), pl.col("action") != "red").head(5)
    freak = freak.with_columns(probability=1e-30, reward=0.0)
    bandit.warm_start(pl.concat([freak, log, freak]))
    assert first_rewards(bandit) > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_a_log_may_play_what_nobody_advised(bandit, seed):
    random = np.random.default_rng(seed)
    right, played = random.integers(3, size=(2, 2000))
    advice = np.stack([(right + 1) % 3, right, right], axis=1)
    played[:5] = (right[:5] + 2) % 3
    log = {
        "action": np.array(ACTIONS)[played],
        "probability": np.full(2000, 1 / 3),
        "reward": 1.0 * (played == right),
    }
    bandit.warm_start(log, advice=advice)
    assert bandit.weights[0] < 0.01
    assert np.mean(bandit.choose_many(advice[:300]).actions == np.array(ACTIONS)[right[:300]]) > 0.95


def test_every_form_of_a_log_teaches_the_same(tmp_path):
    log, advice = logged(500)
    log.write_csv(tmp_path / "log.csv")
    bare = log.drop(EXPERTS)
    forms = [
        {"log": log},
        {"log": tmp_path / "log.csv"},
        {"log": bare, "advice": log.select(EXPERTS)},
        {"log": {name: bare[name].to_numpy() for name in bare.columns}, "advice": advice},
        {
            "log": log,
            "policies": {"stuck": "always:red", "knows": lambda row: row["knows"], "guess": "guess"},
        },
        {"log": log.with_columns(cost=1 - pl.col("reward")).drop("reward"), "loss": "cost"},
        {"log": bare, "policies": np.eye(3)[advice]},
    ]
    weights = []
    for form in forms:
        (bandit := hr.Bandit(ACTIONS, EXPERTS, "adaptive")).warm_start(**form)
        weights.append(np.log(bandit.weights))
    np.testing.assert_allclose(weights, [weights[0]] * len(forms), atol=1e-9)


def test_without_experts_it_corrects_for_the_logger_in_a_vowpal_wabbit_file(tmp_path):
    random = np.random.default_rng(0)
    played = random.choice(2, 2000, p=[0.9, 0.1])
    costs = -1 * (random.random(2000) < np.array([0.3, 0.7])[played])
    lines = [f"{a + 1}:{cost}:{[0.9, 0.1][a]} | x\n" for a, cost in zip(played, costs, strict=True)]
    (tmp_path / "log.vw").write_text("".join(lines))
    (bandit := hr.Bandit(2, algorithm="adaptive")).warm_start(tmp_path / "log.vw")
    assert bandit.weights[1] > 0.95


def test_a_bad_row_changes_nothing_unless_it_is_skipped(bandit):
    log, before = logged(200_000)[0], state(bandit)
    log[199_999, "knows"] = "purple"
    with pytest.raises(InputError, match="row 200000"):
        bandit.warm_start(log)
    assert bandit.weights.tolist() == [1 / 3] * 3
    assert state(bandit) == before
    assert sorted(bandit.warm_start(log, skip_bad_rows=True).values()) == [1, 199_999]


def test_refusals():
    log, advice = logged(50)
    with pytest.raises(UnsupportedError, match="only from its own choices"):
        hr.Bandit(ACTIONS, EXPERTS, "thompson").warm_start(log)
    for arguments, message in [
        ((log.drop("knows"),), "knows"),
        ((log, {"guess": "logged"}), "all of 'guess'"),
        ((log, advice[:, :2]), "3 columns"),
        ((log, advice + 1), "from 0 to 2"),
        (({"action": [0], "reward": [1, 0]},), "differ in length"),
    ]:
        with pytest.raises(InputError, match=message):
            hr.Bandit(ACTIONS, EXPERTS, "adaptive").warm_start(*arguments)
