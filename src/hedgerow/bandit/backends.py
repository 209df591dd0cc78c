"""What holds a `Bandit`'s state. `hedgerow.store.backend` has the other implementation."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol, Self

from hedgerow.core import serialization
from hedgerow.core.state import BanditState, Clock


class Backend(Protocol):
    @property
    def locked(self) -> AbstractContextManager[Any]:
        """While this is held, `state` is current and nobody else changes it. What changes is then kept."""

    @property
    def state(self) -> BanditState: ...

    def reading(self, *, slow: bool = False) -> AbstractContextManager[BanditState]:
        """Yield a current state that the block only reads. A store then keeps no writer waiting, even if `slow`."""

    def allow_long_work(self) -> None:
        """Keep the lock that is held from timing out."""

    def recipe(self) -> tuple[Any, ...]:
        """Return a function, followed by its arguments, that makes a copy of this backend."""

    def describe(self) -> str:
        """Return the end of the bandit's `repr`."""


class MemoryBackend:
    def __init__(self, state: BanditState, clock: Clock | None) -> None:
        self.state, self._clock, self.locked = state, clock, threading.RLock()

    @classmethod
    def load(cls, saved: str | os.PathLike[str] | bytes, clock: Clock | None) -> Self:
        return cls(serialization.read(saved, clock), clock)

    @contextmanager
    def reading(self, *, slow: bool = False) -> Iterator[BanditState]:
        with self.locked:
            yield self.state

    def allow_long_work(self) -> None:
        """The lock never times out."""

    def recipe(self) -> tuple[Any, ...]:
        with self.locked:
            return self.load, serialization.to_bytes(self.state), self._clock

    def describe(self) -> str:
        state = self.state
        sizes = f"{len(state.actions)} actions, {len(state.experts or ())} experts"
        return f": {state.algorithm}, {sizes}, {state.decisions:,} decisions"
