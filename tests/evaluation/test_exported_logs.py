import numpy as np
import pytest

import hedgerow as hr
from hedgerow import cli

ACTIONS = ["=small", "NA", "llm:70b"]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("soft", [False, True])
def test_what_a_store_exports_is_evaluated_as_it_is(tmp_path, suffix, soft):
    random, url = np.random.default_rng(0), f"sqlite:///{tmp_path / 'store.db'}"
    picks = random.integers(-1, 3, size=(200, 2))
    shares = np.eye(4)[picks, :3]
    bandit = hr.Bandit(ACTIONS, ["rules", "router:v2"], bounds=(-5, 5), seed=0, store=url, name="chat")
    decisions = bandit.choose_many(shares if soft else picks)
    rewards = random.uniform(-5, 5, 200)
    answered = np.arange(200) != 150
    bandit.update_many(np.asarray(decisions.ids)[answered].tolist(), rewards=rewards[answered])
    path = tmp_path / f"log{suffix}"
    assert cli.main(["export", "chat", str(path), "--store", url]) == 0

    result = hr.evaluate(path).to_dict()
    assert (result["rows"], result["bounds"]) == (150, (-5, 5))
    played = [ACTIONS.index(action) for action in decisions.actions]
    weights = (shares[np.arange(200), :, played] / decisions.probabilities[:, None])[:150]
    found = [result["policies"][name]["snips"] for name in bandit.experts]
    assert found == pytest.approx(rewards[:150] @ weights / weights.sum(axis=0))
