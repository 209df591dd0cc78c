"""The saved form of a bandit: a zip of NumPy arrays, named by their place in the engine, and a JSON header."""

import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from hedgerow.algorithms import lookup
from hedgerow.bandit.assembly import live_numbers, oldest_remembered, rings_for
from hedgerow.bandit.ids import Claim
from hedgerow.bandit.machine import Machine
from hedgerow.core.settings import Settings
from hedgerow.core.types import Name
from hedgerow.errors import InputError, StorageError
from hedgerow.kernels.engine import Engine
from hedgerow.kernels.evidence.tallies import DUEL

if TYPE_CHECKING:
    from hedgerow.bandit.bandit import Bandit

FORMAT = 1
RINGS = ("entries", "picks", "shares", "memos", "chances")


class Version(msgspec.Struct):
    format: int


class Header(Version):
    algorithm: str
    algorithm_settings: dict[str, Any]
    seed: int
    settings: Settings
    actions: list[Name | bool]
    experts: list[Name | bool] | None
    retired_actions: list[int]
    retired_experts: list[int]
    priors: list[float] | None
    form: int
    claims: dict[str, Claim]


def write(bandit: "Bandit", file: IO[bytes]) -> None:
    machine = bandit._machine
    bandit._ids.forget_before(oldest_remembered(machine.engine.ledger))
    machine.judge.catch_up(machine.engine.ledger)
    header = header_of(bandit, dict(bandit._ids.claims))
    arrays: dict[str, Any] = dict(fixed_arrays(machine.engine))
    arrays |= arrays_in("evidence", machine.judge.evidence)
    arrays |= {name: ring[slots] for name, ring, slots in ring_slots(machine.engine)}
    np.savez(file, allow_pickle=False, header=np.frombuffer(msgspec.json.encode(header), np.uint8), **arrays)


def header_of(bandit: "Bandit", claims: dict[str, Claim]) -> Header:
    machine, experts = bandit._machine, bandit._experts
    return Header(
        format=FORMAT,
        algorithm=bandit.algorithm.name,
        algorithm_settings=bandit.algorithm.settings,
        seed=bandit.seed,
        settings=bandit.settings,
        actions=bandit._actions.names,
        experts=None if experts is None else experts.names,
        retired_actions=np.flatnonzero(bandit._actions.retired).tolist(),
        retired_experts=np.flatnonzero(experts.retired).tolist() if experts else [],
        priors=None if machine.problem.priors is None else machine.problem.priors.tolist(),
        form=machine.form,
        claims=claims,
    )


def read(
    cls: type["Bandit"], source: str | os.PathLike[str] | IO[bytes], clock: Callable[[], float] | None
) -> "Bandit":
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the saved bandit"
    try:
        with np.lib.npyio.NpzFile(source) as arrays:  # type: ignore[arg-type]
            text = arrays["header"].tobytes()
            if (format := msgspec.json.decode(text, type=Version).format) != FORMAT:
                raise StorageError(f"{name} has format {format}, which needs a newer hedgerow than this one")
            return restore(cls, msgspec.json.decode(text, type=Header), arrays, clock)
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except (zipfile.BadZipFile, ValueError, KeyError, IndexError, EOFError, OSError, RuntimeError) as error:
        raise StorageError(f"{name} is damaged, or is not a saved bandit: {error}") from None


def restore(cls: type["Bandit"], header: Header, arrays: Any, clock: Callable[[], float] | None) -> "Bandit":
    algorithm = lookup(header.algorithm)(**header.algorithm_settings)
    bandit = cls(header.actions, header.experts, algorithm, header.seed, clock=clock)
    bandit.settings = header.settings
    problem = replace(
        bandit._machine.problem, priors=None if header.priors is None else np.array(header.priors)
    )
    machine = bandit._machine = Machine(algorithm, problem, header.settings, header.seed)
    duels = len(arrays["evidence.duels"])
    machine.judge.evidence = machine.judge.evidence._replace(
        duels=np.zeros(duels, DUEL), leads=np.zeros((3, duels, problem.experts))
    )
    for name, array in [*fixed_arrays(machine.engine), *arrays_in("evidence", machine.judge.evidence)]:
        array[...] = matching(arrays, name, array.shape, array.dtype)
    whole, remembered = (len(numbers) + 1 for numbers in live_numbers(machine.engine.ledger))
    rounds = rings_for(whole, remembered, problem, algorithm.memo_size(problem), header.form)
    machine.engine = machine.engine._replace(ledger=machine.engine.ledger._replace(rounds=rounds))
    machine.form = header.form
    for name, ring, slots in ring_slots(machine.engine):
        ring[slots] = matching(arrays, name, (len(slots), *ring.shape[1:]), ring.dtype)
    bandit._actions.retired[header.retired_actions] = True
    if bandit._experts:
        bandit._experts.retired[header.retired_experts] = True
        machine.set_retired(bandit._experts.retired)
    bandit._set_rosters(bandit._experts, bandit._actions)
    bandit._ids.claims.update(header.claims)
    if clock is None:  # a clock that was set back must not hold the windows open
        bandit._epoch += max(float(machine.tally["now"]) - bandit._now(), 0.0)
    return bandit


def matching(arrays: Any, name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    saved: NDArray[Any] = arrays[name]
    if saved.shape != shape or saved.dtype.names != dtype.names:
        raise ValueError(f"{name} does not fit the bandit that the header describes")
    return saved


def fixed_arrays(engine: Engine) -> Iterator[tuple[str, NDArray[Any]]]:
    """Every array whose shape follows from the header."""
    for name, part in engine._asdict().items():
        if name not in ("ledger", "retired"):
            yield from arrays_in(name, part)
    yield from arrays_in("ledger", engine.ledger._replace(rounds=None))  # type: ignore[arg-type]


def arrays_in(name: str, part: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    if isinstance(part, np.ndarray):
        yield name, part
    elif isinstance(part, tuple):
        for field, inner in zip(getattr(part, "_fields", range(len(part))), part, strict=True):
            yield from arrays_in(f"{name}.{field}", inner)


def ring_slots(engine: Engine) -> Iterator[tuple[str, NDArray[Any], NDArray[Any]]]:
    """Each ring, and its slots that are in use, oldest first."""
    whole, remembered = live_numbers(engine.ledger)
    for name in RINGS:
        ring = getattr(engine.ledger.rounds, name)
        yield f"rounds.{name}", ring, (remembered if name == "entries" else whole) % len(ring)


def replace_file(path: str | os.PathLike[str], fill: Callable[[IO[bytes]], None]) -> None:
    """Write beside `path`, flush to disk, and only then take its name."""
    target = Path(path).resolve()
    if target.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if not target.parent.is_dir():
        raise InputError(f"there is no folder {target.parent} to write {target.name} in")
    handle, temporary = tempfile.mkstemp(prefix=f".{target.name}.", dir=target.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            fill(file)
            file.flush()
            os.fsync(handle)
        Path(temporary).replace(target)
    finally:
        Path(temporary).unlink(missing_ok=True)
