"""Send an environment to an executor's workers, so that a large one is sent only once to each."""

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
class Broadcaster:
    """An executor, and the function that makes a large environment available to its workers."""

    executor: Executor
    broadcast: Callable[[Environment], Any] = lambda environment: environment

    def wrap(self, environment: Environment) -> Any:
        """Return what a task should carry: a small environment itself, or a reference to a large one."""
        size = sum(getattr(value, "nbytes", 0) for value in vars(environment).values())
        return self.broadcast(environment) if size >= LARGE_BYTES else environment


def broadcaster_for(executor: Any, stack: ExitStack) -> Broadcaster:
    """Return the broadcaster that suits `executor`. Its files are deleted when `stack` closes."""
    if isinstance(executor, ProcessPoolExecutor):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hedgerow-")))
        return Broadcaster(executor, functools.partial(PickledEnvironment.dump, folder))
    if dask := sys.modules.get("distributed"):
        if isinstance(executor, dask.Client):
            executor = executor.get_executor(pure=False)
        if isinstance(executor, dask.cfexecutor.ClientExecutor):
            client = executor._client  # noqa: SLF001 - Dask offers no public access to it
            stack.enter_context(dask_errors(client))
            return Broadcaster(executor, functools.partial(broadcast_to_cluster, client))
    if not hasattr(executor, "submit") or isinstance(executor, type):
        raise InputError(f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}")
    return Broadcaster(executor)


@dataclass(frozen=True)
class PickledEnvironment:
    """An environment in a private temporary file, which each process of a pool reads only once."""

    path: Path

    @staticmethod
    def dump(folder: Path, environment: Environment) -> "PickledEnvironment":
        with (path := folder / uuid.uuid4().hex).open("wb") as file:
            pickle.dump(environment, file, pickle.HIGHEST_PROTOCOL)
        return PickledEnvironment(path)

    @functools.lru_cache(maxsize=1)  # noqa: B019 - later tasks in this process reuse the environment
    def load(self) -> Any:
        with self.path.open("rb") as file:
            return pickle.load(file)


def broadcast_to_cluster(client: Any, environment: Environment) -> Any:
    """Return a Dask future that holds `environment`.

    It is submitted as a task, not scattered, so that the scheduler can restore it when workers die.
    """
    import dask.config

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
        return client.submit(identity, environment, pure=False)


def identity(environment: Environment) -> Environment:
    return environment


@contextmanager
def dask_errors(client: Any) -> Iterator[None]:
    """Raise `WorkerError` in place of Dask's errors for killed workers and a lost scheduler."""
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
    """Return a client of the running Dask scheduler at `address`."""
    try:
        from distributed import Client, Security, comm
    except ImportError:
        raise MissingExtraError("Running on a cluster", "dask") from None

    # A Client that fails to connect hangs at exit, so the address is tested first.
    async def probe() -> None:
        security = Security().get_connection_args("client")
        await (await comm.connect(address, timeout=CONNECT_SECONDS, **security)).close()

    try:
        asyncio.run(probe())
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError:
        raise InputError(f"a scheduler's address looks like tcp://HOST:8786, not {address!r}") from None
    except OSError:
        raise InputError(f"no Dask scheduler answered at {address}") from None
