"""Seeded families of generated worlds: steady and drifting, with and without experts, at rates of 0.5% to 90%."""

from dataclasses import dataclass

import numpy as np

REQUESTS, STEPS = 4096, 400


@dataclass(frozen=True)
class World:
    """Time is cut into S equal stretches, and each round is one of R kinds of request, drawn at random."""

    rates: np.ndarray  # [S, R, K] Each action's chance of a reward.
    advice: np.ndarray | None = None  # [S, R, N]
    revenue: bool = False  # A reward is then a log-normal amount, and otherwise 1.


def logistic(scores):
    return 1 / (1 + np.exp(-scores))


def log_uniform(random, low, high):
    return np.exp(random.uniform(np.log(low), np.log(high)))


def base_score(random):
    """Return the log-odds of a rate between 0.5% and 90%."""
    return np.log(log_uniform(random, 0.005, 9))


def arm_scores(random, draws=1):
    """Return [draws, 1, K] log-odds around one rate. They are either all different, or equal but for one winner."""
    base, actions = base_score(random), random.choice([2, 2, 3, 5, 10, 20])
    spread = log_uniform(random, 0.08, 0.6)
    if random.random() < 0.5:
        return base + spread * random.normal(size=(draws, 1, actions))
    return base + spread * np.eye(actions)[random.integers(actions, size=(draws, 1))]


def arms(random):
    return World(logistic(arm_scores(random)))


def distant_arms(random):
    """The rates are far apart, so that a few plays tell most of them apart."""
    return World(
        random.uniform(0.005, log_uniform(random, 0.1, 0.9), (1, 1, random.choice([2, 3, 5, 10, 30])))
    )


def fixed_rules(random):
    """Each expert always advises the same action, and some actions have several."""
    scores = arm_scores(random)
    actions = scores.shape[2]
    advice = np.r_[np.arange(actions), random.integers(actions, size=random.integers(actions + 1))]
    return World(logistic(scores), advice[None, None])


def seasons(random):
    """All the arms rise and fall together, as they do over a day."""
    cycle = np.sin(np.linspace(0, 2 * np.pi * log_uniform(random, 2, 20), STEPS))
    return World(logistic(arm_scores(random) + random.uniform(0.1, 0.5) * cycle[:, None, None]))


def jumps(random):
    """The arms' rates are drawn anew up to four times."""
    return World(logistic(arm_scores(random, random.integers(2, 6))))


def walks(random):
    """Each arm's rate wanders by itself."""
    scores, kept = arm_scores(random, STEPS), 1 - log_uniform(random, 1, 10) / STEPS
    centre = scores.mean()
    for step in range(1, STEPS):
        scores[step] = (
            centre + kept * (scores[step - 1] - centre) + (1 - kept**2) ** 0.5 * (scores[step] - centre)
        )
    return World(logistic(scores))


def skilled(random, skills):
    """An expert of skill s names the request's good action with probability s, and otherwise guesses."""
    actions, shape = random.choice([2, 3, 5, 10]), (len(skills), REQUESTS, skills.shape[1])
    good = random.integers(actions, size=(*shape[:2], 1))
    advice = np.where(random.random(shape) < skills[:, None], good, random.integers(actions, size=shape))
    return logistic(base_score(random) + log_uniform(random, 0.2, 1.5) * (good == np.arange(actions))), advice


def graded_skills(random):
    return random.uniform(0.7, 1) * np.linspace(0, 1, random.choice([3, 10, 30])) ** log_uniform(
        random, 1, 10
    )


def experts(random):
    return World(*skilled(random, graded_skills(random)[None]))


def swaps(random):
    """The experts trade their skills up to three times."""
    skills = graded_skills(random)
    return World(
        *skilled(random, np.array([random.permutation(skills) for _ in range(random.integers(2, 5))]))
    )


def copies(random):
    """One good rule stands among up to 100 copies of a bad one, and the rewards are revenue."""
    rates, advice = skilled(random, np.array([[random.uniform(0.8, 1), random.uniform(0, 0.3)]]))
    return World(rates, advice[:, :, [0] + [1] * random.choice([5, 20, 100])], revenue=True)


def routers(random):
    """The best action depends on the request's topic. Some experts are fixed rules, and some see it dimly."""
    scores = arm_scores(random, 16)[:, 0, :5]
    topics, actions = random.integers(16, size=REQUESTS), scores.shape[1]
    noise = scores.std() * random.uniform(0.3, 3, random.integers(1, 6))
    seen = scores[:, None] + noise[:, None] * random.normal(size=(16, len(noise), actions))
    advice = np.c_[np.tile(np.arange(actions), (16, 1)), seen.argmax(axis=2)]
    return World(logistic(scores)[None, topics], advice[None, topics])


FAMILIES = {
    family.__name__.replace("_", " "): family
    for family in (arms, fixed_rules, seasons, jumps, walks, experts, routers, copies, swaps, distant_arms)
}
