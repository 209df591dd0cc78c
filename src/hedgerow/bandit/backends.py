"""What holds a `Bandit`'s state. `hedgerow.store.backend` has the other implementation."""

import os
import threading
from collections.abc import Callable
from typing import Any, Protocol, Self, TypeVar

from hedgerow.core import serialization
from hedgerow.core.state import BanditState, Clock

Result = TypeVar("Result")


class Backend(Protocol):
    def run(
        self, operation: Callable[[BanditState, Any], Result], argument: Any = None, slow: bool = False
    ) -> Result:
        """Call `operation` on the current state, under a lock, and keep what it changes.

        `slow` says that it may take minutes, so the lock must not time out.
        """

    def last_seen(self) -> BanditState:
        """Return the state without a lock, for the parts of it that never change."""

    def recipe(self) -> tuple[Any, ...]:
        """Return a function, followed by its arguments, that makes a copy of this backend."""

    def describe(self) -> str:
        """Return the end of the bandit's `repr`."""


class MemoryBackend:
    def __init__(self, state: BanditState, clock: Clock | None) -> None:
        self.state, self._clock, self._lock = state, clock, threading.RLock()

    @classmethod
    def load(cls, saved: str | os.PathLike[str] | bytes, clock: Clock | None) -> Self:
        return cls(serialization.read(saved, clock), clock)

    def run(
        self, operation: Callable[[BanditState, Any], Result], argument: Any = None, slow: bool = False
    ) -> Result:
        with self._lock:
            return operation(self.state, argument)

    def last_seen(self) -> BanditState:
        return self.state

    def recipe(self) -> tuple[Any, ...]:
        with self._lock:
            return self.load, serialization.to_bytes(self.state), self._clock

    def describe(self) -> str:
        state = self.state
        sizes = f"{len(state.actions)} actions, {len(state.experts or ())} experts"
        return f": {state.algorithm}, {sizes}, {state.decisions:,} decisions"
