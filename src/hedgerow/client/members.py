"""The names of a bandit's experts and actions, which a client needs to read arrays and frames."""

from contextlib import suppress
from typing import Any

import numpy as np

from hedgerow.client.breaker import CircuitBreaker
from hedgerow.client.exchange import Exchange
from hedgerow.client.transport import Transport
from hedgerow.core.types import Name
from hedgerow.data.request_frames import FrameReader, Members
from hedgerow.errors import InputError
from hedgerow.protocol import messages as m


class NamesNeededError(Exception):
    """A frame cannot be read until the service has been asked for the current names."""


class KnownMembers:
    """The names that the service last gave. They can be kept because a position never changes."""

    def __init__(self, transport: Transport, breaker: CircuitBreaker) -> None:
        self._transport, self._breaker, self._frames = transport, breaker, FrameReader()
        self.experts: list[Name] = []
        self.actions: list[Name] = []

    def note(self, described: m.BanditResponse) -> m.BanditResponse:
        self.experts, self.actions = list(described.experts or ()), list(described.actions)
        return described

    async def refresh(self, deadline: float | None = None) -> m.BanditResponse:
        exchange = Exchange("GET", "", None, m.BanditResponse, deadline=deadline)
        return self.note(await self._breaker.send(exchange))

    async def with_names(self, positions: Any, deadline: float | None) -> list[Name | None]:
        """Replace an integer array of positions with names, because JSON's numbers are read as names."""
        positions = positions.tolist()
        if (highest := max(positions, default=0)) >= len(self.actions):
            await self.refresh(deadline)
        if highest >= len(names := self.actions) or min(positions, default=0) < -1:
            raise InputError(f"an action's position is from 0 to {len(names) - 1}, or -1 to abstain")
        return [None if position < 0 else names[position] for position in positions]

    async def prepare_for(self, eligible: Any, deadline: float | None) -> None:
        """Learn the names while the service is up, if a fallback would need them to read `eligible`."""
        items = list(eligible) if np.iterable(eligible) else []
        if items and not isinstance(items[0], str):
            needed = len(items) if isinstance(items[0], bool | np.bool_) else 1
            if len(self.actions) < needed:
                await self.refresh(deadline)

    async def rows(self, frame: Any, deadline: float | None) -> list[Any]:
        """Return a dict by expert for each row of a frame."""
        with suppress(NamesNeededError):
            return await self._read(frame, need_names)
        await self.refresh(deadline)
        return await self.rows_offline(frame)

    async def rows_offline(self, frame: Any) -> list[Any]:
        """Do as `rows` does with the names that are known. If none are, the rows stay as the frame has them."""
        if self.actions:
            return await self._read(frame, lambda: (self.experts, self.actions))
        if hasattr(frame, "to_dicts"):
            return list(frame.to_dicts())
        return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))

    async def _read(self, frame: Any, get_members: Any) -> list[Any]:
        rows: list[Any] = await self._transport.compute(self._frames.rows, frame, get_members)
        return rows


def need_names() -> Members:
    raise NamesNeededError


def is_frame(batch: Any) -> bool:
    return hasattr(batch, "to_dicts") or hasattr(batch, "iterrows")


def is_positions(given: Any) -> bool:
    return isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "iu"
