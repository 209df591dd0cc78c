"""The verbs that create a bandit and change it."""

import dataclasses
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, Literal, Self

from hedgerow.client.base import BaseClient
from hedgerow.client.bodies import listed
from hedgerow.core.types import Name
from hedgerow.errors import InputError
from hedgerow.protocol import messages as m
from hedgerow.verdict.result import Amount


class ChangingVerbs(BaseClient):
    async def create(
        self,
        /,
        actions: int | Iterable[Name],
        experts: int | Iterable[Name] | None = None,
        algorithm: Any = None,
        seed: int | None = None,
        **settings: Any,
    ) -> Self:
        """Create the bandit, unless it already exists with the same settings.

        Args:
            actions: The number of actions, or their names.
            experts: The number of experts, their names, or None for a bandit without advice.
            algorithm: One of hedgerow's algorithms, as a name, a class or an instance. None means the
                default.
            seed: The seed of the bandit's random draws.
            **settings: Other arguments of `Bandit`, except `clock`, `store` and `name`.

        Returns:
            This client.

        Raises:
            ConflictError: The bandit exists with other settings.
            InputError: A setting is invalid, or exceeds a limit of the service.
        """
        if any(isinstance(names, set | frozenset | Mapping) for names in (actions, experts)):
            raise InputError("actions and experts must each be a count or a list of names")
        if dataclasses.is_dataclass(algorithm):
            instance: Any = algorithm() if isinstance(algorithm, type) else algorithm
            algorithm, settings["algorithm_settings"] = instance.name, instance.settings
        body = {"actions": actions, "experts": experts, "algorithm": algorithm, "seed": seed}
        self._members.note(await self._send(m.BanditResponse, "PUT", "", body | in_seconds(settings)))
        return self

    async def configure(
        self,
        *,
        window: float | timedelta | None = None,
        missing: Literal["worst", "discard"] | float | None = None,
        incumbent: Name | None = None,
        tolerance: Amount | None = None,
        confidence: float | None = None,
        explore: Amount | None = None,
        floors: Mapping[Any, float] | None = None,
    ) -> None:
        """Change settings, and keep what was learned. A setting that is None stays as it is.

        Args:
            window: How long a decision waits for its reward, in seconds or as a `timedelta`.
            missing: What becomes of a decision whose reward does not arrive, as for `Bandit`.
            incumbent: The expert that the others are compared with.
            tolerance: How far short of the best is good enough.
            confidence: The confidence level of the intervals and of the verdict.
            explore: The share of the traffic that is spent on reaching a verdict sooner.
            floors: The share of the traffic that is reserved for each expert, by name.

        Raises:
            InputError: A setting is invalid.
        """
        settings = {"window": window, "missing": missing, "incumbent": incumbent, "tolerance": tolerance}
        settings |= {"confidence": confidence, "explore": explore}
        given = {name: value for name, value in (settings | {"floors": floors}).items() if value is not None}
        await self._send(m.BanditResponse, "PATCH", "", in_seconds(given))

    async def warm_start(self, /, log: Any, policies: Any = None, **reading: Any) -> dict[str, int]:
        """Learn from logged decisions. Sending the same log again does not learn it twice.

        Args:
            log: A Polars or pandas frame, or a dict of columns. It must fit in one request.
            policies: The columns that hold the experts' advice, as for `Bandit.warm_start`.
            **reading: How to read the log: `action`, `reward`, `loss`, `probability`, `missing_reward` and
                `skip_bad_rows`, as for `evaluate`.

        Returns:
            The number of rows that were "learned", and the number that were skipped for each reason.

        Raises:
            InputError: The log is invalid or too large.
        """
        if not isinstance(log, Mapping) and not hasattr(log, "columns"):
            raise InputError("a client's warm start takes a DataFrame or a dict of columns")
        columns = await self._transport.compute(as_text, log)
        body = {"log": columns, "policies": policies} | reading
        return await self._send(dict[str, int], "POST", "/warm-start", body)

    async def add_expert(self, name: Name, *, prior: float | None = None, floor: float = 0.0) -> None:
        """Add an expert, or bring a retired one back.

        Args:
            name: The expert's name.
            prior: Its starting share of the weight. The default is an even share.
            floor: The share of the traffic that is reserved for it.

        Raises:
            ConflictError: An active expert already has this name. If an earlier attempt's response was lost,
                the client assumes that this attempt added the expert, and raises nothing.
            InputError: An argument is invalid, or the algorithm cannot add experts.
        """
        body = {"name": name, "prior": prior, "floor": floor}
        await self._send(m.BanditResponse, "POST", "/experts", body, adds=True)

    async def retire_expert(self, name: Name) -> None:
        """Ignore an expert's advice from now on. Its pending decisions are still learned.

        Args:
            name: The expert's name.

        Raises:
            InputError: There is no such expert, or it is the last active one.
        """
        await self._send(m.BanditResponse, "POST", "/experts/retire", {"name": name})

    async def add_action(self, name: Name) -> None:
        """Add an action, or bring a retired one back.

        Args:
            name: The action's name.

        Raises:
            ConflictError: An active action already has this name. A lost response hides this, as in
                `add_expert`.
            InputError: The name is invalid, or the algorithm cannot add actions.
        """
        await self._send(m.BanditResponse, "POST", "/actions", {"name": name}, adds=True)

    async def retire_action(self, name: Name) -> None:
        """Stop choosing an action. Its pending decisions are still learned.

        Args:
            name: The action's name.

        Raises:
            InputError: There is no such action, or it is the last active one.
        """
        await self._send(m.BanditResponse, "POST", "/actions/retire", {"name": name})

    async def set_floor(self, name: Name, share: float) -> None:
        """Reserve a share of the traffic for an expert.

        Args:
            name: The expert's name, or an action's name if the bandit has no experts.
            share: The share, from 0 to 1.

        Raises:
            InputError: The name or the share is invalid, or the algorithm does not support floors.
        """
        await self._send(m.BanditResponse, "POST", "/floors", {"name": name, "share": share})

    async def set_explore(self, share: Amount) -> None:
        """Change the share of the traffic that is spent on reaching a verdict sooner.

        Args:
            share: The new value of the bandit's `explore` setting.

        Raises:
            InputError: The share is out of range.
        """
        await self._send(m.BanditResponse, "POST", "/explore", {"share": share})


def in_seconds(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings with a `timedelta` window as a number of seconds."""
    if isinstance(window := settings.get("window"), timedelta):
        return settings | {"window": window.total_seconds()}
    return settings


def as_text(log: Any) -> dict[str, list[str | None]]:
    return {
        name: [None if cell is None else str(cell) for cell in listed("a column", log[name])]
        for name in (log if isinstance(log, Mapping) else log.columns)
    }
