"""Run one algorithm on one environment with one seed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hedgerow.algorithms import Algorithm, Problem
from hedgerow.environments import Environment
from hedgerow.errors import InputError, UnsupportedError
from hedgerow.kernels.advice import PICKED, PLAIN, SOFT
from hedgerow.kernels.arrays import Floats, Integers
from hedgerow.kernels.rounds import new_rounds
from hedgerow.kernels.sampler import new_sampler
from hedgerow.kernels.simulate import Run, Score, World, play
from hedgerow.kernels.stream import WORLD, new_stream
from hedgerow.simulation.exploring import BARE, Aim, JudgedRun

MAX_CHECKPOINTS = 200
MAX_RECORDED_WEIGHTS = 2_000_000
CHUNK_SECONDS = 0.1  # Compiled code returns this often, for progress reports and Ctrl-C.


@dataclass(frozen=True)
class Trace:
    """The result of one run. Its size does not grow with the number of rounds."""

    loss: float  # This is the learner's total.
    expert_losses: Floats  # [N] These are totals. An expert that abstains is charged the learner's loss.
    regret: Floats  # [checkpoint] It is against the best expert so far.
    weights: Floats  # [checkpoint, N]
    abstained: bool  # It is set if any expert ever abstained.


def problem_of(world: World) -> Problem:
    """Return the numbers of experts and actions in `world`. Without advice, each action counts as an expert."""
    actions = len(world.losses)
    if world.advice.shape[1:] not in ((), (actions,)):
        raise InputError(f"a world's advice must be [N] or [N, {actions}], not {list(world.advice.shape)}")
    return Problem(len(world.advice) or actions, actions, advised=len(world.advice) > 0)


def form_for(world: World) -> int:
    """Return the form of the world's advice: none, one action for each expert, or probabilities."""
    return PLAIN if not len(world.advice) else PICKED if world.advice.ndim == 1 else SOFT


def checkpoints_for(rounds: int, experts: int) -> Integers:
    """Return the evenly spaced round counts at which regret and weights are recorded."""
    count = min(rounds, MAX_CHECKPOINTS, max(MAX_RECORDED_WEIGHTS // experts, 10))
    return np.arange(1, count + 1) * rounds // count


def prepare(algorithm: Algorithm, environment: Environment, rounds: int, seed: int, delay: int) -> Run:
    """Allocate the state of a run, ready for the compiled loop `play`."""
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
    aim: Aim = BARE,
    on_progress: Callable[[int], Any] = lambda rounds: None,
) -> Trace:
    """Play a whole run and return its trace.

    `on_progress` is called with the number of rounds played since its last call. It may raise to stop the
    run.
    """
    run = prepare(algorithm, environment, rounds, seed, delay)
    advance: Callable[[int, int], int] = partial(play, run)
    if algorithm.exploring(aim.explore):
        advance = JudgedRun(run, algorithm, problem_of(run.world), aim).play
    played, chunk = 0, 1 + 1_000_000 // (run.world.advice.size + len(run.world.losses))
    while played < rounds:
        stop, began = min(played + chunk, rounds), time.perf_counter()
        if (bad_round := advance(played, stop)) >= 0:
            name = type(environment).__name__
            raise InputError(f"in round {bad_round}, {name} gave invalid advice or a loss outside [0, 1]")
        if environment.restricted and run.score.slept.any():
            raise UnsupportedError(
                "under restricted advice no expert may abstain, as any may be picked unseen"
            )
        on_progress(stop - played)
        chunk = 1 + int(chunk * min(CHUNK_SECONDS / (time.perf_counter() - began + 1e-6), 100))
        played = stop
    score, totals = run.score, run.score.totals
    return Trace(float(totals[-1]), totals[:-1], score.regret, score.weights, bool(score.slept.any()))
