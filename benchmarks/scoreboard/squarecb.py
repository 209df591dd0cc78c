"""Vowpal Wabbit's SquareCB, driven from Python, with the advice as features."""

from collections import deque

import numpy as np


def example(advice):
    """The advised actions, and a line for each: its name, its share of the votes, and who voted for it."""
    voters, shares = {}, {}
    for expert, given in enumerate(advice):
        soft = isinstance(given, list)
        for action, share in enumerate(given) if soft else ((given, 1),):
            if share > 0 and action >= 0:
                voters.setdefault(action, []).append(f"e{expert}:{share:.4f}" if soft else f"e{expert}")
                shares[action] = shares.get(action, 0) + share / len(advice)
    actions = sorted(voters)
    return actions, [f"|a a{a} share:{shares[a]:.4f} |e {' '.join(voters[a])}" for a in actions]


def play(table, seed, delay=0, gamma_scale=10):
    """The loss of each round."""
    from vowpalwabbit import Workspace

    learner = Workspace(f"--cb_explore_adf --squarecb --gamma_scale {gamma_scale} --quiet")
    points, pending, suffered = np.random.default_rng([seed, 1]).random(table.rounds).tolist(), deque(), []
    for advice, losses, point in zip(table.advice, table.losses, points, strict=True):
        actions, lines = example(advice.tolist())
        chances = learner.predict(lines)
        choice = 0
        while choice < len(chances) - 1 and point >= chances[choice]:
            point, choice = point - chances[choice], choice + 1
        suffered.append(float(losses[actions[choice]]))
        lines[choice] = f"0:{suffered[-1] - 1}:{chances[choice]} {lines[choice]}"
        pending.append(lines)
        if len(pending) > delay:
            learner.learn(pending.popleft())
    learner.finish()
    return np.array(suffered)
