"""Small tools for driving a Bandit in tests."""

import copy
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np

import hedgerow as hr
from hedgerow.algorithms import ALGORITHMS
from hedgerow.core.serialization import export_state
from hedgerow.kernels.advice import PLAIN, SOFT

OURS = sorted(name for name, cls in ALGORITHMS.items() if cls.__module__.startswith("hedgerow."))
STEPPED = [name for name in OURS if not ALGORITHMS[name].full_information]


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


def make(name, actions, /, experts=None, rounds=100_000, seed=0, **settings):
    return hr.Bandit(actions, experts, ALGORITHMS[name]().for_rounds(rounds), seed, **settings)


def random_advice(form, rounds, experts, actions, seed=0):
    """Advice for each round as the bandit takes it, and the same as [T, N, K] probabilities."""
    rng = np.random.default_rng(seed)
    if form == "plain":
        return [None] * rounds, np.tile(np.eye(actions), (rounds, 1, 1))
    if form == "picked":
        picks = rng.integers(actions, size=(rounds, experts))
        return picks, np.eye(actions)[picks]
    shares = rng.dirichlet(np.full(actions, 0.5), (rounds, experts))
    return shares, shares


def engine(bandit):
    return bandit._backend.state.driver.engine


def comparable(saved):
    """Field by field, since a record's padding holds anything."""
    if isinstance(saved, dict) or getattr(getattr(saved, "dtype", None), "names", None):
        return {
            name: comparable(saved[name])
            for name in (saved if isinstance(saved, dict) else saved.dtype.names)
        }
    return (saved.shape, saved.tobytes()) if isinstance(saved, np.ndarray | np.generic) else saved


def saved_state(state, ids=True):
    """Everything that a state would save, in a form that can be compared."""
    with nullcontext() if ids else patch.object(state.records, "remembered_ids", dict):
        saved = export_state(state)
    pages, entries = saved["decisions"]["pages"], saved["decisions"]["entries"]
    if len(pages["lengths"]):  # The first page may also hold rounds that have closed since it was packed.
        first, rest = np.split(pages["words"], pages["lengths"][:1])
        row = state.driver.cursor["oldest_pending"] % state.driver.pages.size
        body = first[1 + first[0] :]
        saved["decisions"]["pages"] = {"first": body[body[row] :], "rest": rest}
        sealed = state.driver.pages.sealed - state.decisions
        saved["decisions"]["entries"] = entries = entries.copy()
        entries["form"][: sealed or None] = 0  # A packed round has its own.
    whole, forms = saved["decisions"]["whole"], saved["decisions"]["entries"]["form"]
    forms = forms[len(forms) - len(whole["shares"]) :]
    whole["shares"][forms != SOFT] = whole["picks"][forms == PLAIN] = (
        0  # These hold whatever was there before.
    )
    return comparable(saved)


def state(bandit):
    return saved_state(bandit._backend.state)


def force(bandit, advice, action):
    """A copy of `bandit` whose next decision is `action`, found by skipping random draws; and that decision."""
    for skipped in range(200):
        trial = copy.deepcopy(bandit)
        engine(trial).sampler.stream.state[:] = np.random.SFC64(skipped).state["state"]["state"]
        if (decision := trial.choose(advice)).action == action:
            return trial, decision
    raise AssertionError(f"action {action} is never played")


def use_small_pages(monkeypatch):
    """Make a few decisions fill the ring, a store's cache and its journal."""
    monkeypatch.setattr("hedgerow.core.buffers.RING_BYTES", 2**12)
    monkeypatch.setattr("hedgerow.core.buffers.page_bits", lambda *sizes: 2)
    monkeypatch.setattr("hedgerow.store.pages.CACHE_BYTES", 2**12)
    monkeypatch.setattr("hedgerow.store.pages.SPILL_BYTES", 2**16)
    monkeypatch.setattr("hedgerow.store.journal.MIN_BACKLOG", 2**15)


def mixed_traffic(bandit, clock, reopen, steps=40):
    """Return every answer to traffic of all kinds, with late rewards and a growing line-up; and the bandit."""
    random, ids, answers = np.random.default_rng(0), [], []
    for step in range(steps):
        clock.now += 3 if step != 25 else 50
        rows, actions, experts = random.choice([1, 20, 200]), len(bandit.actions), len(bandit.experts or ())
        advice = (
            random_advice("soft" if step % 9 == 4 else "picked", rows, experts, actions, step)[0]
            if experts
            else rows
        )
        eligible = random.random((rows, actions)) < 0.9 if step % 7 == 6 else None
        decisions = bandit.choose_many(
            advice, eligible=eligible, ids=[f"{step}-{row}" for row in range(rows)]
        )
        ids += decisions.ids.tolist()
        some = random.choice(ids, 30).tolist()
        answers += [list(decisions), bandit.update_many(some[2:], random.integers(3, size=28) / 2)]
        answers += [bandit.update(some[0], 1.0), bandit.cancel(some[1]), bandit.counts]
        if step in (12, 30) and bandit.algorithm.takes_new_members:
            bandit.add_expert(experts) if experts and step == 12 else bandit.add_action(actions)
        if step % 8 == 7:
            bandit = reopen(bandit)
            answers.append(bandit.algorithm.knows_probabilities and bandit.leaderboard().rows())
    return [*answers, bandit.weights.tolist()], bandit
