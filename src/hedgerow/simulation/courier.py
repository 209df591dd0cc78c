"""How an environment reaches an executor's workers. A large one travels once to each."""

import asyncio
import functools
import pickle
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hedgerow.environments import Environment
from hedgerow.errors import InputError, MissingExtraError, WorkerError

LARGE_BYTES = 100_000
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Courier:
    executor: Executor
    send_ahead: Callable[[Environment], Any] = lambda environment: environment

    def wrap(self, environment: Environment) -> Any:
        """What a task carries: a small environment itself, and a reference to a large one."""
        size = sum(getattr(value, "nbytes", 0) for value in vars(environment).values())
        return self.send_ahead(environment) if size >= LARGE_BYTES else environment


def courier_for(executor: Any, stack: ExitStack) -> Courier:
    """What is sent ahead lasts as long as `stack`."""
    if isinstance(executor, ProcessPoolExecutor):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hedgerow-")))
        return Courier(executor, functools.partial(Parcel.pack, folder))
    if dask := sys.modules.get("distributed"):
        if isinstance(executor, dask.Client):
            executor = executor.get_executor(pure=False)
        if isinstance(executor, dask.cfexecutor.ClientExecutor):
            stack.enter_context(dask_errors(executor._client))
            return Courier(executor, functools.partial(place_on_cluster, executor._client))
    if not hasattr(executor, "submit") or isinstance(executor, type):
        raise InputError(f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}")
    return Courier(executor)


@dataclass(frozen=True)
class Parcel:
    """An environment in a private temporary file, which each process of a pool reads once."""

    path: Path

    @staticmethod
    def pack(folder: Path, environment: Environment) -> "Parcel":
        with (path := folder / uuid.uuid4().hex).open("wb") as file:
            pickle.dump(environment, file, pickle.HIGHEST_PROTOCOL)
        return Parcel(path)

    @functools.lru_cache(maxsize=1)  # noqa: B019 - the environment is meant to outlive the task
    def open(self) -> Any:
        with self.path.open("rb") as file:
            return pickle.load(file)


def place_on_cluster(client: Any, environment: Environment) -> Any:
    """As a task, not as scattered data: the scheduler can then restore it whichever workers die."""
    import dask.config

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
        return client.submit(hold_environment, environment, pure=False)


def hold_environment(environment: Environment) -> Environment:
    return environment


@contextmanager
def dask_errors(client: Any) -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except KilledWorker as error:
        raise WorkerError("a run killed each worker that tried it; they may need more memory") from error
    except Exception as error:
        if client.status == "running":
            raise
        raise WorkerError("the connection to the Dask scheduler was lost") from error


def connect(address: str) -> Any:
    """A client of a running Dask scheduler."""
    try:
        from distributed import Client, Security, comm
    except ImportError:
        raise MissingExtraError("Running on a cluster", "dask") from None

    async def knock() -> None:  # a Client that failed to connect would hang on its way out
        security = Security().get_connection_args("client")
        await (await comm.connect(address, timeout=CONNECT_SECONDS, **security)).close()

    try:
        asyncio.run(knock())
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError:
        raise InputError(f"a scheduler's address looks like tcp://HOST:8786, not {address!r}") from None
    except OSError:
        raise InputError(f"no Dask scheduler answered at {address}") from None
