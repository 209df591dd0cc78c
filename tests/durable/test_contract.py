"""One contract, whether a bandit is in memory, in SQLite, in PostgreSQL or behind the service."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from durable.helpers import ACTIONS, ADVICE, EXPERTS

import hedgerow as hr
from hedgerow.errors import ConflictError, HorizonError, InputError, UnknownDecisionError


def test_a_retry_gets_the_same_answer_and_another_request_a_conflict(make):
    bandit = make(ACTIONS, EXPERTS)
    first = bandit.choose(ADVICE, id="order/1\n")
    for _ in range(5):
        bandit.update(bandit.choose(ADVICE).id, 1.0)
    assert bandit.choose(["x", {"y": 1.0}], id="order/1\n") == first
    for request in ({"advice": {"a": "z"}}, {"advice": ADVICE, "eligible": ["x"]}):
        with pytest.raises(ConflictError, match=r"^the id 'order/1\\n' was already used"):
            bandit.choose(**request, id="order/1\n")
    batch = bandit.choose_many([ADVICE, ADVICE], ids=[7, "order/1\n"])
    assert list(batch) == [bandit.choose(ADVICE, id=7), first]
    assert bandit.cancel("order/1\n") == "accepted"
    assert bandit.counts["decisions"] == 7


def test_each_kind_of_reward_has_its_answer_and_its_counter(make, clock):
    bandit = make(ACTIONS, EXPERTS, window=60)
    paid, withdrawn, slow = (bandit.choose(ADVICE).id for _ in range(3))
    for bad in (math.nan, math.inf, -math.inf, None, "0.9", 1.5):
        with pytest.raises(InputError):
            bandit.update(paid, bad)
    with pytest.raises(UnknownDecisionError, match=r"^no decision"):
        bandit.update("nobody's", 1.0)
    assert [bandit.update(paid, reward) for reward in (1.0, 1.0, 0.5)] == [
        "accepted",
        "duplicate",
        "conflicting",
    ]
    assert [bandit.cancel(id) for id in (withdrawn, withdrawn, paid)] == [
        "accepted",
        "duplicate",
        "conflicting",
    ]
    clock.now += 59
    assert bandit.counts["pending"] == 1
    clock.now += 1
    assert bandit.update(slow, 1.0) is hr.Receipt.LATE
    expected = {"decisions": 3, "pending": 0, "rewarded": 1, "defaulted": 1, "discarded": 1, "cancelled": 1}
    assert bandit.counts.items() >= (expected | {"duplicate": 2, "conflicting": 2, "late": 1}).items()


def test_a_refused_batch_changes_nothing(make):
    bandit = make(ACTIONS, EXPERTS)
    with pytest.raises(InputError, match=r"row 1: .*'w'"):
        bandit.choose_many([ADVICE, {"a": "w"}], ids=["p", "q"])
    with pytest.raises(InputError, match=r"row 1: .*sum to 1"):
        bandit.choose_many([ADVICE, {"a": {"x": 0.5}}])
    with pytest.raises(ConflictError, match="twice"):
        bandit.choose_many([ADVICE, ADVICE], ids=[1, "1"])
    with pytest.raises(InputError):
        bandit.choose({"a": math.nan})
    assert bandit.counts["decisions"] == len(bandit.choose_many([])) == 0
    ids = bandit.choose_many([{"b": "z"}] * 2, ids=["p", "q"]).ids
    with pytest.raises(UnknownDecisionError, match="row 1"):
        bandit.update_many(["p", "r"], [1, 1])
    with pytest.raises(InputError, match="row 1"):
        bandit.update_many(ids, [1, 2])
    assert bandit.update_many([*ids, "p"], [1, 0, 1]) == ["accepted", "accepted", "duplicate"]


def test_it_decides_and_learns_exactly_as_a_bandit_in_memory(make, clock):
    settings = {"seed": 3, "window": 10, "bounds": (-1, 3), "floors": {1: 0.1}, "priors": {0: 0.5}}
    settings |= {"incumbent": 2, "tolerance": 0.1, "confidence": 0.9, "explore": 0.1, "missing": 0.5}
    prices = [5, 0.5, 2]

    def story(bandit):
        rng, seen, clock.now = np.random.default_rng(0), [], 1e9
        for step in range(12):
            if step == 4:
                bandit.add_expert("new", prior=0.2, floor=0.05)
                bandit.add_action(0)
            if step == 8:
                bandit.retire_expert(0)
                bandit.retire_action(5)
                bandit.set_floor(1, 0.2)
                bandit.set_explore(0.3)
            if step == 10:
                bandit.set_explore("auto")
            shape = 20, len(bandit.experts)
            advice = (
                rng.integers(-1, 3, shape) if step % 2 else rng.dirichlet(np.ones(len(bandit.actions)), shape)
            )
            batch = bandit.choose_many(advice, eligible=[[0.5, 2], None] * 10)
            single = bandit.choose({1: {0.5: 0.25, 2: 0.75}, 2: 5})
            bandit.update_many(batch.ids[:15], losses=rng.uniform(-1, 3, 15))
            clock.now += 3
            seen += [(decision.action, decision.probability) for decision in (*batch, single)]
        counts = [bandit.counts[name] for name in ("rewarded", "defaulted", "pending")]
        return (
            seen,
            counts,
            bandit.weights.tolist(),
            bandit.leaderboard().to_dicts(),
            bandit.verdict(tolerance=1),
            bandit.verdict(tolerance="auto"),
            bandit.lift(),
            bandit.lift(1, confidence=0.8),
        )

    assert story(make(prices, 3, **settings)) == story(hr.Bandit(prices, 3, **settings, clock=clock))


def test_without_experts(make):
    bandit = make(3, algorithm=hr.Exp3(horizon=5))
    assert bandit.experts is None
    assert bandit.choose(eligible=[2]).action == 2
    assert len(bandit.choose_many(3)) == 3
    with pytest.raises(InputError, match="no experts"):
        bandit.choose(ADVICE)
    with pytest.raises(HorizonError):
        bandit.choose_many(2)


def test_rewards_sent_twice_from_many_threads_are_learned_once(make):
    bandit = make(ACTIONS, EXPERTS)
    with ThreadPoolExecutor(8) as threads:
        decisions = list(threads.map(lambda number: bandit.choose(ADVICE, id=number // 2), range(80)))
        receipts = list(threads.map(lambda decision: bandit.update(decision.id, 1.0), decisions))
    assert decisions[::2] == decisions[1::2]
    assert receipts.count("accepted") == receipts.count("duplicate") == bandit.counts["rewarded"] == 40


def test_a_retry_is_answered_after_its_only_eligible_action_is_retired(make):
    bandit = make(ACTIONS, EXPERTS)
    first = bandit.choose(ADVICE, eligible=["x"], id="p")
    bandit.retire_action("x")
    assert bandit.choose(ADVICE, eligible=["x"], id="p") == first
    with pytest.raises(InputError, match=r"^row 1: eligible leaves no action"):
        bandit.choose_many([ADVICE] * 2, eligible=[["x"]] * 2, ids=["p", "q"])


def test_an_algorithm_that_learns_nothing_from_a_log_refuses_one(make):
    log = {"action": ["x"], "reward": [0.0], "probability": [0.5], "a": ["x"], "b": ["y"]}
    with pytest.raises(hr.errors.UnsupportedError, match="EvenSplit"):
        make(ACTIONS, EXPERTS, "even-split").warm_start(log)


def test_rewards_may_be_the_values_of_a_dict(make):
    bandit = make(ACTIONS, EXPERTS)
    rewards = {decision.id: 0.5 for decision in bandit.choose_many([ADVICE, ADVICE])}
    assert bandit.update_many(rewards.keys(), rewards.values()) == ["accepted", "accepted"]


def test_ids_from_an_array_come_back_as_plain_values(make):
    decisions = make(ACTIONS, EXPERTS).choose_many([ADVICE, ADVICE], ids=np.array([4, 5]))
    assert [type(decision.id) for decision in decisions] == [int, int]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_single_precision_is_checked_like_any_number(make):
    bandit = make(ACTIONS, EXPERTS)
    assert bandit.update(bandit.choose(ADVICE).id, np.float32(0.5)) == "accepted"
    with pytest.raises(InputError, match="finite"):
        make(ACTIONS, EXPERTS, window=np.float32("inf"))


def test_a_batch_does_not_forget_a_decision_before_its_row(make):
    bandit = make(ACTIONS, EXPERTS, remember=1)
    slow, quick, _ = bandit.choose_many([ADVICE] * 3).ids
    bandit.update(quick, 1.0)
    assert bandit.update_many([quick, slow], [1.0, 1.0]) == ["duplicate", "accepted"]


def test_a_new_window_applies_to_the_pending_decisions_and_reopens_none(make, clock):
    bandit = make(ACTIONS, EXPERTS, window=10)
    ids = []
    for _ in range(3):
        ids.append(bandit.choose(ADVICE).id)
        clock.now += 4
    bandit.configure(window=100, missing="discard", incumbent="b", floors={"a": 0.1})
    clock.now += 50
    assert bandit.update_many(ids[:2], [1, 1]) == ["late", "accepted"]
    bandit.configure(window=20)
    assert bandit.counts.items() >= {"pending": 0, "defaulted": 1, "discarded": 1}.items()
    assert bandit.lift().incumbent == "b"


def test_the_default_action_is_played_when_every_expert_abstains(make):
    bandit = make(ACTIONS, EXPERTS, default_action="z")
    bandit.add_action("w")
    assert {(it.action, it.probability) for it in bandit.choose_many([{}, {"a": None}] * 10)} == {("z", 1)}
    assert bandit.choose({"a": "x"}, eligible=["y", "z"]).action == "z"
    assert bandit.choose({"a": "x"}).action == "x"
    assert bandit.choose({}, eligible=["x", "y"]).probability == 0.5
    bandit.retire_action("z")
    assert "z" not in bandit.choose_many([{}] * 30).actions
