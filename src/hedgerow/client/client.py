"""`Client`, which runs the verbs in the calling thread."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self

import numpy as np
from numpy.typing import NDArray

from hedgerow.client.blocking_transport import BlockingTransport, finish
from hedgerow.client.fallback import FallbackRule
from hedgerow.client.transport import T
from hedgerow.client.verbs import Verbs
from hedgerow.core.types import Counts, Name

P = ParamSpec("P")


class BlockingVerbs(Verbs):
    def _new_transport(self, *settings: Any) -> BlockingTransport:
        return BlockingTransport(*settings)


def blocking(
    verb: Callable[Concatenate[Verbs, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    """Return a method of `Client` that runs the verb to its end. It has the verb's signature and docstring."""

    @functools.wraps(verb)
    def method(client: "Client", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return finish(verb(client._verbs, *arguments, **keywords))  # noqa: SLF001

    return method


def chained(verb: Callable[Concatenate["Client", P], Any]) -> Callable[Concatenate["Client", P], "Client"]:
    """Return a method that does as `verb` does, and then returns the client."""

    @functools.wraps(verb)
    def method(client: "Client", /, *arguments: P.args, **keywords: P.kwargs) -> "Client":
        verb(client, *arguments, **keywords)
        return client

    return method


class Client:
    """A bandit in a running `hedgerow serve`, with the methods and errors of `Bandit`.

    A client can be shared by threads, inherited by a forked process, and pickled. It repeats failed requests,
    which is safe because each decision carries an id and each reward is learned only once.

    Every method that calls the service can also raise `UnknownBanditError` if there is no such bandit, and
    `ServiceError` or `StorageError` if it still fails after `patience` seconds. A request that the service
    will not serve, such as one with a wrong token, raises `ServiceError` at once.

    Args:
        url: The service's address, such as "http://127.0.0.1:8000". It may end in a proxy's path prefix.
        name: The bandit's name.
        token: The bearer token. The default is the environment variable HEDGEROW_TOKEN.
        timeout: The seconds that an attempt waits to connect, and then for each part of the response.
        patience: The seconds for which failed attempts are repeated.
        fallback: What `choose` serves if the service fails: an action, or a function that is given the advice
            and returns an action or probabilities. If that is not eligible, the first eligible action is
            served. A fallback's reward is not learned. Other rewards are queued while the service is down.
        deadline: The most seconds that `choose`, `update`, `cancel` and their batches wait for the service.
            After that they fall back, or raise `ServiceError` if there is no fallback. A decision that did not
            arrive in time is withdrawn in the background. The default is 1 with a fallback, and none without.

    Raises:
        InputError: An argument is invalid.

    Example:
        No connection is made until the first request.

        >>> import hedgerow as hr
        >>> hr.Client("http://127.0.0.1:8000", "routing")
        <Client of 'routing' at http://127.0.0.1:8000>
    """

    def __init__(
        self,
        url: str,
        name: str,
        *,
        token: str | None = None,
        timeout: float = 10.0,
        patience: float = 30.0,
        fallback: FallbackRule | None = None,
        deadline: float | None = None,
    ) -> None:
        self.name = name
        self._verbs = BlockingVerbs(
            url, name, token=token, timeout=timeout, patience=patience, fallback=fallback, deadline=deadline
        )

    create = chained(blocking(Verbs.create))
    choose = blocking(Verbs.choose)
    choose_many = blocking(Verbs.choose_many)
    update = blocking(Verbs.update)
    update_many = blocking(Verbs.update_many)
    cancel = blocking(Verbs.cancel)
    configure = blocking(Verbs.configure)
    warm_start = blocking(Verbs.warm_start)
    add_expert = blocking(Verbs.add_expert)
    retire_expert = blocking(Verbs.retire_expert)
    add_action = blocking(Verbs.add_action)
    retire_action = blocking(Verbs.retire_action)
    set_floor = blocking(Verbs.set_floor)
    set_explore = blocking(Verbs.set_explore)
    leaderboard = blocking(Verbs.leaderboard)
    verdict = blocking(Verbs.verdict)
    lift = blocking(Verbs.lift)
    fetch = blocking(Verbs.fetch)
    close = blocking(Verbs.close)

    @property
    def actions(self) -> list[Name]:
        """The actions' names, in the order that arrays use. Retired actions keep their positions."""
        return finish(self._verbs.actions)

    @property
    def experts(self) -> list[Name] | None:
        """The experts' names, in the order that arrays use, or None if the bandit has no experts."""
        return finish(self._verbs.experts)

    @property
    def weights(self) -> NDArray[np.float64]:
        """The learner's distribution over the experts, or over the actions if there are no experts."""
        return finish(self._verbs.weights)

    @property
    def counts(self) -> Counts:
        """The counts of `Bandit.counts`, plus "unknown" and "invalid" for the rewards that were refused."""
        return finish(self._verbs.counts)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client of {self.name!r} at {self._verbs.url}>"
