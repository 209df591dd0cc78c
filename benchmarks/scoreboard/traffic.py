"""A live bandit in a generated world, with each way in which rewards really arrive.

A pattern of traffic takes a batch's actions and rewards, and returns how many batches late each is reported.
"""

from collections import defaultdict

import numpy as np

import hedgerow as hr

NEVER = -1


def prompt(random, actions, rewards, step, steps):
    return np.zeros(len(actions))


def only_successes(random, actions, rewards, step, steps):
    return np.where(rewards > 0, random.exponential(5, len(actions)), NEVER)


def slow_actions(random, actions, rewards, step, steps):
    return random.exponential(np.where(actions % 2, 30, 1))


def slow_failures(random, actions, rewards, step, steps):
    return random.exponential(np.where(rewards > 0, 1, 20))


def slow_successes(random, actions, rewards, step, steps):
    return random.exponential(np.where(rewards > 0, 20, 1))


def lost_rewards(random, actions, rewards, step, steps):
    return np.where(random.random(len(actions)) < 0.3, NEVER, random.exponential(3, len(actions)))


def outage(random, actions, rewards, step, steps):
    """Only successes are reported. They stall for a quarter of the run, and the backlog comes after they resume."""
    resumed = steps // 2 - step
    return np.where(rewards > 0, resumed + 10 if 0 < resumed <= steps // 4 else 1, NEVER)


PATTERNS = {
    pattern.__name__.replace("_", " "): pattern
    for pattern in (only_successes, slow_actions, slow_failures, slow_successes, lost_rewards, outage)
}


def play(learner, explore, world, rounds, batch, pattern, seed):
    """Return the regret against each round's best action, after each batch. A batch comes every minute."""
    (stretches, requests, actions), steps = world.rates.shape, rounds // batch
    random, now, due, regrets = np.random.default_rng(seed), [0.0], defaultdict(list), np.zeros(steps)
    experts = None if world.advice is None else world.advice.shape[2]
    bandit, best = (
        hr.Bandit(actions, experts, learner, seed, explore=explore, clock=lambda: now[0]),
        world.rates.max(axis=2),
    )
    for step in range(steps):
        now[0], stretch, kinds = 60.0 * step, step * stretches // steps, random.integers(requests, size=batch)
        decisions = bandit.choose_many(batch if experts is None else world.advice[stretch, kinds])
        rates = world.rates[stretch, kinds, decisions.actions]
        regrets[step] = (best[stretch, kinds] - rates).sum()
        rewards = 1.0 * (random.random(batch) < rates)
        if world.revenue:
            rewards *= np.minimum(random.lognormal(-2.5, 0.8, batch), 1)
        delays = pattern(random, decisions.actions, rewards, step, steps).astype(int)
        for delay in np.unique(delays[delays != NEVER]):
            due[step + delay].append((decisions.ids[delays == delay], rewards[delays == delay]))
        if step in due:
            ids, rewards = map(np.concatenate, zip(*due.pop(step), strict=True))
            order = random.permutation(len(ids))
            bandit.update_many(ids[order], rewards[order])
    return regrets.cumsum()
