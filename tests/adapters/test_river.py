import random

import pytest

import hedgerow as hr
from hedgerow.errors import InputError

pytest.importorskip("river")
pytest.importorskip("gymnasium")

from river import bandit, checks, datasets, dummy, linear_model, metrics, model_selection, preprocessing

from hedgerow.adapters.gymnasium import Env
from hedgerow.adapters.river import ContextualPolicy, Policy

EXPERTS = {"right": lambda context: context["side"], "wrong": lambda context: 1 - context["side"]}


def test_it_learns_in_rivers_evaluate():
    env = Env(hr.environments.Bernoulli(rewards=[0.2, 0.8, 0.3]), rounds=500)
    steps = list(bandit.evaluate([Policy(seed=1), bandit.RandomPolicy(seed=1)], env, n_episodes=2, seed=1))
    ours, uniform = (sum(step["reward"] for step in steps if step["policy_idx"] == i) for i in (0, 1))
    assert len(steps) == 2000
    assert ours > 700 > 500 > uniform


def test_it_is_the_same_learner_as_a_bandit():
    policy, plain = Policy(seed=3, bounds=(0, 2)), hr.Bandit(["a", "b", "c"], seed=3, bounds=(0, 2))
    for _ in range(100):
        arm, decision = policy.pull(["a", "b", "c"]), plain.choose()
        assert arm == decision.action
        policy.update(arm, "abc".index(arm))
        plain.update(decision.id, "abc".index(arm))
    assert policy.ranking[0] == "c"
    assert "Pulls" in repr(policy)


def test_arms_may_come_and_go():
    policy = Policy(seed=0)
    for arms in [5, 6], [6], [7, 5], range(5, 9):
        assert {policy.pull(arms) for _ in range(1000)} == set(arms)


def test_experts_are_learned_offline_where_most_pulls_get_no_reward():
    draw = random.Random(0).randrange
    rows = [(draw(2), draw(2)) for _ in range(1000)]
    history = [([0, 1], {"side": side}, arm, float(arm == side)) for side, arm in rows]
    total, used = bandit.evaluate_offline(ContextualPolicy(EXPERTS, seed=0).clone(), history)
    assert total.get() / used > 0.9


def test_a_late_reward_finds_the_pull_with_its_context():
    policy = ContextualPolicy(EXPERTS, seed=0)
    pulls = [(side, policy.pull([0, 1], {"side": side})) for side in [0, 1] * 50]
    for side, arm in pulls:
        policy.update(arm, {"side": side}, float(arm == side))
    assert policy.bandit.weights[0] > 0.95
    assert policy.bandit.counts["pending"] == 0


def test_a_refused_update_changes_nothing():
    policy = Policy(seed=0)
    arm = policy.pull([0, 1])
    for arguments, message in (
        ((1 - arm, 1), "no pull"),
        ((arm, 7), "from 0 to 1"),
        ((arm, 1, 1), "one reward"),
    ):
        with pytest.raises(InputError, match=message):
            policy.update(*arguments)
    policy.update(arm, 1)
    assert (policy._n, policy.bandit.counts["rewarded"]) == (1, 1)


def test_it_selects_among_rivers_models():
    models = [dummy.PriorClassifier(), preprocessing.StandardScaler() | linear_model.LogisticRegression()]
    selector = model_selection.BanditClassifier(models, metrics.Accuracy(), Policy(seed=0))
    for features, label in datasets.Phishing():
        selector.learn_one(features, label)
    assert selector.policy.bandit.weights[1] > 0.7


@pytest.mark.parametrize(
    "name",
    [
        "str",
        "doc",
        "repr",
        "clone_same_class",
        "clone_is_idempotent",
        "pickling_supports_roundtrip",
        "get_params_matches_signature",
        "init_default_params_are_not_mutable",
    ],
)
def test_rivers_own_checks(name):
    getattr(checks.common, f"check_{name}")(Policy(seed=0))
