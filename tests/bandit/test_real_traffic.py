import numpy as np
import pytest
from driving import Clock, engine, force, make, random_advice
from hypothesis import given
from hypothesis import strategies as st

import hedgerow as hr
from hedgerow.algorithms import DEFAULT
from hedgerow.core import buffers, pages
from hedgerow.errors import ConflictError, InputError, UnsupportedError

robust = pytest.mark.parametrize("name", sorted({DEFAULT, "adaptive"}))


def train(bandit, rounds, advise, seed=0):
    """One of four actions pays in each round; `advise(good, other)` says who names it. The share of wins."""
    rng, wins = np.random.default_rng(seed), 0
    for good, other in rng.integers(4, size=(rounds, 2)).tolist():
        decision = bandit.choose(advise(good, other))
        bandit.update(decision.id, decision.action == good)
        wins += decision.action == good
    return wins / rounds


@robust
@pytest.mark.parametrize("advice", [{0: 0, 1: 0}, {0: {0: 1.0}}, {}])
def test_with_nobody_to_follow_it_plays_the_eligible_evenly(name, advice):
    decisions = make(name, 4, 2).choose_many([advice] * 2000, eligible=[[1, 3]] * 2000)
    assert set(decisions.actions) == {1, 3}
    assert set(decisions.probabilities) == {0.5}
    assert (decisions.actions == 1).mean() == pytest.approx(0.5, abs=0.04)


def test_soft_advice_is_renormalised_over_the_eligible():
    decision = make("even-split", 3, 1).choose([[0.5, 0.1, 0.4]], eligible=[False, True, True])
    assert decision.probability == pytest.approx({1: 0.2, 2: 0.8}[decision.action])


@robust
def test_the_runner_up_leads_when_the_leader_abstains(name):
    bandit = make(name, 4, ["best", "good", "bad"])
    train(
        bandit, 3000, lambda good, other: {"best": good, "good": good if other else 0, "bad": (good + 1) % 4}
    )
    assert train(bandit, 500, lambda good, other: {"good": good if other else 0, "bad": (good + 1) % 4}) > 0.7


@robust
def test_a_newcomer_gets_a_fair_trial_while_decisions_are_pending(name):
    bandit = make(name, 4, ["fair", "poor"])
    train(bandit, 5000, lambda good, other: {"fair": good if other < 2 else other, "poor": other})
    pending = bandit.choose({"fair": 0, "poor": {1: 0.5, 2: 0.5}})
    bandit.add_expert("new")
    assert bandit.weights[2] == pytest.approx(1 / 3, abs=0.1)
    assert bandit.update(pending.id, 1) == "accepted"
    assert (
        train(
            bandit,
            1000,
            lambda good, other: {"fair": good if other < 2 else other, "poor": other, "new": good},
        )
        > 0.85
    )


@robust
def test_a_retired_expert_is_ignored_until_it_returns(name):
    bandit = make(name, 2, ["a", "b"], floors={"a": 0.5})
    pending = bandit.choose([0, 1])
    bandit.retire_expert("a")
    assert set(bandit.choose_many([[0, 1]] * 100).actions) == {1}
    assert bandit.weights.tolist() == [0, 1]
    assert bandit.update(pending.id, 1) == "accepted"
    with pytest.raises(InputError, match="last active expert"):
        bandit.retire_expert("b")
    bandit.add_expert("a")
    assert bandit.weights[0] > 0
    with pytest.raises(ConflictError):
        bandit.add_expert("a")


@robust
def test_actions_come_and_go_without_experts(name, tmp_path):
    bandit = make(name, ["a", "b"])
    pending = bandit.choose_many(10)
    bandit.add_action("c")
    bandit.retire_action("a")
    bandit.save(tmp_path / "bandit")
    bandit = hr.Bandit.load(tmp_path / "bandit")
    assert bandit.update_many(pending.ids, [0.5] * 10) == ["accepted"] * 10
    for _ in range(500):
        decision = bandit.choose()
        assert decision.action != "a"
        bandit.update(decision.id, decision.action == "c")
    assert bandit.weights[2] > 0.8


def test_a_new_action_is_not_charged_for_rounds_before_it_came():
    bandit = make("adaptive", 2)
    decision = bandit.choose()
    bandit.add_action(2)
    bandit.update(decision.id, 0)
    assert engine(bandit).learner.master.losses[2] == 0


@robust
def test_priors(name):
    assert make(name, 2, 3, priors={0: 0.8}).weights == pytest.approx([0.8, 0.1, 0.1])


@robust
def test_a_floor_holds_however_badly_its_expert_does(name):
    bandit = make(name, 2, ["incumbent", "better"], floors={"incumbent": 0.2})
    actions = []
    for _ in range(5000):
        actions.append((decision := bandit.choose([0, 1])).action)
        bandit.update(decision.id, decision.action)
        assert decision.action == 1 or decision.probability >= 0.2
    assert np.mean(actions[1000:]) == pytest.approx(0.8, abs=0.03)


def test_the_logged_probability_includes_the_floors():
    bandit = make("adaptive", 2, priors={0: 0.9}, floors={0: 0.1, 1: 0.1})
    assert force(bandit, None, 1)[1].probability == pytest.approx(0.18)


def test_an_algorithm_says_what_it_cannot_do():
    for attempt in (
        lambda: make("exp4", 2, 2, priors={0: 0.9}),
        lambda: make("exp4", 2, 2, floors={0: 0.1}),
        lambda: make("exp4", 2, 2).add_expert("new"),
    ):
        with pytest.raises(UnsupportedError, match="Exp4"):
            attempt()


@pytest.mark.parametrize(("missing", "reward"), [("worst", 0), (0.25, 0.25), ("discard", None)])
def test_the_window_closes(missing, reward):
    clock = Clock()
    silent, told = (make("adaptive", 3, missing=missing, clock=clock) for _ in range(2))
    decision = silent.choose()
    told.choose()
    told.cancel(decision.id) if reward is None else told.update(decision.id, reward)
    clock.now += 86_399
    assert silent.counts["pending"] == 1
    clock.now += 1
    assert silent.update(decision.id, 1) == "late"
    assert silent.counts["discarded" if reward is None else "defaulted"] == 1
    assert (silent.weights == told.weights).all()


@robust
@pytest.mark.parametrize("lag", [0, 200])
def test_reporting_only_clicks_learns_as_well_as_reporting_everything(name, lag):
    def missed_clicks(seed, report_all):
        bandit, rng, due, missed = make(name, 4, seed=seed), np.random.default_rng(seed), {}, 0.0
        for round, (luck, wait) in enumerate(
            zip(rng.random(15_000), rng.exponential(lag, 15_000), strict=True)
        ):
            decision = bandit.choose()
            rate = 0.12 if decision.action == 3 else 0.05
            missed += 0.12 - rate
            if luck < rate or report_all:
                due.setdefault(round + int(wait), []).append((decision.id, float(luck < rate)))
            for report in due.pop(round, []):
                bandit.update(*report)
        return missed

    only_clicks, everything = (
        np.mean([missed_clicks(seed, all) for seed in range(6)]) for all in (False, True)
    )
    assert only_clicks < 1.5 * everything + 30  # an even split misses 787


@robust
def test_large_batches_do_not_destabilise_it(name):
    bandit, rng = make(name, 4, 8), np.random.default_rng(0)
    wins = []
    for _ in range(12):
        advice = rng.integers(4, size=(5000, 8))
        decisions = bandit.choose_many(advice)
        wins.append((right := decisions.actions == advice[:, 5]).mean())
        bandit.update_many(decisions.ids, rng.random(5000) < np.where(right, 0.6, 0.4))
    assert min(wins[4:]) > 0.75


@robust
def test_a_batch_rewarded_in_reverse_is_not_taken_for_silence(name):
    bandit = make(name, 4)
    decisions = bandit.choose_many(200)
    bandit.update_many(decisions.ids[::-1], [0.5] * 200)
    assert engine(bandit).ledger.delay.totals["silent_share"] == 0


def test_memory_bounds_what_is_pending(monkeypatch):
    monkeypatch.setattr(buffers, "RING_BYTES", 2**14)
    monkeypatch.setattr(pages, "MAX_BYTES", 2**16)
    bandit = make("adaptive", 10, 10)
    with pytest.warns(RuntimeWarning, match="all that it keeps in memory"):
        bandit.choose_many(random_advice("picked", 2000, 10, 10)[0])
    bandit.choose_many(random_advice("soft", 2000, 10, 10)[0])
    assert engine(bandit).ledger.rounds.shares.nbytes <= 2**15
    # The last pages to be packed make their room with the next decision.
    assert bandit._backend.state.driver.pages.bytes <= 2**16 + 2**14
    assert bandit.counts["evicted"] == bandit.counts["defaulted"] == 4000 - bandit.counts["pending"]


@given(
    st.lists(
        st.tuples(st.sampled_from(["choose", "choose", "reward", "cancel", "wait"]), st.integers(0, 30)),
        max_size=80,
    )
)
def test_no_decision_vanishes_uncounted(steps):
    clock = Clock()
    bandit, ids, born, fate = make("adaptive", 2, window=50, max_pending=5, clock=clock), [], {}, {}
    for verb, size in steps:
        clock.now += size * (verb == "wait")
        pending = [id for id in ids if id not in fate]
        fate |= {id: "defaulted" for id in pending if clock.now - born[id] >= 50}
        if verb == "choose":
            fate |= dict.fromkeys([id for id in pending if id not in fate][:-4], "defaulted")
            ids.append(bandit.choose().id)
            born[ids[-1]] = clock.now
        elif verb != "wait" and ids:
            id, said = ids[size % len(ids)], "rewarded" if verb == "reward" else "discarded"
            expected = {None: "accepted", said: "duplicate", "defaulted": "late"}.get(
                fate.get(id), "conflicting"
            )
            assert (bandit.update(id, 1) if verb == "reward" else bandit.cancel(id)) == expected
            fate.setdefault(id, said)
        fates = [fate.get(id, "pending") for id in ids]
        assert all(
            bandit.counts[name] == fates.count(name)
            for name in ("pending", "rewarded", "defaulted", "discarded")
        )
