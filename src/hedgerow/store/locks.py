"""Locks between the threads of one process."""

import threading
from _thread import LockType
from collections import deque

LOCK_TIMEOUT = 60.0  # A writer waits this many seconds for another.


class FairLock:
    """A lock that is handed to the thread that has waited longest."""

    def __init__(self) -> None:
        self._guard, self._queue = threading.Lock(), deque[LockType]()  # The first in the queue holds it.

    def acquire(self, timeout: float) -> bool:
        turn, is_held = threading.Lock(), False
        try:
            with self._guard:
                if self._queue:
                    turn.acquire()
                self._queue.append(turn)
            is_held = turn.acquire(timeout=timeout)
        finally:
            if not is_held:
                self._leave(turn)
        return is_held

    def release(self) -> None:
        self._leave(self._queue[0])

    def _leave(self, turn: LockType) -> None:
        with self._guard:
            was_first = self._queue[0] is turn
            self._queue.remove(turn)
            if was_first and self._queue:
                self._queue[0].release()


class ForkGate:
    """Threads are inside it while they use a store. A fork waits for them, or its child would inherit their locks."""

    def __init__(self) -> None:
        self._changed, self._depths, self._forks = threading.Condition(), dict[int, int](), 0

    def __enter__(self) -> None:
        thread = threading.get_ident()
        with self._changed:
            while self._forks and thread not in self._depths:
                self._changed.wait()
            self._depths[thread] = self._depths.get(thread, 0) + 1

    def __exit__(self, *error: object) -> None:
        thread = threading.get_ident()
        with self._changed:
            if depth := self._depths.pop(thread) - 1:
                self._depths[thread] = depth
            elif self._forks:
                self._changed.notify_all()

    def close(self) -> None:
        """Keep other threads out, and wait for those inside. If this one is inside, they may be waiting for it."""
        with self._changed:
            self._forks += 1
            if threading.get_ident() not in self._depths:
                self._changed.wait_for(lambda: not self._depths, LOCK_TIMEOUT)

    def reopen(self) -> None:
        with self._changed:
            self._forks -= 1
            self._changed.notify_all()

    def reopen_in_child(self) -> None:
        self._changed, self._forks = threading.Condition(), 0
        self._depths = {
            thread: depth for thread, depth in self._depths.items() if thread == threading.get_ident()
        }


IN_USE = ForkGate()
