"""Withdrawals and rewards that the service has yet to receive, and the background worker that sends them."""

import logging
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from hedgerow.client.bodies import decision_path
from hedgerow.client.exchange import OUTAGE, Exchange
from hedgerow.client.transport import Transport
from hedgerow.errors import InputError, UnknownBanditError, UnknownDecisionError
from hedgerow.protocol import messages as m

CAPACITY = 100_000  # This limits the withdrawals, and separately the rewards.
BATCH = 100  # This many rewards go in one request.

# The rest are in seconds.
TICK = 0.05  # The worker looks this often for something to send.
RETRY = 0.5  # It waits this long after a failure.
HOLD = 2.0  # Rewards wait this long after an outage, so that other processes' withdrawals arrive first.
LINGER = 120.0  # A request may still be in flight for this long after the service first said "unknown".
MAX_RECHECK = 5.0  # The pause between questions about such a request grows to this.
GIVE_UP = 3600.0  # After an outage this long the worker stops, until the client is used again.

log = logging.getLogger("hedgerow.client")


@dataclass
class Withdrawal:
    """The decisions of one request. The service has made either all of them or none."""

    ids: deque[str]
    due: float = -math.inf
    unknown_since: float = math.inf


class Outbox:
    """What a client still has to tell the service. It has one worker, which runs only while there is work."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._reset()

    def _reset(self) -> None:
        self._pid, self._lock = os.getpid(), threading.Lock()
        self._withdrawals: deque[Withdrawal] = deque()
        self._unserved: set[str] = set()  # These are the ids in the withdrawals, less the reclaimed ones.
        self._rewards: deque[dict[str, Any]] = deque()
        self._is_running: Callable[[], bool] | None = None
        self._is_closing = self._has_overflowed = False
        self._answered_at = -math.inf

    def withdraw(self, ids: Iterable[Any]) -> bool:
        """Cancel the decisions of one request in the background, and return whether there was room."""
        keys = deque(map(str, ids))
        with self._own_lock():
            held = max(len(self._unserved), len(self._withdrawals))
            if has_room := self._has_room(held + len(keys)):
                self._unserved.update(keys)
                self._withdrawals.append(Withdrawal(keys))
        self.resume()
        return has_room

    def is_withdrawing(self, id: Any) -> bool:
        return bool(self._unserved) and str(id) in self._unserved

    def reclaim(self, ids: Iterable[Any]) -> None:
        """Stop withdrawing these decisions, because a repeated request has received them."""
        if self._unserved:
            self._unserved.difference_update(map(str, ids))

    def report(self, rewards: list[dict[str, Any]]) -> bool:
        """Send these rewards in the background, and return whether there was room."""
        with self._own_lock():
            if has_room := self._has_room(len(self._rewards) + len(rewards)):
                self._rewards.extend(rewards)
        self.resume()
        return has_room

    def resume(self) -> None:
        """Start the worker, if there is work and it is not running."""
        if self._has_work():
            with self._own_lock():
                if self._has_work() and not (self._is_running and self._is_running()):
                    self._is_closing = False
                    self._is_running = self._transport.spawn(self._work())

    async def close(self, seconds: float) -> None:
        """Have the worker try everything once more and stop. Wait until the service is silent for `seconds`."""
        self.resume()
        self._is_closing, started = True, time.monotonic()
        while (is_running := self._is_running) and is_running():
            if time.monotonic() > max(started, self._answered_at) + seconds:
                break
            await self._transport.sleep(TICK / 10)
        if self._unserved or self._rewards:
            message = "The client was closed with %d withdrawals unconfirmed and %d rewards unsent."
            log.warning(message, len(self._unserved), len(self._rewards))

    def _own_lock(self) -> threading.Lock:
        # A forked child leaves the parent's work to the parent.
        if self._pid != os.getpid():
            self._reset()
        return self._lock

    def _has_work(self) -> bool:
        return bool(self._withdrawals or self._rewards)

    def _has_room(self, needed: int) -> bool:
        if needed > CAPACITY and not self._has_overflowed:
            self._has_overflowed = True
            log.warning("Too much is waiting for %s, so new reports are dropped.", self._transport.url)
        return needed <= CAPACITY

    async def _work(self) -> None:
        started, retry_at, up_since = time.monotonic(), -math.inf, math.inf
        while True:
            now, is_last = time.monotonic(), self._is_closing
            if is_last or now >= retry_at:
                try:
                    await self._send_withdrawals(math.inf if is_last else now)
                    if is_last or now >= up_since + HOLD:
                        await self._send_rewards()
                        up_since = math.inf
                    elif self._rewards and up_since == math.inf:
                        # An empty batch shows whether the service is back.
                        await self._post([])
                        up_since = time.monotonic()
                except (*OUTAGE, InputError):
                    retry_at, up_since = time.monotonic() + RETRY, math.inf
            with self._lock:
                if is_last or not self._has_work() or now > max(started, self._answered_at) + GIVE_UP:
                    self._is_running, self._has_overflowed = None, False
                    return
            await self._transport.sleep(TICK)

    async def _send_withdrawals(self, due_by: float) -> None:
        for _ in range(len(self._withdrawals)):
            first = self._withdrawals[0]
            is_done = first.due <= due_by and await self._send_withdrawal(first)
            with self._lock:
                if is_done:
                    self._withdrawals.popleft()
                else:
                    self._withdrawals.rotate(-1)

    async def _send_withdrawal(self, withdrawal: Withdrawal) -> bool:
        """Cancel the decisions, and return whether nothing remains to be done about them."""
        while ids := withdrawal.ids:
            try:
                if ids[0] in self._unserved:
                    await self._send("DELETE", decision_path(ids[0]), None, m.RewardResponse)
            except UnknownDecisionError:
                now = time.monotonic()
                withdrawal.unknown_since = min(withdrawal.unknown_since, now)
                if (waited := now - withdrawal.unknown_since) < LINGER:
                    withdrawal.due = now + min(waited / 2, MAX_RECHECK)
                    return False
                self._unserved.difference_update(ids)
                break
            except InputError as error:
                log.warning("The service refused a withdrawal: %s", error)
            self._unserved.discard(ids.popleft())
        return True

    async def _send_rewards(self) -> None:
        while self._rewards:
            with self._lock:
                batch = list(islice(self._rewards, BATCH))
            try:
                await self._post(batch)
                done = range(len(batch))
            except UnknownBanditError:
                raise
            except InputError as error:
                # One row refuses the whole batch, so the others go again without it.
                done = range(len(batch)) if error.row is None else range(error.row, error.row + 1)
                if not isinstance(error, UnknownDecisionError):
                    log.warning("The service refused a queued reward: %s", error)
            with self._lock:
                for row in reversed(done):
                    del self._rewards[row]

    async def _post(self, rewards: list[dict[str, Any]]) -> None:
        await self._send("POST", "/batch/rewards", {"rewards": rewards}, m.RewardBatchResponse)

    async def _send(self, method: str, path: str, body: Any, returns: type[Any]) -> None:
        deadline = time.monotonic() + self._transport.timeout
        try:
            await self._transport.send(
                Exchange(method, path, body, returns, deadline=deadline, repeats=False)
            )
        except InputError:
            self._answered_at = time.monotonic()
            raise
        self._answered_at = time.monotonic()

    def __reduce__(self) -> tuple[type["Outbox"], tuple[Transport]]:
        # A copy leaves the work to the original.
        return Outbox, (self._transport,)
