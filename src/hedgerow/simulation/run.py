"""One algorithm on one environment with one seed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow.algorithms import Algorithm, Problem
from hedgerow.environments import Environment
from hedgerow.errors import InputError, UnsupportedError
from hedgerow.kernels.advice import PICKED, PLAIN, SOFT
from hedgerow.kernels.arrays import Flags, Floats, Integers
from hedgerow.kernels.rounds import new_rounds
from hedgerow.kernels.sampler import new_sampler
from hedgerow.kernels.simulate import Run, Score, World, play
from hedgerow.kernels.stream import WORLD, new_stream

MAX_CHECKPOINTS = 200
MAX_RECORDED_WEIGHTS = 2_000_000
STRETCH_SECONDS = 0.1  # how long compiled code runs before progress and Ctrl-C get a turn


@dataclass(frozen=True)
class Trace:
    """What is kept of a run. Its size does not depend on the number of rounds."""

    loss: float
    expert_losses: Floats  # [N] a sleeper is charged what the learner was
    spoke: Flags  # [N]
    regret: Floats  # [checkpoint] against the best expert so far
    weights: Floats  # [checkpoint, N]
    abstained: bool  # whether any expert ever did


def problem_of(world: World) -> Problem:
    actions = len(world.losses)
    if world.advice.shape[1:] not in ((), (actions,)):
        raise InputError(f"a world's advice must be [N] or [N, {actions}], not {list(world.advice.shape)}")
    return Problem(len(world.advice) or actions, actions, advised=len(world.advice) > 0)


def form_for(world: World) -> int:
    return PLAIN if not len(world.advice) else PICKED if world.advice.ndim == 1 else SOFT


def checkpoints_for(rounds: int, experts: int) -> Integers:
    count = min(rounds, MAX_CHECKPOINTS, max(MAX_RECORDED_WEIGHTS // experts, 10))
    return np.arange(1, count + 1) * rounds // count


def prepare(algorithm: Algorithm, environment: Environment, rounds: int, seed: int, delay: int) -> Run:
    world = environment.start(seed)
    problem = problem_of(world)
    experts, actions, checkpoints = problem.experts, problem.actions, checkpoints_for(rounds, problem.experts)
    delay = min(delay, rounds)
    return Run(
        learner=algorithm.start_restricted(problem) if environment.restricted else algorithm.start(problem),
        sampler=new_sampler(seed, experts, actions),
        rounds=new_rounds(delay + 1, 0, experts, actions, algorithm.memo_size(problem), form_for(world)),
        world=world,
        stream=new_stream(seed, WORLD),
        score=Score(
            totals=np.zeros(experts + 1),
            latest=np.zeros(experts),
            spoke=np.zeros(experts, np.bool_),
            slept=np.zeros(experts, np.bool_),
            cursor=np.array([0, 0, -1]),
            checkpoints=checkpoints,
            regret=np.zeros(len(checkpoints)),
            weights=np.zeros((len(checkpoints), experts)),
        ),
        delay=delay,
        full_information=algorithm.full_information,
    )


def run_once(
    algorithm: Algorithm,
    environment: Environment,
    rounds: int,
    seed: int,
    delay: int = 0,
    advance: Callable[[int], Any] = lambda rounds: None,
) -> Trace:
    """`advance` is told of the rounds as they are played, and may raise to stop the run."""
    run = prepare(algorithm, environment, rounds, seed, delay)
    played, stretch = 0, 1 + 1_000_000 // (run.world.advice.size + len(run.world.losses))
    while played < rounds:
        stop, began = min(played + stretch, rounds), time.perf_counter()
        if (broken := play(run, played, stop)) >= 0:
            name = type(environment).__name__
            raise InputError(f"in round {broken}, {name} gave invalid advice or a loss outside [0, 1]")
        if environment.restricted and run.score.slept.any():
            raise UnsupportedError(
                "under restricted advice no expert may abstain, as any may be picked unseen"
            )
        advance(stop - played)
        stretch = 1 + int(stretch * min(STRETCH_SECONDS / (time.perf_counter() - began + 1e-6), 100))
        played = stop
    score = run.score
    return Trace(
        float(score.totals[-1]),
        score.totals[:-1],
        score.spoke,
        score.regret,
        score.weights,
        bool(score.slept.any()),
    )
