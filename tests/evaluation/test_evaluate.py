import json

import numpy as np
import polars as pl
import pytest

import hedgerow as hr
from hedgerow import cli
from hedgerow.data.logs import advice as log_advice
from hedgerow.errors import InputError


def simulated(rows=3000, seed=0):
    """A logger that favours action 0. The good action, which `segment` gives away, pays 0.8; others 0.2."""
    random = np.random.default_rng(seed)
    chances = np.array([0.5, 0.25, 0.25])
    good, action = random.integers(3, size=rows), random.choice(3, rows, p=chances)
    reward = (random.random(rows) < np.where(action == good, 0.8, 0.2)) * 1.0
    return pl.DataFrame({"action": action, "reward": reward, "probability": chances[action], "segment": good})


def by_name(result):
    return result.to_dict()["policies"]


def transcription(log, shares):
    """IPS, SNIPS, DR and the effective rows, a row at a time."""
    seen, corrections, counts, weights, rewards, robust = [], [0.0] * 3, [0] * 3, [], [], []
    for (action, reward, probability, _), share in zip(log.rows(), shares, strict=True):
        mean = np.mean(seen) if seen else 0.0
        predicted = np.clip(mean + np.array(corrections), 0, 1)
        if share.any():
            weights.append(share[action] / probability)
            rewards.append(reward)
            robust.append(share @ predicted + weights[-1] * (reward - predicted[action]))
        seen.append(reward)
        counts[action] += 1
        corrections[action] += (reward - mean - corrections[action]) / (counts[action] + 10)
    total = np.dot(weights, rewards)
    return (
        total / len(weights),
        total / sum(weights),
        np.mean(robust),
        sum(weights) ** 2 / np.dot(weights, weights),
    )


@pytest.mark.parametrize("cells", [1 << 20, 500])
def test_estimates_match_a_plain_transcription(monkeypatch, cells):
    monkeypatch.setattr(log_advice, "CELLS", cells)
    log, random = simulated(300), np.random.default_rng(1)
    soft = random.dirichlet(np.ones(3), 300) * (random.random((300, 1)) < 0.8)
    picks = random.integers(-1, 3, size=300)
    shares = {"soft": soft, "picks": np.eye(4)[picks, :3], "even": np.full((300, 3), 1 / 3)}
    for policies in ({"soft": soft, "picks": picks, "even": "uniform"}, {"picks": picks}):
        for name, row in by_name(hr.evaluate(log, policies)).items():
            found = row["ips"], row["snips"], row["dr"], row["effective_rows"]
            assert found == pytest.approx(transcription(log, shares[name]))


def test_every_form_of_one_policy_agrees(tmp_path):
    log = simulated(200)
    good = log["segment"].to_numpy()
    log.with_columns(
        hit=pl.col("action") == pl.col("segment"),
        **{f"group:{a}": pl.Series(good == a) * 1.0 for a in range(3)},
    ).write_csv(tmp_path / "log.csv")
    policies = {
        "column": "segment",
        "group": "group",
        "played": "played:hit",
        "actions": good,
        "list": list(map(str, good)),
        "matrix": np.eye(3)[good],
        "function": lambda context: context["segment"] + 0,
        "mapping": lambda context: {context["segment"]: 1},
        "vector": lambda context: np.eye(3)[context["segment"]],
    }
    board = hr.evaluate(tmp_path / "log.csv", policies).policies
    assert board.height == len(policies)
    assert board.select(pl.col("ips", "snips", "lower", "upper").round(9)).n_unique() == 1
    assert hr.evaluate(log, np.stack([good, good], axis=1)).policies["ips"][0] == pytest.approx(
        board["ips"][0]
    )


def test_a_function_never_sees_the_outcome():
    seen = set()
    hr.evaluate(simulated(5), {"spy": seen.update})
    assert seen == {"segment"}


def test_the_logging_policy_has_every_weight_1():
    log = simulated()
    for row in by_name(
        hr.evaluate(log, {"logged": "logged", "same": np.tile([0.5, 0.25, 0.25], (3000, 1))})
    ).values():
        assert (row["ips"], row["snips"], row["effective_rows"]) == pytest.approx(
            (*[log["reward"].mean()] * 2, 3000)
        )


def test_a_cb_cost_is_weighted_by_the_action_played(tmp_path):
    (tmp_path / "log.vw").write_text("1:1:0.5 | x\n")
    result = hr.evaluate(tmp_path / "log.vw", {"target": [[0.8, 0.2]]}, actions=2, bounds=(-1, 0))
    assert result.policies["ips"][0] == pytest.approx(-1.6)


def test_a_dropped_row_stands_for_many(tmp_path):
    row = {
        "_label_probability": 0.5,
        "_labelIndex": 0,
        "a": [1, 2],
        "p": [0.5, 0.5],
        "c": {"_multi": [{}, {}]},
    }
    rows = [row | {"_label_cost": -1, "pdrop": 0.9}, row | {"_label_cost": 0}]
    (tmp_path / "log.json").write_text("\n".join(map(json.dumps, rows)))
    result = hr.evaluate(tmp_path / "log.json")
    assert [result.logged_value, *result.policies["ips"], *result.policies["snips"]] == pytest.approx(
        [10 / 11] * 5
    )


def test_advice_is_confined_to_the_candidates(tmp_path):
    (tmp_path / "log.vw").write_text("0:-1:0.5 | id=a\n| id=b\n\n| id=b\n0:0:0.25 | id=c\n| id=d\n")
    policies = {"a": "always:a", "even": "uniform", "two": lambda context: {"a": 0.2, "c": 0.8}}
    found = by_name(hr.evaluate(tmp_path / "log.vw", policies, action="id"))
    assert {name: row["rows"] for name, row in found.items()} == {"a": 1, "even": 2, "two": 2}
    assert (found["even"]["snips"], found["two"]["snips"]) == pytest.approx((3 / 7, 1 / 3))
    assert hr.evaluate(tmp_path / "log.vw", "always:a", action="id").policies["rows"][0] == 1


def test_the_verdict_and_the_differences():
    result = hr.evaluate(simulated(), ["segment", "always:*"], incumbent="logged")
    assert (result.verdict.kind, result.verdict.expert) == ("winner", "segment")
    assert not result.alarms + result.warnings
    for name, row in by_name(result).items():
        truth = 0.8 if name == "segment" else 0.4
        assert row["lower"] < truth < row["upper"]
        assert row["difference_lower"] <= truth - 0.4 <= row["difference_upper"]


def test_losses_keep_their_units():
    log = simulated().with_columns(ms=1000 - 900 * pl.col("reward")).drop("reward")
    result = hr.evaluate(log, ["segment", "uniform"], loss="ms", bounds=(100, 1000))
    best = result.policies.row(0, named=True)
    assert result.verdict.expert == best["policy"] == "segment"
    assert best["lower"] < 280 < best["upper"]
    assert (best["snips"], best["dr"]) == pytest.approx((280, 280), abs=30)


def test_context_makes_the_robust_estimate_steadier_and_leaves_it_unbiased():
    errors = []
    for seed in range(25):
        log = (
            simulated(1500, seed)
            .with_row_index("unique")
            .with_columns(pl.col("unique").cast(pl.String) + "x")
        )
        log = log.with_columns(reward=0.2 + 0.6 * (pl.col("action") == pl.col("segment")))
        row = by_name(hr.evaluate(log, ["segment"], context=["segment", "unique"]))["segment"]
        errors.append([row["ips"] - 0.8, row["dr"] - 0.8])
    plain, robust = np.sqrt(np.mean(np.square(errors), axis=0))
    assert robust < plain / 3
    assert abs(np.mean(errors, axis=0)[1]) < 0.002


def test_probabilities_that_contradict_the_counts_raise_an_alarm():
    log = pl.DataFrame({"action": [0, 1] * 500, "reward": [1, 0] * 500, "probability": 1 / 3})
    result = hr.evaluate(log, ["always:*"], actions=3)
    assert "1.50 times as often" in result.alarms[0]
    assert (result.verdict.kind, result.verdict.expert) == ("cannot tell", None)
    assert hr.evaluate(log.with_columns(probability=1e-20)).alarms
    assert hr.evaluate(log.with_columns(probability=0.5), ["always:*"]).verdict.expert == "always:0"


def test_advice_copied_from_the_action_raises_an_alarm():
    result = hr.evaluate(simulated().with_columns(copy="action"))
    assert "agrees with 'copy'" in result.alarms[0]


def test_one_freak_weight_is_too_little_overlap():
    log = simulated()
    log[7, "probability"] = 1e-6
    result = hr.evaluate(log, ["uniform", "logged"])
    assert result.verdict.expert is None
    assert "Too little overlap for 'uniform'" in result.warnings[0]
    assert "row 8" in result.warnings[0]


def test_advice_that_the_logger_never_tries():
    log = simulated()
    result = hr.evaluate(log, {"new": np.where(log["segment"] == 2, 9, log["segment"]), "old": "segment"})
    assert "does not cover 'new'" in result.warnings[0]
    assert "never played" in result.warnings[1]
    assert by_name(result)["new"]["upper"] > (0.8 + 0.8 + 1) / 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"policies": ["segmnet"]}, "did you mean 'segment'"),
        ({"policies": {"p": [0] * 9}}, "9 rows"),
        ({"policies": {"p": [0] * 11}}, "11 rows"),
        ({"policies": {"p": np.full((10, 3), 0.5)}}, "row 1: policy 'p' must .* sum to 1"),
        ({"policies": {"p": np.tile([2, -1, 0], (10, 1))}}, "row 1: policy 'p'"),
        ({"policies": {"p": np.full((10, 3), np.nan)}}, "row 1: policy 'p'"),
        ({"policies": {"p": np.full((10, 2), 0.5)}}, "2 probabilities"),
        ({"policies": {"p": np.full(10, 0.3)}}, "fractions"),
        ({"policies": {"p": lambda context: {0: "much"}}}, "row 1: policy 'p'"),
        ({"policies": []}, "0 policies"),
        ({"policies": 3}, "list of names"),
        ({"incumbent": "nobody"}, "incumbent"),
        ({"confidence": 95}, "confidence"),
        ({"tolerance": -1}, "tolerance"),
        ({"bounds": (1, 0)}, "bounds"),
        ({"bounds": 5}, "bounds"),
        ({"actions": 2.5}, "a count or a list"),
        ({"reward": "probability"}, "three different"),
        ({"context": ["reward"]}, "no column 'reward'"),
        ({"format": "csv"}, "format"),
    ],
)
def test_bad_arguments(options, cause):
    with pytest.raises(InputError, match=cause):
        hr.evaluate(simulated(10), **options)


def test_the_command(tmp_path, capsys):
    name, path, page = "<b>$x$ [red]", str(tmp_path / "log.csv"), tmp_path / "report.html"
    simulated().rename({"action": "arm", "reward": "paid", "probability": "p", "segment": name}).write_csv(
        path
    )
    command = ["evaluate", path, "--action", "arm", "--reward", "paid", "--probability", "p"]
    assert cli.main([*command, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["rows"] == 3000
    assert {"ips", "snips", "dr", "lower", "upper", "effective_rows"} <= set(printed["policies"][name])

    assert cli.main([*command, "--incumbent", "logged", "--report", str(page)]) == 0
    assert f"{name} is the best" in capsys.readouterr().out
    html = page.read_text(encoding="utf-8")
    assert "<svg" in html
    assert "<b>" not in html

    assert cli.main(["evaluate", path]) == 2
    assert "--action" in capsys.readouterr().err


def test_a_dict_of_columns_is_a_table():
    log = simulated(200)
    assert by_name(hr.evaluate(log.to_dict(as_series=False))) == by_name(hr.evaluate(log))
