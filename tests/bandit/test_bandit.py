import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from driving import Clock, random_advice, state

import hedgerow as hr
from hedgerow.errors import ConflictError, InputError, UnknownDecisionError


def named(**settings):
    return hr.Bandit(["small", "large"], ["rules", "router", "cheapest"], seed=7, clock=Clock(), **settings)


@pytest.mark.parametrize(
    "advice",
    [
        {"router": "large", "rules": "small"},
        {"rules": "small", "router": {"large": 1}, "cheapest": None},
        {"rules": [1, 0], "router": "large"},
        ["small", "large", None],
        [0, 1, -1],
        np.array(["small", "large", None]),
        np.array([0, 1, -1], np.int8),
        np.array([0, 9, 1, 9, -1])[::2],
        np.asfortranarray([[1, 0], [0, 1], [0, 0]], np.float32),
        np.array([[1.0002, 0], [0, 0.9999], [0, 0]]),
    ],
)
def test_every_form_of_advice_means_the_same(advice):
    bandit, plain = named(algorithm="adaptive"), named(algorithm="adaptive")
    for _ in range(20):
        decision, expected = bandit.choose(advice), plain.choose(np.array([0, 1, -1]))
        assert (decision.action, decision.probability) == (
            expected.action,
            pytest.approx(expected.probability),
        )
        for each in bandit, plain:
            each.update(decision.id, 0.9 if decision.action == "large" else 0.2)


def test_numbers_as_names_are_names_in_a_list_and_positions_in_an_array():
    bandit = hr.Bandit([1, 2, 9.99], ["only"])
    assert bandit.choose([1]).action == 1
    assert bandit.choose({"only": 9.99}).action == 9.99
    assert bandit.choose(np.array([1])).action == 2


@pytest.mark.parametrize(
    ("advice", "message"),
    [
        (None, "advice must be a mapping"),
        ({"rulez": "small"}, "no expert 'rulez'"),
        ({"rules": "medium"}, "expert 'rules': there is no action 'medium'"),
        ({"router": {"small": 0.5, "large": 0.4}}, "expert 'router' must be probabilities that sum to 1"),
        ({"router": {"small": 1.5, "large": -0.5}}, "expert 'router' must be probabilities"),
        ({"router": {"small": "1"}}, "a probability must be a finite number"),
        (np.array([[1, 0], [np.nan, 1], [0, 1]]), "expert 'router'"),
        (np.array([0, 2**32, 0]), "expert 'router' must be an action from 0 to 1"),
        (np.array([0, 2**64 - 1, 0], np.uint64), "expert 'router'"),
        (np.array([0.0, 1.0, 0.0]), "must be integers"),
        (["small"], "1 entries, but there are 3 experts"),
    ],
)
def test_bad_advice_names_its_cause(advice, message):
    bandit = named(algorithm="adaptive")
    before = state(bandit)
    with pytest.raises(InputError, match=message):
        bandit.choose(advice)
    with pytest.raises(InputError, match=f"row 1: .*{message}"):
        bandit.choose_many([{}, advice])
    assert state(bandit) == before


@pytest.mark.parametrize(
    "settings",
    [
        {"actions": 0},
        {"actions": "ab"},
        {"actions": ["a", "a"]},
        {"actions": [None]},
        {"experts": []},
        {"algorithm": "nope"},
        {"seed": -1},
        {"bounds": (1, 1)},
        {"bounds": (0, np.inf)},
        {"window": 0},
        {"missing": 2},
        {"missing": "drop"},
        {"priors": {0: 1.0}},
        {"floors": {0: 0.5, 1: 0.5}},
    ],
)
def test_bad_settings(settings):
    with pytest.raises(InputError):
        hr.Bandit(**{"actions": 2} | settings)


def test_rewards_and_losses_within_bounds_are_the_same_thing():
    bandits = [
        hr.Bandit(3, seed=0),
        hr.Bandit(3, seed=0, bounds=(-8, 8)),
        hr.Bandit(3, seed=0, bounds=(0, 64)),
    ]
    for share in np.arange(30) % 5 / 4:
        for bandit, report in zip(
            bandits, [{"reward": share}, {"reward": 16 * share - 8}, {"loss": 64 - 64 * share}], strict=True
        ):
            bandit.update(bandit.choose().id, **report)
    assert bandits[0].weights.tolist() == bandits[1].weights.tolist() == bandits[2].weights.tolist()


def test_a_reward_counts_once():
    bandit = named()
    decision = bandit.choose(["small", "large", "small"])
    assert bandit.update(decision.id, 0.3) == "accepted"
    weights = bandit.weights
    assert bandit.update(str(decision.id), 0.3) == "duplicate"
    assert bandit.update(decision.id, 0.4) == bandit.cancel(decision.id) == "conflicting"
    assert (bandit.weights == weights).all()
    assert bandit.counts["rewarded"] == 1


def test_another_bandits_id_is_unknown():
    ours, theirs = hr.Bandit(2), hr.Bandit(2)
    ours.choose()
    with pytest.raises(UnknownDecisionError):
        ours.update(theirs.choose().id, 1)


def test_a_retry_gets_the_same_decision():
    bandit, advice = named(), {"rules": "small", "router": {"small": 0.5, "large": 0.5}}
    first = bandit.choose(advice, id=7)
    bandit.update("7", 1)
    bandit.add_expert("new")
    bandit.add_action("medium")
    assert bandit.choose(advice, id=7) == first
    batch = bandit.choose_many([{"rules": "large"}, advice], ids=["other", 7])
    assert batch[1] == first
    assert bandit.choose({"rules": "large"}, id="other") == batch[0]
    for request in {"advice": {"rules": "large"}}, {"advice": advice, "eligible": ["small"]}:
        with pytest.raises(ConflictError):
            bandit.choose(**request, id=7)
    assert bandit.counts["decisions"] == 2


def test_old_ids_are_forgotten_but_pending_ones_never():
    bandit = hr.Bandit(2, remember=10)
    waiting = bandit.choose(id="waiting")
    for id in range(3000):
        bandit.update(bandit.choose(id=id).id, 0)
    assert bandit.choose(id="waiting") == waiting
    assert bandit.update("waiting", 1) == "accepted"
    bandit.choose(id="last")
    with pytest.raises(UnknownDecisionError):
        bandit.update(0, 0)
    assert len(bandit._backend.state.records.ids) <= 11


def test_a_batch_is_its_rows_in_turn():
    advice = random_advice("soft", 100, 3, 2)[0]
    eligible = [[None, ["small"], ["large", "small"]][row % 3] for row in range(100)]
    single, batched = named(algorithm="adaptive"), named(algorithm="adaptive")
    decisions = [single.choose(row, eligible=allowed) for row, allowed in zip(advice, eligible, strict=True)]
    batch = batched.choose_many(advice, eligible=eligible)
    assert batch.actions.tolist() == [decision.action for decision in decisions]
    for decision in reversed(decisions):
        single.update(decision.id, decision.action == "small")
    assert batched.update_many(batch.ids[::-1], batch.actions[::-1] == "small") == ["accepted"] * 100
    assert batched.weights == pytest.approx(single.weights)
    assert len(batched.choose_many([])) == len(batched.update_many([], [])) == 0


def test_changing_the_array_afterwards_changes_nothing():
    weights = []
    for overwrite in True, False:
        bandit, advice = named(), np.array([0, 1, 1])
        decision = bandit.choose(advice)
        advice[:] = 0 if overwrite else advice
        bandit.update(decision.id, 0)
        weights.append(bandit.weights.tolist())
    assert weights[0] == weights[1]


def test_threads_sending_every_reward_twice(tmp_path):
    bandit = hr.Bandit(3, 4, seed=0)

    def work(worker):
        echoes = []
        for round in range(1000):
            decision = bandit.choose(np.array([0, 1, 2, round % 3]))
            echoes.append(others.submit(bandit.update, decision.id, 0.5))
            bandit.update(decision.id, 0.5)
            if round == 100 * worker:
                bandit.save(tmp_path / "snapshot")
                assert hr.Bandit.load(tmp_path / "snapshot").counts["decisions"] > round
        return [echo.result() for echo in echoes]

    with ThreadPoolExecutor(8) as workers, ThreadPoolExecutor(2) as others:
        list(workers.map(work, range(8)))
    assert [bandit.counts[name] for name in ("rewarded", "duplicate", "pending")] == [8000, 8000, 0]


def test_the_seed_alone_decides():
    def decisions(seed, hash_seed):
        code = f"import hedgerow as hr; b = hr.Bandit(list('abc'), seed={seed}); "
        code += "print([b.choose(id=str(i)) for i in range(30)])"
        return subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": hash_seed}
        )

    assert decisions(1, "1") == decisions(1, "2") != decisions(2, "1")


def test_a_function_among_the_names_points_to_panel():
    with pytest.raises(InputError, match="Panel"):
        hr.Bandit(2, [lambda context: 0])


def test_receipts_print_as_the_words_that_they_equal():
    assert str([hr.Receipt.LATE]) == "['late']"


def test_ctrl_c_does_not_make_the_leaderboard_count_a_decision_twice(monkeypatch):
    bandit = named()
    bandit.update(bandit.choose({"rules": "small"}).id, 1.0)
    bandit.leaderboard()
    bandit.update(bandit.choose({"rules": "small"}).id, 1.0)
    tracker = bandit._backend.state.driver.tracker

    def interrupted(*arguments, count=tracker._count):
        count(*arguments)
        raise KeyboardInterrupt  # Python raises it as soon as compiled code returns.

    with monkeypatch.context() as patch:
        patch.setattr(tracker, "_count", interrupted)
        with pytest.raises(KeyboardInterrupt):
            bandit.leaderboard()
    assert bandit.leaderboard()["rounds"].max() == 2
