import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import hedgerow as hr
from hedgerow.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X, CODES = load_iris(return_X_y=True)
Y = np.array(["setosa", "versicolor", "virginica"])[CODES]


def by_petal(row):
    return "setosa" if row[2] < 2 else None


@pytest.fixture
def panel():
    return hr.Panel(
        {
            "tree": DecisionTreeClassifier(random_state=0).fit(X, Y),
            "two kinds": GaussianNB().fit(X[50:], Y[50:]).predict_proba,
            "constant": DummyClassifier().fit(X, Y).predict,
            "rule": by_petal,
        }
    )


def test_the_best_model_is_found_from_bandit_feedback(panel):
    bandit, random = hr.Bandit(panel.actions, panel.experts, seed=0), np.random.default_rng(0)
    for rows in random.integers(len(X), size=(40, 25)):
        decisions = bandit.choose_many(panel.advise_many(X[rows]))
        bandit.update_many(decisions.ids, decisions.actions == Y[rows])
    weights = dict(zip(panel.experts, bandit.weights, strict=True))
    assert weights["tree"] > 5 * max(weights["two kinds"], weights["constant"])
    assert not any(panel.failures.values())


def test_advice_is_plain_named_and_the_same_singly_as_in_a_batch(panel):
    advice = panel.advise_many(X[::30])
    assert json.loads(json.dumps(advice)) == advice == [panel.advise(row) for row in X[::30]]
    assert advice[0] == panel.advise(X[:1]) == pickle.loads(pickle.dumps(panel)).advise(X[0].tolist())
    assert (advice[-1]["tree"], advice[-1]["rule"], advice[0]["rule"]) == ("virginica", None, "setosa")
    assert advice[-1]["two kinds"] == pytest.approx({"versicolor": 0, "virginica": 1}, abs=0.01)
    assert panel.advise_many(X[:0]) == []


def test_advice_suits_a_durable_bandit_and_a_remote_one(tmp_path):
    serving = pytest.importorskip("durable.helpers", exc_type=ImportError).serving
    panel = hr.Panel({"soft": GaussianNB().fit(X, CODES + 10).predict_proba, 7: lambda row: np.int64(11)})
    arguments = panel.actions[::-1], panel.experts[::-1], None, 0
    with serving(tmp_path / "served.db") as server, hr.Client(server.url, "iris", timeout=300) as client:
        durable = hr.Bandit(*arguments, store=tmp_path / "own.db", name="iris")
        played = [
            bandit.choose_many(panel.advise_many(X)).actions.tolist()
            for bandit in (hr.Bandit(*arguments), durable, client.create(*arguments))
        ]
    assert played[0] == played[1] == played[2]
    assert set(played[0]) == {10, 11, 12}


def test_a_batch_calls_predict_once():
    class Parity:
        calls = 0

        def predict(self, rows):
            self.calls += 1
            return [row[0] % 2 for row in rows]

    panel = hr.Panel({"parity": (model := Parity())}, actions=2)
    assert panel.advise_many([number] for number in range(3)) == [{"parity": 0}, {"parity": 1}, {"parity": 0}]
    assert model.calls == 1


@pytest.mark.parametrize(
    "expert",
    [
        lambda _: 1 / 0,
        lambda _: "c",
        lambda _: {"a": 0.7},
        lambda _: [1.5, -0.5],
        lambda _: [1, np.nan],
        lambda _: [1.0],
        lambda _: {1, 2},
    ],
)
def test_an_expert_that_fails_abstains_is_counted_and_is_logged_once(expert, caplog):
    panel = hr.Panel({"broken": expert, "sound": lambda _: [0.25, 0.75]}, ["a", "b"])
    assert panel.advise_many([0, 1]) == [{"broken": None, "sound": {"a": 0.25, "b": 0.75}}] * 2
    assert (panel.failures, list(panel.errors)) == ({"broken": 2, "sound": 0}, ["broken"])
    assert len(caplog.records) == 1


def test_a_model_that_fails_abstains_for_the_batch(panel):
    advice = panel.advise_many(X[:4, :3])
    assert [row["tree"] for row in advice] == [None] * 4
    assert (panel.failures["tree"], panel.failures["rule"]) == (4, 0)
    assert "expecting 4 features" in panel.errors["tree"]


def test_a_models_bad_row_abstains_alone():
    class Echo:
        classes_ = ("a", "b")

        def predict_proba(self, rows):
            return rows

    panel = hr.Panel({"echo": Echo()})
    assert panel.advise_many([[0.5, 0.5], [np.nan, 1]]) == [{"echo": {"a": 0.5, "b": 0.5}}, {"echo": None}]
    assert panel.failures == {"echo": 1}


def test_ctrl_c_is_not_an_abstention():
    def interrupted(context):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hr.Panel({"slow": interrupted}, 2).advise(None)


def test_named_features_come_as_dicts_series_or_frames():
    frame = pd.DataFrame({"plan": ["free", "paid"] * 5, "age": range(10)})
    encoder = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
    model = make_pipeline(encoder, DecisionTreeClassifier()).fit(frame, [10, 20] * 5)
    panel = hr.Panel({"model": model, "rule": lambda user: 10 if user["age"] else 20})
    user = {"age": 1, "unused": None, "plan": "paid"}
    for context in user, frame.iloc[1], frame[1:2], pl.DataFrame([user]).select("plan", "age"):
        assert panel.advise(context) == {"model": 20, "rule": 10}
    assert panel.advise_many(frame) == panel.advise_many(frame.to_dict("records"))


def test_texts_and_sparse_rows():
    texts, words = ["short question", "long proof"], CountVectorizer()
    pipeline = make_pipeline(words, MultinomialNB()).fit(texts, ["small", "large"])
    assert hr.Panel({"router": pipeline}).advise("a proof") == {"router": "large"}
    panel = hr.Panel({"router": pipeline[-1], "rule": lambda row: "small" if row.sum() < 2 else "large"})
    assert panel.advise(words.transform(["a proof"])) == {"router": "large", "rule": "small"}


async def later(context):
    return 0


@pytest.mark.parametrize(
    ("experts", "actions", "message"),
    [
        ([by_petal], 2, "must map"),
        ({"rule": by_petal}, None, "actions="),
        ({"rule": "setosa"}, 2, "'rule' must be"),
        ({"rule": later}, 2, "ordinary function"),
        ({"model": GaussianNB()}, 2, "not been fitted"),
        ({"model": GaussianNB().fit(X, Y)}, 3, "none is among the actions"),
    ],
)
def test_a_panel_that_could_never_work_is_refused(experts, actions, message):
    with pytest.raises(InputError, match=message):
        hr.Panel(experts, actions)
