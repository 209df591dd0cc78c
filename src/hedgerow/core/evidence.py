"""Keeping a live bandit's evidence up to date, and reading it while rewards are outstanding."""

import math
from typing import Any

import numpy as np

from hedgerow.core.pages import Pages
from hedgerow.kernels.arrays import Floats, Records
from hedgerow.kernels.compiler.jit import bind
from hedgerow.kernels.delay import reported_shares
from hedgerow.kernels.evidence.counting import CLOSED, NEVER, PEEKING, PRESUMING, Counting, count
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.kernels.ledger import PENDING, SKIPPED, Ledger

WIDTH = 5  # An interval is about this wide, divided by the square root of its rounds.
MAX_PENDING_SHARE = 0.25  # At most this share of the counted rounds may be taken at their worst case.
MAX_LAG = 256  # Exploring is aimed by a preview once the evidence is this many decisions behind the learner.
# Each time the first number of decisions have been made, the preview takes at most the second number more. So no
# request waits long for it.
PREVIEW_INTERVAL, MAX_PREVIEW_STEP = 512, 2048


class EvidenceTracker:
    """The evidence holds the decisions before `counted`, which are all closed.

    That can be a whole window behind. Exploring is then aimed by a `preview` of the decisions before `previewed`,
    in which silence counts as the default. No figure that a user sees comes from it.
    """

    def __init__(self, evidence: Evidence, pages: Pages, forecasts: bool) -> None:
        self._pages = pages
        self.evidence, self.counted, self._forecasts = evidence, 0, forecasts
        self.default = math.nan  # This is the default reward.
        self.preview: Evidence | None = None
        self.previewed = self.preview_expires = self.next_preview = 0
        self._count: Any = None

    @property
    def copies(self) -> list[Evidence]:
        return [self.evidence] if self.preview is None else [self.evidence, self.preview]

    @property
    def next_look_ahead(self) -> float:
        return self.next_preview if self.preview else math.inf

    def catch_up(self, ledger: Ledger) -> None:
        """Count the decisions before the oldest pending one, which frees their slots in the buffers."""
        if self.counted < (oldest := int(ledger.cursor["oldest_pending"])):
            # Ctrl-C is raised as the compiled call returns, so a cursor that moved after it could count twice.
            first, self.counted = self.counted, oldest
            self._add(self.evidence, ledger, first, oldest, self._counting(CLOSED))
            self._pages.release(oldest)

    def look_ahead(self, ledger: Ledger, *, is_exploring: bool) -> None:
        """Bring the preview up to the decisions that the learner has learned, or drop it if it is not needed.

        It starts afresh once the evidence has passed the last decision that explored, in case the two disagree.
        """
        self.catch_up(ledger)
        stop = int(ledger.cursor["next_turn"] if ledger.policy["presumes"] else ledger.counts["decisions"])
        if math.isnan(self.default):
            # The latest rewards are still on their way.
            stop -= min((stop - self.counted) // 4, 16 * MAX_LAG)
        if self.counted >= min(self.previewed, self.preview_expires) or stop - self.counted <= MAX_LAG:
            self.preview = None
        if stop - self.counted > MAX_LAG:
            if self.preview is None:
                self.preview, self.previewed, is_exploring = self.evidence.copy(), self.counted, True
            if is_exploring:
                self.preview_expires = int(ledger.counts["decisions"])
            first = self.previewed
            self.previewed = min(max(stop, first), first + MAX_PREVIEW_STEP)
            for run in self._pages.runs(np.arange(first, self.previewed)):
                self._add(
                    self.preview, ledger, first + run.start, first + run.stop, self._counting(PRESUMING)
                )
            self.next_preview = int(ledger.counts["decisions"]) + PREVIEW_INTERVAL

    def current(self, ledger: Ledger) -> Evidence:
        """Return a copy whose estimates use every reward so far, and whose bounds use as many as narrow them."""
        self.catch_up(ledger)
        result = self.evidence.copy()
        numbers, unbroken = self._pages.sample(self.counted, int(ledger.counts["decisions"]))
        if len(numbers):
            entries = self._pages.entries(numbers)
            bounded = _worth_bounding(
                entries["status"][:unbroken] == PENDING, int(result.totals[0]["rounds"])
            )
            exposures = _exposures(ledger, numbers, entries)
            more = max(bounded, len(np.trim_zeros(exposures, "b")))
            how = self._counting(PEEKING)._replace(bounded=self.counted + bounded)
            for run in self._pages.runs(numbers[:more]):
                start, stop = int(numbers[run.start]), int(numbers[run.stop - 1]) + 1
                self._add(result, ledger, start, stop, how._replace(exposures=exposures[run]))
        return result

    def _add(self, evidence: Evidence, ledger: Ledger, start: int, stop: int, how: Counting) -> None:
        self._count = self._count or bind(count, evidence, ledger.rounds, ledger.pages, 0, 0, how)
        self._count(evidence, ledger.rounds, ledger.pages, start, stop, how)

    def _counting(self, mode: int) -> Counting:
        return Counting(mode, self.default, self._forecasts * len(self.evidence.outcomes), NEVER, np.zeros(0))


def _worth_bounding(is_pending: Any, counted: int) -> int:
    """Return how many of the next decisions give the narrowest bounds, with the pending ones at their worst case."""
    rounds = counted + np.arange(len(is_pending) + 1)  # This is with 0, 1, 2... more.
    shares = np.append(0, np.cumsum(is_pending) / rounds[1:])
    widths = np.where(shares <= MAX_PENDING_SHARE, shares + WIDTH / np.sqrt(rounds.clip(1)), np.inf)
    return int(widths.argmin())


def _exposures(ledger: Ledger, numbers: Any, entries: Records) -> Floats:
    """Return the chance that each decision's success would have been reported by now.

    Where silence says nothing, that is 1 for a decision that has its reward and 0 for the rest.
    """
    is_closed: Floats = (entries["status"] != PENDING).astype(np.float64)
    if math.isnan(ledger.policy["default_loss"]):
        return is_closed
    delay, exposures = ledger.delay, np.zeros(len(entries))
    actions, waves = entries["action"].copy(), entries["wave"].copy()
    if not reported_shares(delay, actions, waves, np.zeros(delay.successes.shape), exposures):
        # The reports have not tailed off. If they are a minority, they may be just the successes.
        answered = np.trim_zeros(is_closed, "b")
        return is_closed if answered.sum() > len(answered) / 2 else exposures
    is_due = numbers >= (ledger.cursor["next_turn"] if ledger.policy["presumes"] else delay.outage["stop"])
    awaits_backlog = is_due & (numbers < delay.outage["stop"])
    return np.where(awaits_backlog | (entries["learned"] == SKIPPED), 0.0, exposures)
