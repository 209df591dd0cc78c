"""Telling the user of a bandit in memory that its window has become shorter."""

import math
import warnings

from hedgerow.core.settings import Settings
from hedgerow.kernels.ledger import Ledger
from hedgerow.phrases import count, duration

ENDLESS = 1e10  # With a window of this many seconds, a `max_pending` that was given is the intended limit.


class EvictionAlarm:
    """It warns before the first eviction, and again whenever the window has halved."""

    def __init__(self, settings: Settings, *, is_on: bool) -> None:
        self.is_on = is_on and not (settings.max_pending and settings.window > ENDLESS)
        self._window, self._reported = settings.window, math.inf

    def would_evict(self, ledger: Ledger, room: int = 1) -> bool:
        is_full = ledger.counts["pending"] + room > ledger.policy["max_pending"]
        return self.is_on and bool(is_full or ledger.cursor["oldest_pending"] < ledger.policy["first_kept"])

    def check(self, ledger: Ledger, now: float, room: int = 1) -> None:
        """Warn if making room for `room` decisions will evict. The windows that have passed must be closed."""
        if not self.would_evict(ledger, room):
            return
        pending, policy = int(ledger.counts["pending"]), ledger.policy
        is_full = pending + room > policy["max_pending"]
        policy["must_warn"], waited = False, max(now - ledger.cursor["oldest_time"], 0.0)
        if max(waited, 1.0) < self._reported / 2:
            self._reported = waited
            cause = "which is max_pending" if is_full else "which is all that it keeps in memory"
            warnings.warn(
                f"the bandit has {count(pending, 'pending decision')}, {cause}, so its window is now about "
                f"{duration(waited)} instead of {duration(self._window)}, and later rewards are refused as late. "
                f"{'Raise max_pending, shorten' if is_full else 'Shorten'} the window, or give the bandit a store",
                RuntimeWarning,
                stacklevel=1,
            )
