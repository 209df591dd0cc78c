"""Collect the evidence for a replay's leaderboard from the actions that one run played."""

from hedgerow import verdict
from hedgerow.algorithms import Algorithm
from hedgerow.environments import Environment
from hedgerow.kernels.evidence.counting import count
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.kernels.rounds import new_rounds
from hedgerow.kernels.simulate import play
from hedgerow.simulation.run import form_for, prepare, problem_of

BATCH_CELLS = 2**16


def collect_evidence(
    algorithm: Algorithm, environment: Environment, rounds: int, seed: int, delay: int
) -> Evidence:
    """Play a run again and return its evidence. A larger round buffer lets the rounds be counted in batches."""
    run = prepare(algorithm, environment, rounds, seed, delay)
    problem, buffer = problem_of(run.world), run.rounds
    cells = run.world.advice.size + buffer.memos.shape[1] + buffer.distributions.shape[1] + 1
    batch = 1 + BATCH_CELLS // cells
    sizes = problem.experts, problem.actions, buffer.memos.shape[1], form_for(run.world)
    run = run._replace(rounds=new_rounds(run.delay + batch, 0, *sizes))
    evidence = verdict.start(problem.experts, problem.actions)
    for start in range(0, rounds, batch):
        stop = min(start + batch, rounds)
        play(run, start, stop)
        count(evidence, run.rounds, start, stop, False)
    return evidence
