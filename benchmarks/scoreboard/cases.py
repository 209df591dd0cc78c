"""What the scoreboard is played on. Every case is a table of losses and advice for each seed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from hedgerow.data.replay.table import read_replay_table
from hedgerow.environments import Table

ROWS, LONG_TABLE, DELAY = 20_000, 9_000, 1_000
OTHERS = ("crowd_web_gaps", "nyse_o")  # the best expert is no yardstick: mostly absent, or best by luck
GRADED = np.linspace(0, 0.9, 10)


@dataclass(frozen=True)
class Case:
    name: str
    draw: Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray]]  # [T, K] losses, and advice
    delay: int = 0

    def table(self, seed):
        losses, advice = self.draw(np.random.default_rng(seed))
        return Table(losses=losses, advice=advice)


@cache
def read(path):
    table = read_replay_table(path, rows=ROWS)
    losses = 1 - np.eye(len(table.actions))[table.labels] if table.losses is None else table.losses
    return losses, each_action(losses) if table.advice is None else table.advice


def each_action(losses):
    return np.broadcast_to(np.arange(losses.shape[1]), losses.shape)


def real(path, random):
    return read(path)


def scrambled(path, random):
    """The rows in random order, so that nothing drifts, and a random half of the experts."""
    losses, advice = read(path)
    rows, experts = random.permutation(len(losses)), random.permutation(advice.shape[1])
    return losses[rows], advice[rows][:, experts[: max(len(experts) // 2, 3)]]


def flips(rewards, random):
    return (random.random(rewards.shape) >= rewards).astype(float)


def skilled(skills, actions, good, other, random, rounds=40_000):
    """An expert of skill s names the round's good action with probability s, and otherwise guesses."""
    right, shape = random.integers(actions, size=(rounds, 1)), (rounds, len(skills))
    advice = np.where(random.random(shape) < skills, right, random.integers(actions, size=shape))
    return flips(np.where(right == np.arange(actions), good, other), random), advice


def clones(copies, good, other, random):
    losses, advice = skilled([0.9, 0.2], 5, good, other, random)
    return losses, advice[:, [0] + [1] * copies]


def arms(rewards, random):
    losses = flips(np.tile(rewards, (40_000, 1)), random)
    return losses, each_action(losses)


def late_riser(random):
    rewards = np.tile([0.6, 0.4, 0.4, 0.4, 0.4], (40_000, 1))
    rewards[10_000:, 1] = 0.9
    return flips(rewards, random), each_action(rewards)


def revenue(rate, random):
    """A sale is worth a log-normal amount, most often under a tenth of the largest."""
    losses, advice = skilled(GRADED, 5, 1.5 * rate, rate, random)
    return 1 - (1 - losses) * np.minimum(random.lognormal(-2.5, 0.8, losses.shape), 1), advice


def classifiers(sharpness, random):
    """Twelve noisy classifiers that give probabilities and share some of their errors."""
    truth = np.eye(6)[random.integers(6, size=10_000)]
    noise = random.normal(size=(10_000, 12, 6)) + 0.7 * random.normal(size=(10_000, 1, 6))
    odds = np.exp(sharpness * (np.linspace(0, 2, 12)[:, None] * truth[:, None] + noise))
    return 1 - truth, odds / odds.sum(axis=2, keepdims=True)


def groups(folder: Path):
    """Each group's cases, by the group's name."""
    paths = {path.stem: path for path in sorted(folder.glob("*.parquet"))}
    tables = {name: path for name, path in paths.items() if name not in OTHERS}
    long = {name: path for name, path in tables.items() if len(read(path)[0]) >= LONG_TABLE}
    rates = (0.005, 0.02, 0.05)
    return {
        "tables": [Case(name, partial(real, path)) for name, path in tables.items()],
        "hard": [
            Case("clicks", partial(skilled, GRADED, 5, 0.045, 0.03)),
            Case("clones", partial(clones, 50, 0.6, 0.3)),
            Case("late riser", late_riser),
            Case("needle", partial(skilled, [1] + [0] * 99, 4, 0.55, 0.45)),
        ],
        "rare": [
            *(Case(f"clicks, {rate:.1%}", partial(skilled, GRADED, 5, 1.5 * rate, rate)) for rate in rates),
            *(Case(f"revenue, {rate:.1%}", partial(revenue, rate)) for rate in rates),
            *(Case(f"5 clones, {rate:.1%}", partial(clones, 5, 1.5 * rate, rate)) for rate in rates),
            *(Case(f"10 arms, {rate:.1%}", partial(arms, np.linspace(1, 1.5, 10) * rate)) for rate in rates),
        ],
        "delayed": [Case(name, partial(real, path), DELAY) for name, path in long.items()],
        "scrambled": [Case(name, partial(scrambled, path)) for name, path in tables.items()],
        "other": [
            *(Case(name, partial(real, paths[name])) for name in OTHERS if name in paths),
            Case("10 arms, 60% and 50%", partial(arms, [0.6] + [0.5] * 9)),
            Case("vague classifiers", partial(classifiers, 1)),
            Case("sharp classifiers", partial(classifiers, 5)),
        ],
    }
