"""Finding a decision, whether it is still in the ring buffers or has been packed into a page."""

from typing import Any, NamedTuple

import numpy as np

from hedgerow.kernels.arrays import Records
from hedgerow.kernels.compiler.addresses import array_at
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.packing import WORD, unpack_round
from hedgerow.kernels.rounds import ENTRY, RoundBuffer, ring_length

IN_RING, ABSENT = 0, -1  # These stand in place of an address. Python must load an absent page.
PAGE = np.dtype(
    [
        ("entries", "i8"),  # This is the address of its entries,
        ("rounds", "i8"),  # and this of its packed rounds.
        ("changed", "i8"),  # In a store, this commit last changed an entry,
        ("filled", "i8"),  # and this one last added a decision.
    ]
)
MAX_WORDS = 2**32


@compiled
class PageTable(NamedTuple):
    """A ring with a row for each page of 2^bits decisions, from the oldest that the evidence has not counted."""

    rows: Records
    bits: int

    def row(self, number: Any) -> Any:
        return self.rows[(number >> self.bits) & (len(self.rows) - 1)]

    def has(self, start: int, stop: int) -> bool:
        """Return whether these decisions are in memory, as `entry` and `slot` require."""
        absent = 0
        for page in range(start >> self.bits, ((stop - 1) >> self.bits) + 1):
            absent += self.row(page << self.bits)["rounds"] == ABSENT
        return not absent

    def entry(self, rounds: RoundBuffer, number: int) -> Any:
        address, size = self.row(number)["entries"], 1 << self.bits
        if address == IN_RING:
            return rounds.entry(number)
        return array_at(address, size, ENTRY)[number & (size - 1)]

    def slot(self, rounds: RoundBuffer, number: int, entry: Any) -> Any:
        """Return the slot that holds a round. A packed one is unpacked into the spare slot."""
        address, slot = self.row(number)["rounds"], rounds.slot(number)
        if address != IN_RING:
            words, slot = array_at(address, MAX_WORDS, WORD), rounds.capacity()
            entry["form"] = unpack_round(words[words[number & ((1 << self.bits) - 1)] :], rounds, slot)
        return slot


def new_table(bits: int = 0, pages: int = 1) -> PageTable:
    """Return a table with room for this many pages, in which every decision is in the ring."""
    return PageTable(np.zeros(ring_length(pages), PAGE), bits)
