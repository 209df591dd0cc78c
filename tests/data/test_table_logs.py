import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hedgerow as hr
from hedgerow.data.files import delimited
from hedgerow.data.logs import columns as own
from hedgerow.errors import InputError

HEADER = "action,reward,probability,rule\n"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "log.csv"

    def run(text, *policies, **options):
        path.write_text(text, encoding="utf-8")
        return hr.evaluate(path, *policies, **options).to_dict()

    return run


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        *((f"a,1,{chance},a", "bad probability") for chance in ("-0.69", "0", "1.5", "50", "", "half")),
        *((f"a,{reward},0.5,a", "bad reward") for reward in ("inf", "-inf", "good")),
        ("a,,0.5,a", "no reward"),
        ("a,NaN,0.5,a", "no reward"),
        (",1,0.5,a", "no action"),
        ("c,1,0.5,a", "unknown action"),
        ("a,1,0.5,c", "bad advice"),
    ],
)
def test_a_bad_row_is_refused_or_counted(run, row, reason):
    text = f"{HEADER}a,1,0.5,a\n\n{row}\nb,0,0.5,a\n"
    with pytest.raises(InputError, match=r"log\.csv, line 4: "):
        run(text, actions=["a", "b"])
    result = run(text, actions=["a", "b"], skip_bad_rows=True)
    assert (result["rows"], result["skipped"]) == (2, {reason: 1})
    assert any("Bad rows skipped: 1" in warning for warning in result["warnings"])


def test_a_reward_out_of_bounds_is_never_skipped(run):
    text = f"{HEADER}a,1,0.5,a\na,7,0.5,a\n"
    with pytest.raises(InputError, match=r"line 3: .*--bounds"):
        run(text, skip_bad_rows=True)
    assert run(text, bounds=(0, 10))["policies"]["rule"]["snips"] == pytest.approx(4)


def test_a_typed_file_reads_like_a_clean_one(run):
    typed = 'March\n\n Action ;REWARD;Propensity;rule\ncat;"0,9";50%;Cat \ndog ;;0,5;DOG\ncat;1;0,5;-\n'
    clean = f"{HEADER}cat,0.9,0.5,cat\ndog,0,0.5,dog\ncat,1,0.5,\n"
    assert run(typed, missing_reward=0) == run(clean)


@pytest.mark.parametrize("other", ["A", "a."])
def test_two_spellings_of_a_played_action_are_one_unless_both_are_listed(run, other):
    text = f"{HEADER}a,1,0.5,a\n{other},0,0.5,a\n"
    merged = run(text)
    assert merged["policies"]["rule"]["snips"] == 0.5
    assert any(f"'a' and '{other}' were read as one" in warning for warning in merged["warnings"])
    assert run(text, actions=["a", other])["policies"]["rule"]["snips"] == 1
    assert run(text, actions=["a", "b"])["policies"]["rule"]["snips"] == 0.5


def test_policies_are_told_from_context(run):
    text = "action,reward,prob,age,city,v:1,v:2,mix:1,mix:2\n1,1,.5,31,Oslo,1,2,.8,.2\n2,0,.5,45,Rome,2,2,.8,.2\n"
    result = run(text)
    assert {name: row["ips"] for name, row in result["policies"].items()} == {"v:1": 1, "v:2": 0, "mix": 0.8}
    assert result["ignored"] == ["age", "city"]


def test_open_bandit(run):
    header = ",timestamp,item_id,position,click,propensity_score," + ",".join(
        f"user-item_affinity_{i}" for i in range(4)
    )
    result = run(f"{header}\n0,t,0,1,1,0.5,0.0,0.0,0.0,0.0\n1,t,3,2,0,0.125,0.0,0.0,0.0,0.0\n")
    assert (result["format"], set(result["policies"])) == ("open-bandit", {"logged", "uniform"})
    assert (result["policies"]["uniform"]["ips"], result["policies"]["uniform"]["snips"]) == (0.25, 0.2)


def test_obp_weights_each_row_by_its_slot():
    random = np.random.default_rng(0)
    action, position = random.integers(3, size=50), random.integers(2, size=50)
    feedback = {"n_actions": 3, "action": action, "position": position, "pscore": np.full(50, 1 / 3)}
    feedback |= {"reward": random.integers(2, size=50), "context": random.random((50, 2))}
    shares = random.dirichlet(np.ones(3), size=(50, 2)).transpose(0, 2, 1)
    expected = np.mean(shares[np.arange(50), action, position] * 3 * feedback["reward"])
    assert hr.evaluate(feedback, {"new": shares}, context=["context_1"]).policies["ips"][0] == pytest.approx(
        expected
    )
    with pytest.raises(InputError, match="'pscore' must be 50 numbers"):
        hr.evaluate(feedback | {"pscore": [0.5]})


def own_log(statuses, worst=0, best=10):
    advice = [own.advice_column("llm:8b"), own.advice_column("mix", "=a"), own.advice_column("mix", "NA")]
    rows = [
        f"{i},2026-01-01,'=a,0.5,{8 if status == own.REWARDED else ''},{status},{worst},{best},'=a,0.25,0.75"
        for i, status in enumerate(statuses)
    ]
    return "\n".join(
        [",".join([*own.FIXED, *advice]), *rows, f"x,2026-01-01,NA,0.5,0,defaulted,{worst},{best},,0.25,0.75"]
    )


def test_own_log_needs_no_options(run):
    result = run(own_log([own.REWARDED, own.DISCARDED, own.CANCELLED]))
    assert (result["rows"], result["bounds"]) == (2, (0, 10))
    assert result["skipped"] == {"cancelled": 1, "discarded": 1}
    assert {name: (row["snips"], row["rows"]) for name, row in result["policies"].items()} == {
        "llm:8b": (8, 1),
        "mix": (2, 2),
    }
    assert "1 discarded" in result["verdict"]["reason"]


def test_nothing_after_a_pending_decision_counts(run, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    result = run(own_log([own.REWARDED] * 3 + [own.PENDING] + [own.REWARDED] * 8))
    assert (result["rows"], sum(result["skipped"].values())) == (3, 10)
    assert any("awaits its reward" in warning for warning in result["warnings"])
    with pytest.raises(InputError, match=r"no usable rows.*pending"):
        run(own_log([own.PENDING]))
    with pytest.raises(InputError, match="line 2, column 'status'"):
        run(own_log(["lost"]))


LOG = pl.DataFrame(
    {"id": [1, 2, 3], "action": ["a", "b", "a"], "reward": [1, 1, 0], "probability": [0.5] * 3}
)


@pytest.mark.parametrize(
    "advice",
    [
        {"rule": ["a", "b", "b"]},
        {"id": ["1", "2", "3"], "rule": ["a", "b", "b"]},
        {"id": [3.0, 9.0, 2.0, 1.0], "rule": ["b", "a", "b", "a"]},
    ],
)
def test_a_second_table(advice):
    assert hr.evaluate(LOG, advice=pl.DataFrame(advice)).policies["policy", "snips"].rows() == [("rule", 1)]


@pytest.mark.parametrize(
    ("advice", "cause"),
    [
        ({"rule": ["a"] * 2}, "fewer rows"),
        ({"rule": ["a"] * 4}, "more rows"),
        ({"id": [1, 3], "rule": ["a"] * 2}, "row 2: the id '2' is not in"),
        ({"id": [1, 2, 2, 3], "rule": ["a"] * 4}, "'2' more than once"),
        ({"id": [1, 2, 3], "age": [31, 45, 27]}, "no column of advice"),
    ],
)
def test_a_second_table_that_does_not_match(advice, cause):
    with pytest.raises(InputError, match=cause):
        hr.evaluate(LOG, advice=pl.DataFrame(advice))


CELLS = st.sampled_from(["a", "b", "1", "0", "0.5", "", " ", "-", "NaN", "1e999", "1,5", '"', "é", "50%"])


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(CELLS, min_size=6, max_size=6), max_size=4), st.booleans())
def test_fuzzed_tables(run, rows, lenient):
    text = "action,reward,probability,rule,mix:a,mix:b\na,1,0.5,a,0.5,0.5\n" + "\n".join(map(",".join, rows))
    try:
        result = run(text, ["rule", "mix"], skip_bad_rows=lenient)
    except InputError:
        return
    assert result["rows"] + sum(result["skipped"].values()) <= len(rows) + 1
    assert all(0 <= row["lower"] <= row["upper"] <= 1 for row in result["policies"].values())


def test_a_function_s_rounding_is_judged_by_its_own_answer():
    log = {"action": ["a", "b"], "probability": [0.5, 0.5], "reward": [1, 0], "wide": [False, True]}
    answers = {False: {"a": 0.48, "b": 0.5}, True: dict.fromkeys("abcdefghij", 0.1)}
    with pytest.raises(InputError, match=r"row 1: policy 'p' .* sum to 1"):
        hr.evaluate(log, {"p": lambda row: answers[row["wide"]]})
