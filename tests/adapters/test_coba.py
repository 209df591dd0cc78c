import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

from hedgerow.errors import UnsupportedError

coba = pytest.importorskip("coba")

from hedgerow.adapters.coba import Learner  # noqa: E402

X, Y = load_iris(return_X_y=True)


def last(context, actions):
    return actions[-1]


def broken(context, actions):
    return "not an action"


def rewards(environments, learner):
    return [row["reward"] for row in coba.SequentialCB().evaluate(environments[0], learner)]


def test_it_learns_in_an_experiment():
    environments = (
        coba.Environments.from_supervised(X.tolist(), Y.tolist(), label_type="c")
        .materialize()
        .shuffle(seed=1)
    )
    ours = Learner(
        {"bayes": GaussianNB().fit(X, Y), "dummy": DummyClassifier().fit(X, Y), "last": last}, seed=0
    )
    result = coba.Experiment(environments, [ours, coba.RandomLearner()]).run(quiet=True)
    means = result.interactions.to_pandas().groupby("learner_id")["reward"].agg(["mean", "size"])
    assert means["size"].tolist() == [150, 150]
    assert means["mean"][0] > 0.8 > 0.5 > means["mean"][1]
    assert result.learners["family"][0] == "hedgerow"


@pytest.mark.parametrize("batch", [None, 2, 3])
def test_actions_may_be_features_and_rounds_may_come_in_batches(batch):
    class Largest:
        def read(self):
            for sizes in np.random.default_rng(0).random((300, 3)).tolist():
                yield {"context": None, "actions": [{"size": size} for size in sizes], "rewards": sizes}

    def largest(context, actions):
        return max(actions, key=lambda action: action["size"])

    learner = Learner({"largest": largest, "last": last, "broken": broken}, seed=0)
    environments = coba.Environments(Largest())
    assert np.mean(rewards(environments.batch(batch) if batch else environments, learner)) > 0.68
    assert learner.failures == {"largest": 0, "last": 0, "broken": 300}
    assert learner.bandit.counts["rewarded"] == learner.bandit.counts["decisions"] == 300


def test_without_experts_named_actions_keep_their_identity_and_a_copy_goes_on_alone():
    learner = Learner(seed=0)
    for actions in [["a", "b"], ["b", "a"]] * 100:
        action, probability, extra = learner.predict(None, actions)
        learner.learn(None, action, float(action == "a"), probability, **extra)
    assert learner.bandit.weights[0] > 0.9
    assert pickle.loads(pickle.dumps(learner)).predict(None, ["a", "b"]) == learner.predict(None, ["a", "b"])


def test_what_it_cannot_do_is_refused():
    with pytest.raises(UnsupportedError, match="learn='on'"):
        Learner().learn(None, "a", 1.0, 0.5)
    with pytest.raises(UnsupportedError, match="discrete"):
        Learner().predict(None, [])
