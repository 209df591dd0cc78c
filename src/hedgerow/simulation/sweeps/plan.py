"""Read a sweep and validate all of it before anything runs."""

import hashlib
import itertools
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from hedgerow import __version__, checks
from hedgerow.algorithms import Algorithm, Problem
from hedgerow.environments import Environment
from hedgerow.errors import InputError
from hedgerow.simulation.run import problem_of
from hedgerow.simulation.simulate import MAX_ROUNDS, rounds_to_play, seed_list, tuned
from hedgerow.simulation.sweeps.building import SWEEP_KEYS, build_algorithm, build_environment
from hedgerow.simulation.sweeps.entries import Entry, as_list, check_keys, error_context, flag, read_entries

PlanSource = str | os.PathLike[str] | Mapping[str, Any]

MAX_BYTES = 10_000_000
MAX_RUNS = 5_000_000
DEFAULT_SEEDS = 8


@dataclass(frozen=True)
class GridPoint:
    """One combination of environment, algorithm, rounds and delay. It is run once for each seed."""

    environment_entry: Entry
    algorithm_entry: Entry
    environment: Environment
    algorithm: Algorithm
    problem: Problem
    rounds: int
    delay: int


@dataclass(frozen=True)
class Plan:
    """A validated sweep."""

    points: list[GridPoint]
    seeds: list[int]
    curves: bool
    identity: dict[str, str]  # It holds a digest of each thing that the results depend on.


def read_plan(source: PlanSource) -> Plan:
    """Read a sweep from a TOML file or a dict."""
    if isinstance(source, Mapping):
        return make_plan(msgspec.to_builtins(dict(source), enc_hook=as_builtin), Path())
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a sweep is the path of a TOML file, or a dict, not {type(source).__name__}")
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    with error_context(path.name):
        return make_plan(read_toml(path), path.parent)


def as_builtin(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, range | os.PathLike):
        return list(value) if isinstance(value, range) else os.fspath(value)
    raise InputError(f"a sweep holds names, numbers and lists, not {value!r:.80}")


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is over {MAX_BYTES:,} bytes; name a large table with file = instead")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text, as TOML must be") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid TOML: {error}") from None


def make_plan(given: dict[str, Any], folder: Path) -> Plan:
    """Validate a sweep's settings and build its grid. Tables' files are relative to `folder`."""
    check_keys(given, [*SWEEP_KEYS, "environments"], ["environments"])
    environments = read_entries("environment", given["environments"])
    built = [build_environment(entry, folder) for entry in environments]
    algorithms = read_entries("algorithm", given.get("algorithms", []))
    learners = [(entry, build_algorithm(entry)) for entry in algorithms]
    lengths = whole_numbers("rounds", given["rounds"], 1) if "rounds" in given else []
    delays = whole_numbers("delay", given.get("delay", 0), 0)
    seeds = seed_list(given.get("seeds", DEFAULT_SEEDS))
    curves = flag("curves", given.get("curves", False))
    checks.whole("a seed", max(seeds), 0, 2**63 - 1)
    runs = len(environments) * len(algorithms) * max(len(lengths), 1) * len(delays) * len(seeds)
    if runs > MAX_RUNS:
        raise InputError(f"it has {runs:,} runs, and the most is {MAX_RUNS:,}")

    grid, tables = [], []
    for entry, environment in zip(environments, built, strict=True):
        if "file" in entry.settings:
            tables.append(array_digests(environment))
        with error_context(f"environment {entry.label}"):
            problem = problem_of(environment.start(seeds[0]))
            for rounds, (named, learner) in itertools.product(rounds_for(environment, lengths), learners):
                with error_context(f"algorithm {named.label}"):
                    algorithm = tuned(learner, rounds)
                    start = algorithm.start_restricted if environment.restricted else algorithm.start
                    start(problem)  # An unsupported combination fails now, not hours later.
                grid += [GridPoint(entry, named, environment, algorithm, problem, rounds, d) for d in delays]
    parts = {
        "hedgerow release": __version__,
        "algorithms": algorithms,
        "environments": environments,
        "table contents": tables,
        "rounds": lengths,
        "seeds": seeds,
        "delay": delays,
        "curves": curves,
    }
    identity = {name: digest(msgspec.json.encode(part, order="sorted")) for name, part in parts.items()}
    return Plan(grid, seeds, curves, identity)


def whole_numbers(name: str, given: Any, low: int) -> list[int]:
    """Return one number or several as a list of ints. A float such as 1e6 is accepted if it is whole."""
    values = [int(one) if isinstance(one, float) and one.is_integer() else one for one in as_list(given)]
    values = [checks.whole(name, value, low, MAX_ROUNDS) for value in values]
    if not values or len(set(values)) < len(values):
        raise InputError(f"{name} must be a number, or a list of numbers with none repeated")
    return values


def rounds_for(environment: Environment, lengths: list[int]) -> list[int]:
    """Return the run lengths for `environment`: those of the sweep, or else its own."""
    if environment.rounds is None and not lengths:
        raise InputError("it never ends, so give the sweep its rounds = ...")
    return [rounds_to_play(environment, rounds) for rounds in lengths] or [environment.rounds or 0]


def array_digests(environment: Environment) -> list[Any]:
    """Return digests of the environment's arrays, which do not change when a table is merely saved again."""
    arrays = [value for value in vars(environment).values() if isinstance(value, np.ndarray)]
    return [(array.shape, digest(array)) for array in arrays]


def digest(data: Any) -> str:
    return hashlib.sha256(data).hexdigest()
