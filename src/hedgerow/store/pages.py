"""A stored bandit's pages. Memory holds a few of them, and the database all of them as of its snapshot.

So a page that changed after the snapshot stays in memory, and any other can be read again when it is needed.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from hedgerow.core.pages import HeldPage, Pages
from hedgerow.core.records import FORGOTTEN, RECORD
from hedgerow.kernels.arrays import Integers, Records, State
from hedgerow.kernels.ledger import UNLIMITED
from hedgerow.kernels.packing import WORD, Words
from hedgerow.kernels.pages import ABSENT
from hedgerow.kernels.rounds import ENTRY
from hedgerow.store.dialect import Dialect
from hedgerow.store.encoding import StaleError, verified, with_checksum

CACHE_BYTES = 2**23
SPILL_BYTES = 2**26  # Past this, a transaction writes pages as it goes, and must end with a snapshot.
# A look at the leaderboard reads at most this many decisions from the oldest pending one on.
MAX_LOOK = 2**18
OLD_BLOCK = 512  # Store version 1 wrote blocks of this many decisions.
# The store keeps the entries of a page in exactly this layout, and those of a block in RECORD's.
OPEN_RECORD = np.dtype([*RECORD.descr, ("taught", "<f8"), ("wave", "<i8"), ("learned", "i1")])
NO_WORDS = np.zeros(0, WORD)

# `Dialect.lookup` completes these two with the keys.
READ_PAGES = "SELECT stop, changed, entries{} FROM hedgerow_pages WHERE bandit = ? AND stop"
READ_BLOCKS = "SELECT stop, body FROM hedgerow_blocks WHERE bandit = ? AND stop"
ADD_PAGE = """INSERT INTO hedgerow_pages VALUES (:bandit, :stop, :changed, :entries, :rounds)
    ON CONFLICT (bandit, stop) DO UPDATE SET changed = excluded.changed, entries = excluded.entries"""
UPDATE_PAGE = (
    "UPDATE hedgerow_pages SET changed = :changed, entries = :entries WHERE bandit = :bandit AND stop = :stop"
)
ADD_BLOCK = "INSERT INTO hedgerow_blocks VALUES (:bandit, :stop, :time, :entries) ON CONFLICT DO NOTHING"
DROP_PAGES = "DELETE FROM hedgerow_pages WHERE bandit = :bandit AND stop <= :stop"
SNAPSHOT = "SELECT snapshot FROM hedgerow_bandits b WHERE id = :bandit"


@dataclass
class Source:
    """Where a replica's pages and ids are. Each transaction sets the connection."""

    dialect: Dialect
    bandit: int
    position: int  # The replica has applied the commits up to this one,
    snapshot: int  # and the database's pages are as of this one or later.
    connection: sa.Connection = field(init=False)
    is_writing: bool = False
    has_spilled: bool = False  # This transaction has written pages ahead of its snapshot.

    def lookup(self, sql: str, keys: list[Any]) -> list[tuple[Any, ...]]:
        return self.dialect.lookup(self.connection, sql, self.bandit, keys) if keys else []


@dataclass(slots=True)
class StoredPage(HeldPage):
    entries: Records


class Change(NamedTuple):
    """A page as it is to be written. Once all its decisions are counted, it is a block of RECORDs."""

    stop: int
    changed: int
    filled: int
    entries: Records
    words: Words


class SqlPages(Pages):
    max_pending, warns = UNLIMITED, False
    source: Source

    def start(self, first_entry: int, saved: State | None) -> None:
        self.first = min(first_entry, int(self.ledger.cursor["oldest_pending"])) >> self.bits
        self.sealed, self._trim_at = first_entry, CACHE_BYTES
        self.blocks: dict[int, Change] = {}  # These closed pages are not in the database yet.
        self.unwritten: dict[int, Records] = {}  # Nor are these changed entries of absent pages.
        self.added_bytes = 0  # About this many bytes have been added to the next snapshot.
        self._mark_absent()

    def connect(self, source: Source) -> None:
        """Finish loading. A state from store version 1 holds whole pages, which the database lacks."""
        self.source, self.ledger.policy["commit"] = source, source.position + 1
        for index in range(self.sealed >> self.bits, self.ledger.counts["decisions"] >> self.bits):
            self._row(index)["changed"] = self._row(index)["filled"] = source.position + 1
        self.release(int(self.ledger.cursor["oldest_pending"]))

    def first_in_ring(self, needed: int) -> int:
        return self.sealed

    def first_that_fits(self) -> int:
        return 0

    def sample(self, start: int, stop: int) -> tuple[Integers, int]:
        """If there are too many, take the oldest for half of the look, and evenly spread pages for the rest."""
        if stop - start <= MAX_LOOK:
            return super().sample(start, stop)
        middle, last = (start + MAX_LOOK // 2) >> self.bits, (stop >> self.bits) - 1
        spread = np.linspace(middle, last, MAX_LOOK // 2 >> self.bits).astype(np.int64) << self.bits
        oldest = np.arange(start, middle << self.bits)
        return np.append(oldest, np.unique(spread)[:, None] + np.arange(self.size)), len(oldest)

    def entries(self, numbers: Integers) -> Records:
        entries, old = super().entries(numbers), np.flatnonzero(numbers < self.sealed)
        if len(old):
            indexes, places = np.unique(numbers[old] >> self.bits, return_inverse=True)
            table, found = np.zeros((len(indexes), self.size), ENTRY), self._entries_of(indexes.tolist())
            for row, index in enumerate(indexes.tolist()):
                names = list((RECORD if index < self.first else OPEN_RECORD).names or ())
                table[row][names] = found[index][names]
            entries[old] = table[places, numbers[old] & (self.size - 1)]
        return entries

    def trim(self, *, may_write: bool = False) -> None:
        if self.bytes <= self._trim_at:
            return
        self._evict()
        if may_write and self.source.is_writing and self.bytes > SPILL_BYTES:
            source = self.source
            (current,) = source.dialect.query(
                source.connection, SNAPSHOT, {"bandit": source.bandit}, lock="b"
            )[0]
            write_pages(source.dialect, source.connection, source.bandit, self.changes(), current)
            source.has_spilled = True
            self.forget(source.position + 1)
            for index in self.kept:
                self._row(index)["changed"] = self._row(index)["filled"] = 0
            self._evict()
        self._trim_at = max(CACHE_BYTES, self.bytes + CACHE_BYTES // 4)

    def changes(self) -> list[Change]:
        """Return copies of the pages that the database may lack. The evidence must have caught up."""
        changes = list(self.blocks.values())
        absent = {index: StoredPage(NO_WORDS, entries) for index, entries in self.unwritten.items()}
        for index, page in (self.kept | absent).items():
            _, _, changed, filled = self._row(index).item()
            if changed > self.source.snapshot:
                entries = as_stored(page.entries, OPEN_RECORD)
                changes.append(Change((index + 1) << self.bits, changed, filled, entries, page.words))
        return changes

    def forget(self, written: int) -> None:
        """Let go of the blocks and the entries that were kept only until commit `written` had its snapshot."""
        for index in [index for index in self.unwritten if self._row(index)["changed"] <= written]:
            self.bytes -= self.unwritten.pop(index).nbytes
            self._row(index)["changed"] = 0
        for index in [index for index, block in self.blocks.items() if block.changed <= written]:
            self.bytes -= self.blocks.pop(index).entries.nbytes
        self._trim_at = CACHE_BYTES

    def _evict(self) -> None:
        """Drop what the database has, the longest held first. The evidence may still need the oldest pages."""
        oldest, written = int(self.ledger.cursor["oldest_pending"]) >> self.bits, self.source.snapshot
        for index in list(self.kept):
            if self.bytes <= CACHE_BYTES * 3 // 4:
                break
            if index > oldest and (row := self._row(index))["filled"] <= written:
                self.bytes -= (page := self.kept.pop(index)).words.nbytes
                if row["changed"] > written:
                    self.unwritten[index] = page.entries
                    self.bytes += page.entries.nbytes
                row["entries"], row["rounds"] = 0, ABSENT

    def _entries_of(self, indexes: list[int]) -> dict[int, Records]:
        held = {
            index: page.entries
            for index in indexes
            if (page := self.kept.get(index) or self.blocks.get(index))
        }
        held |= {index: self.unwritten[index] for index in indexes if index in self.unwritten}
        missing = [index for index in indexes if index not in held]
        held |= {
            index: page.entries for index, page in self._read([i for i in missing if i >= self.first]).items()
        }
        stops = {index: (index + 1) << self.bits for index in missing if index < self.first}
        wanted = {end for stop in stops.values() for end in (stop, stop + -stop % OLD_BLOCK)}
        bodies = dict(self.source.lookup(READ_BLOCKS, sorted(wanted)))
        for index, stop in stops.items():
            end = stop if stop in bodies else stop + -stop % OLD_BLOCK
            block = np.frombuffer(verified(bodies[end], "its archive"), RECORD) if end in bodies else ()
            start = len(block) - (end - stop) - self.size
            held[index] = block[start:][: self.size] if start >= 0 else FORGOTTEN
        return held

    def _read(self, indexes: list[int], columns: str = "") -> dict[int, StoredPage]:
        source, pages = self.source, {}
        newest = source.position + 1 if source.has_spilled else source.position
        stops = [(index + 1) << self.bits for index in indexes]
        for stop, changed, entries, *rounds in source.lookup(READ_PAGES.format(columns), stops):
            if changed <= newest:
                words = np.frombuffer(verified(rounds[0], "a page"), WORD) if rounds else NO_WORDS
                records = np.frombuffer(verified(entries, "a page"), OPEN_RECORD)
                pages[(stop >> self.bits) - 1] = StoredPage(words, records)
        if len(pages) < len(indexes):
            raise StaleError("a page of its pending decisions is missing")
        return pages

    def _fetch(self, indexes: list[int]) -> dict[int, Any]:
        pages = super()._fetch(indexes)
        for index, page in self._read([index for index in indexes if index not in pages], ", rounds").items():
            if (entries := self.unwritten.pop(index, None)) is None:
                entries = np.zeros(self.size, ENTRY)
                entries[list(OPEN_RECORD.names or ())] = page.entries
                self.added_bytes += entries.nbytes
            else:
                self.bytes -= entries.nbytes
            pages[index] = StoredPage(page.words, entries)
        return pages

    def _sealed(self, index: int, words: Words) -> HeldPage:
        ring = self.ledger.rounds.entries
        self.added_bytes += words.nbytes
        return StoredPage(words, ring[(index << self.bits) % len(ring) :][: self.size].copy())

    def _keep(self, index: int, page: Any) -> None:
        super()._keep(index, page)
        self._row(index)["entries"] = page.entries.ctypes.data

    def _release(self, stop: int) -> None:
        for index in range(self.first, stop):
            if index < self.sealed >> self.bits:
                self.bytes -= (page := self.kept.pop(index)).words.nbytes
            else:
                page = self._sealed(index, NO_WORDS)
            changed, entries = int(self._row(index)["changed"]), as_stored(page.entries, RECORD)
            self.ledger.pages.rows[index % len(self.ledger.pages.rows)] = 0
            self.blocks[index] = Change((index + 1) << self.bits, changed, 0, entries, NO_WORDS)
            self.bytes += entries.nbytes


def as_stored(entries: Records, layout: np.dtype[Any]) -> Records:
    return entries[list(layout.names or ())].astype(layout)


def write_pages(
    dialect: Dialect, connection: sa.Connection, bandit: int, changes: list[Change], since: int
) -> None:
    """Write the changes that came after commit `since`, as of which the database has its pages."""
    rows: dict[str, list[dict[str, Any]]] = {ADD_BLOCK: [], ADD_PAGE: [], UPDATE_PAGE: []}
    for stop, changed, filled, entries, words in changes:
        if changed > since:
            row = {"bandit": bandit, "stop": stop, "changed": changed, "entries": with_checksum(entries.data)}
            if entries.dtype == RECORD:
                rows[ADD_BLOCK].append(row | {"time": float(entries["time"][-1])})
            elif filled > since:
                rows[ADD_PAGE].append(row | {"rounds": with_checksum(words.data)})
            else:
                rows[UPDATE_PAGE].append(row)
    last_block = [max(rows[ADD_BLOCK], key=lambda row: row["stop"])] if rows[ADD_BLOCK] else []
    for sql, some in (DROP_PAGES, last_block), *rows.items():
        dialect.execute_many(connection, sql, some)
