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


def make(name, actions, experts=None, rounds=100_000, seed=0, **settings):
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
