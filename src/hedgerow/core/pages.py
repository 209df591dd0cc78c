"""The pending decisions that have left the ring buffers. They are sealed: packed, a page at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from hedgerow.core.packed import Packer
from hedgerow.kernels.arrays import Integers, Records, State
from hedgerow.kernels.ledger import Ledger
from hedgerow.kernels.packing import WORD, Words
from hedgerow.kernels.pages import ABSENT, IN_RING, PageTable, new_table
from hedgerow.kernels.rounds import ENTRY

MAX_BYTES = 2**31
MIN_TABLE = 16
AT_ONCE = 16  # This many pages are loaded together.


@dataclass(slots=True)
class HeldPage:
    words: Words


class Pages:
    """Pages in memory, whose entries stay in the ring. A subclass keeps both in a store.

    A page is known by its index: its first decision's number, divided by `size`. The table starts at page `first`.
    """

    max_pending = 1_000_000  # This applies if the setting is None.
    warns = True

    def __init__(self, ledger: Ledger, learner: Any) -> None:
        self.first = self.sealed = self.bytes = 0  # The decisions from `sealed` on are in the ring.
        self.kept: dict[int, Any] = {}
        self.ledger, self._learner, self._packer = ledger, learner, None

    @property
    def bits(self) -> int:
        return self.ledger.pages.bits

    @property
    def size(self) -> int:
        return 1 << self.ledger.pages.bits

    @property
    def limit(self) -> int:
        """The table has no row for this decision."""
        return (self.first + len(self.ledger.pages.rows)) << self.bits

    @property
    def packer(self) -> Packer:
        self._packer = self._packer or Packer(self.ledger.rounds, self._learner, self.size)  # type: ignore[assignment]
        return self._packer  # type: ignore[return-value]

    def attach(self, ledger: Ledger, learner: Any) -> None:
        """Follow the engine to new arrays. If the layout has changed, each page is adapted when it is next needed."""
        old, self.ledger, self._learner, self._packer = self._packer, ledger, learner, None
        if old and not self.packer.fits(old.header):
            self._mark_absent()

    def larger_table(self, stop: int) -> PageTable:
        """Return a copy of the table with room for the decisions before `stop`."""
        old, new = self.ledger.pages.rows, new_table(self.bits, (stop >> self.bits) - self.first + MIN_TABLE)
        used = np.arange(self.first, self.first + len(old))
        new.rows[used % len(new.rows)] = old[used % len(old)]
        return new

    def first_in_ring(self, needed: int) -> int:
        """Return the oldest decision whose entry the ring must hold, if `needed` is the oldest that is remembered."""
        return needed

    def first_that_fits(self) -> int:
        """Return the oldest decision that may stay pending."""
        first, decisions = 0, int(self.ledger.counts["decisions"])
        excess = self.bytes + (decisions - (self.first << self.bits)) * ENTRY.itemsize - MAX_BYTES
        for index in range(self.first, self.sealed >> self.bits) if excess > 0 else ():
            first = (index + 1) << self.bits
            if (excess := excess - self.kept[index].words.nbytes - self.size * ENTRY.itemsize) <= 0:
                break
        return first

    def seal(self, stop: int) -> None:
        """Pack the whole pages before decision `stop`. The evidence must have caught up."""
        start, end = self.sealed >> self.bits, stop >> self.bits
        if start < end:
            oldest = int(self.ledger.cursor["oldest_pending"])
            for index, words in enumerate(
                self.packer.pack(self.ledger.rounds, self.sealed, end - start, oldest)
            ):
                self._keep(start + index, self._sealed(start + index, words))
            self.sealed = end << self.bits

    def release(self, counted: int) -> None:
        """Let go of the rounds before `counted`, which nothing will read again."""
        if (stop := counted >> self.bits) > self.first:
            self._release(stop)
            self.first, self.sealed = stop, max(self.sealed, stop << self.bits)

    def load(self, numbers: Integers) -> None:
        """Bring into memory the first few absent pages that hold these decisions."""
        numbers = numbers[(numbers >> self.bits >= self.first) & (numbers < self.sealed)]
        absent = numbers[self.ledger.pages.row(numbers)["rounds"] == ABSENT] >> self.bits
        if indexes := list(dict.fromkeys(absent.tolist()))[:AT_ONCE]:
            for index, page in self._fetch(indexes).items():
                page.words = self.packer.adapted(page.words)
                self._keep(index, page)

    def trim(self, *, may_write: bool = False) -> None:
        """Let go of the pages that can be loaded again, if there are too many. Only a store has any."""

    def runs(self, numbers: Integers) -> Iterator[slice]:
        """Yield each stretch of consecutive decisions among these, which ascend, while it is in memory."""
        step = (AT_ONCE - 1) << self.bits if len(numbers) and numbers[0] < self.sealed else len(numbers) + 1
        for start in range(0, len(numbers), step):
            self.trim()
            self.load(some := numbers[start : start + step])
            gaps = (np.flatnonzero(np.diff(some) > 1) + 1).tolist()
            for begin, end in pairwise([0, *gaps, len(some)]):
                yield slice(start + begin, start + end)

    def sample(self, start: int, stop: int) -> tuple[Integers, int]:
        """Return the decisions among these that a look reads, and how many of them come before any gap."""
        return np.arange(start, stop), stop - start

    def entries(self, numbers: Integers) -> Records:
        entries: Records = self.ledger.rounds.entry(numbers)
        return entries

    def export_state(self) -> State:
        """Return every page that holds a pending decision, end to end."""
        pages = []
        for start in range(self.first, stop := self.sealed >> self.bits, AT_ONCE):
            indexes = range(start, min(start + AT_ONCE, stop))
            self.trim()
            self.load(np.array(indexes) << self.bits)
            pages += [self.kept[index].words for index in indexes]
        lengths = np.array([len(page) for page in pages], np.int64)
        return {"lengths": lengths, "words": np.concatenate([np.zeros(0, WORD), *pages])}

    def start(self, first_entry: int, saved: State | None) -> None:
        """Take up a loaded ledger, whose ring has the entries from `first_entry` on."""
        self.first = int(self.ledger.cursor["oldest_pending"]) >> self.bits
        lengths = saved["lengths"].tolist() if saved else []
        for index, (begin, end) in enumerate(pairwise(np.cumsum([0, *lengths]).tolist()), self.first):
            self.kept[index] = HeldPage(saved["words"][begin:end].copy())  # type: ignore[index]
        self.sealed, self.bytes = (self.first + len(lengths)) << self.bits, sum(lengths) * WORD.itemsize
        self._mark_absent()

    def _mark_absent(self) -> None:
        rows = self.ledger.pages.rows
        rows["rounds"][np.arange(self.first, self.sealed >> self.bits) % len(rows)] = ABSENT

    def _row(self, index: int) -> Any:
        return self.ledger.pages.row(index << self.bits)

    def _sealed(self, index: int, words: Words) -> HeldPage:
        return HeldPage(words)

    def _fetch(self, indexes: list[int]) -> dict[int, Any]:
        """Return these pages, in whatever layout, and stop counting their bytes."""
        pages = {index: self.kept[index] for index in indexes if index in self.kept}
        self.bytes -= sum(page.words.nbytes for page in pages.values())
        return pages

    def _keep(self, index: int, page: Any) -> None:
        self.kept[index] = page
        self.bytes += page.words.nbytes
        self._row(index)["rounds"] = page.words.ctypes.data + self.packer.header.nbytes

    def _release(self, stop: int) -> None:
        for index in range(self.first, min(stop, self.sealed >> self.bits)):
            self._row(index)["rounds"] = IN_RING
            if page := self.kept.pop(index, None):
                self.bytes -= page.words.nbytes
