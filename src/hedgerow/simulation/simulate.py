"""Compare algorithms on an environment, over many seeds."""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor

import numpy as np

from hedgerow import checks
from hedgerow.algorithms import Algorithm, as_algorithm
from hedgerow.environments import Environment
from hedgerow.errors import HorizonError, InputError, UnsupportedError
from hedgerow.simulation.exploring import Aim
from hedgerow.simulation.parallel import Progress, RunSpec, run_all
from hedgerow.simulation.results import Results, expert_names
from hedgerow.simulation.run import Trace, checkpoints_for, problem_of
from hedgerow.verdict.result import Amount
from hedgerow.verdict.settings import checked_explore, checked_tolerance, incumbent_position

AlgorithmLike = Algorithm | type[Algorithm] | str
Algorithms = AlgorithmLike | Sequence[AlgorithmLike] | Mapping[str, AlgorithmLike]

MAX_ROUNDS = 10**15
MAX_SEEDS = 1_000_000


def simulate(
    algorithms: Algorithms,
    environment: Environment,
    rounds: int | None = None,
    seeds: int | Iterable[int] = 8,
    *,
    delay: int = 0,
    explore: Amount = 0.0,
    tolerance: Amount = "auto",
    incumbent: str | None = None,
    restricted: bool | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Results:
    """Run each algorithm once for each seed. The results do not depend on `workers` or `executor`.

    Args:
        algorithms: An algorithm, a list of them, or a mapping from your own labels. Each may be an instance,
            a class or a name. One that needs a horizon and was given none is tuned for `rounds`.
        environment: One of `hedgerow.environments`, or your own subclass of `Environment`.
        rounds: The length of each run. The default is the environment's own length, if it has one.
        seeds: The number of runs of each algorithm, or the seeds themselves.
        delay: The number of rounds by which each outcome reaches the learner late.
        explore: As for `Bandit`, for the algorithms that take it. By default each runs bare.
        tolerance: As for `Bandit`, on the scale of the losses. It decides when exploring stops.
        incumbent: As for `Bandit`. While exploring, a learner keeps some traffic on this expert's advice.
        restricted: Whether a learner must pick an expert before it sees any advice. The default is the
            environment's own setting.
        workers: The number of threads. The default is one for each core.
        executor: A `concurrent.futures` executor or a Dask client to run on, instead of threads.
        progress: A function that is called with the rounds played so far and the total.

    Returns:
        The regret, losses and weights of every algorithm.

    Raises:
        InputError: An argument is invalid, or the environment gave invalid advice or losses.
        HorizonError: An algorithm was given a horizon shorter than `rounds`.
        UnsupportedError: The advice is restricted, and an algorithm cannot run so or an expert abstains.
        WorkerError: The executor's workers died or have another release of hedgerow.

    Example:
        >>> import hedgerow as hr
        >>> results = hr.simulate("exp4", hr.environments.Experts(10, actions=4), rounds=1000, seeds=3)
        >>> results.regret.shape
        (1, 3)
        >>> bool(results.regret.mean() < results.bounds()["exp4"].regret)
        True
    """
    rounds = rounds_to_play(environment, rounds)
    if restricted is not None:
        environment = copy.copy(environment)
        environment.restricted = bool(restricted)
    seeds, delay = seed_list(seeds), checks.whole("delay", delay, 0)
    named = {name: tuned(algorithm, rounds) for name, algorithm in by_name(algorithms).items()}
    problem = problem_of(environment.start(seeds[0]))
    position = incumbent_position(incumbent, expert_names(environment, problem))
    aim = Aim(checked_explore(explore), checked_tolerance(tolerance), position)
    if environment.restricted:
        if aim.explore:
            raise UnsupportedError("exploring for a verdict needs all the advice, so it cannot be restricted")
        for algorithm in named.values():
            algorithm.start_restricted(problem)  # An unsupported algorithm fails before any run starts.
    abstained, checkpoints = False, checkpoints_for(rounds, problem.experts)

    losses, curves = np.zeros((len(named), len(seeds))), np.zeros((len(named), len(seeds), len(checkpoints)))
    expert_losses = np.zeros((len(named), problem.experts))
    weights = np.zeros((len(named), len(checkpoints), problem.experts))
    specs = [
        RunSpec(algorithm, environment, rounds, seed, delay, aim)
        for algorithm in named.values()
        for seed in seeds
    ]
    trace: Trace
    for index, trace in run_all(specs, workers, executor, progress):
        row, column = divmod(index, len(seeds))
        losses[row, column], curves[row, column] = trace.loss, trace.regret
        expert_losses[row] += trace.expert_losses / len(seeds)
        weights[row] += trace.weights / len(seeds)
        abstained |= trace.abstained
    setup = named, environment, problem, rounds, seeds, delay
    return Results(*setup, checkpoints, curves, losses, expert_losses, weights, abstained, aim)


def rounds_to_play(environment: Environment, rounds: int | None) -> int:
    """Validate and return `rounds`, or return the environment's own length if `rounds` is None."""
    if not isinstance(environment, Environment):
        raise InputError(f"environment must be one of hedgerow.environments, not {environment!r}")
    if rounds is None and environment.rounds is None:
        raise InputError(f"{type(environment).__name__} never ends, so give rounds=")
    rounds = environment.rounds if rounds is None else rounds
    return checks.whole("rounds", rounds, 1, environment.rounds or MAX_ROUNDS)


def seed_list(seeds: int | Iterable[int]) -> list[int]:
    """Return the seeds, given either their number or the seeds themselves."""
    if not isinstance(seeds, Iterable):
        return list(range(checks.whole("seeds", seeds, 1, MAX_SEEDS)))
    listed = [checks.whole("a seed", seed, 0) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise InputError("seeds must be a count, or at least one seed with none repeated")
    return listed


def by_name(algorithms: Algorithms) -> dict[str, Algorithm]:
    """Return the algorithms by label. Those that share a name are labelled with their settings."""
    if isinstance(algorithms, Mapping):
        named = {name: as_algorithm(algorithm) for name, algorithm in algorithms.items()}
    else:
        several = isinstance(algorithms, Sequence) and not isinstance(algorithms, str)
        listed = [as_algorithm(one) for one in (algorithms if several else [algorithms])]  # type: ignore[union-attr,arg-type]
        uses = Counter(one.name for one in listed)
        named = {one.name if uses[one.name] == 1 else repr(one): one for one in listed}
        if len(named) < len(listed):
            raise InputError("the same algorithm is listed twice")
    if not named:
        raise InputError("give at least one algorithm")
    return named


def tuned(algorithm: Algorithm, rounds: int) -> Algorithm:
    """Return `algorithm` tuned for `rounds`, or raise `HorizonError` if its own horizon is shorter."""
    if algorithm.last_round is not None and algorithm.last_round < rounds:
        raise HorizonError(
            f"{algorithm} cannot play {rounds:,} rounds; leave out its horizon to tune it for them"
        )
    return algorithm.for_rounds(rounds)
