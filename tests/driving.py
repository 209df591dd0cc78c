"""Small tools for driving a Bandit in tests."""

import copy

import numpy as np

import hedgerow as hr
from hedgerow.algorithms import ALGORITHMS
from hedgerow.bandit.saving import fixed_arrays, ring_slots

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


def state(bandit):
    """Everything that a bandit would save, in a form that can be compared."""
    engine = bandit._machine.engine
    arrays = dict(fixed_arrays(engine)) | {name: ring[slots] for name, ring, slots in ring_slots(engine)}
    return repr(({name: array.tolist() for name, array in arrays.items()}, bandit.experts, bandit.actions))


def force(bandit, advice, action):
    """A copy of `bandit` whose next decision is `action`, found by skipping random draws; and that decision."""
    for skipped in range(200):
        trial = copy.deepcopy(bandit)
        trial._machine.engine.sampler.stream.state[:] = np.random.SFC64(skipped).state["state"]["state"]
        if (decision := trial.choose(advice)).action == action:
            return trial, decision
    raise AssertionError(f"action {action} is never played")
