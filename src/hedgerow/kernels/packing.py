"""Rounds packed into 32-bit words, without loss. docs/formats.md gives the layout, which is stored."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.kernels.advice import PLAIN, SOFT
from hedgerow.kernels.arrays import Floats, Integers, Picks, copy
from hedgerow.kernels.compiler.jit import entry, kernel
from hedgerow.kernels.rounds import RoundBuffer

Words = NDArray[np.uint32]
WORD = np.dtype(np.uint32)


@kernel
def shortened(number: float) -> float:
    """Cut a number to six digits, which pack into one word instead of two."""
    bits: Any = np.float64(number).view(np.int64)
    return float(np.int64(bits >> 32 << 32).view(np.float64))


@entry
def pack_pages(
    rounds: RoundBuffer, start: int, first: int, size: int, header: Words, words: Words, ends: Integers
) -> None:
    """Pack a page of `size` rounds for each of `ends`, from round `start` on. Those before `first` are left out."""
    end = 0
    for page in range(len(ends)):
        copy(header, words[end:])
        body, at = words[end + len(header) :], size
        for row in range(size):
            number, body[row] = start + page * size + row, 0
            if number >= first:
                body[row] = at
                at = pack_round(rounds, rounds.slot(number), rounds.entry(number)["form"], body, at)
        ends[page] = end = end + len(header) + at


@entry
def unpack_page(body: Words, size: int, rounds: RoundBuffer) -> None:
    """Unpack a page into the first slots and entries of `rounds`."""
    for row in range(size):
        if body[row]:
            rounds.entries[row]["form"] = unpack_round(body[body[row] :], rounds, row)


@kernel
def pack_round(rounds: RoundBuffer, slot: int, form: int, words: Words, at: int) -> int:
    """Write a round at `at`, and return where it ends."""
    words[at] = form
    at += 1
    if form != PLAIN:
        at = pack_picks(rounds.picks[slot], rounds.actions, words, at)
    if form == SOFT:
        at = pack_numbers(rounds.shares[slot].reshape(-1), words, at)
    return pack_numbers(rounds.distributions[slot], words, pack_numbers(rounds.memos[slot], words, at))


@kernel
def unpack_round(words: Words, rounds: RoundBuffer, slot: int) -> int:
    """Read the round at the start of `words` into a slot, and return its form."""
    form, at = int(words[0]), 1
    if form != PLAIN:
        at = unpack_picks(words, at, rounds.actions, rounds.picks[slot])
    if form == SOFT:
        at = unpack_numbers(words, at, rounds.shares[slot].reshape(-1))
    unpack_numbers(words, unpack_numbers(words, at, rounds.memos[slot]), rounds.distributions[slot])
    return form


@kernel
def pack_numbers(numbers: Floats, words: Words, at: int) -> int:
    """Write the numbers' halves that are not zero, in groups of 32, each after a mask that says which they are."""
    halves = numbers.view(np.uint32)
    for start in range(0, len(halves), 32):
        mask, mask_at = 0, at
        at += 1
        for bit in range(min(32, len(halves) - start)):
            words[at], is_kept = halves[start + bit], int(halves[start + bit] != 0)
            mask |= is_kept << bit
            at += is_kept
        words[mask_at] = mask
    return at


@kernel
def unpack_numbers(words: Words, at: int, numbers: Floats) -> int:
    halves = numbers.view(np.uint32)
    for start in range(0, len(halves), 32):
        mask = int(words[at])
        for bit in range(min(32, len(halves) - start)):
            is_kept = mask >> bit & 1
            at += is_kept
            halves[start + bit] = words[at] * is_kept
        at += 1
    return at


@kernel
def pick_bits(actions: int) -> int:
    bits = 1
    while actions >> bits:
        bits += 1
    return bits


@kernel
def pack_picks(picks: Picks, actions: int, words: Words, at: int) -> int:
    """Write each pick plus one, in as few bits as the actions need."""
    bits = pick_bits(actions)
    for start in range(0, len(picks), 32 // bits):
        word = 0
        for i in range(min(32 // bits, len(picks) - start)):
            word |= (int(picks[start + i]) + 1) << (i * bits)
        words[at] = word
        at += 1
    return at


@kernel
def unpack_picks(words: Words, at: int, actions: int, picks: Picks) -> int:
    bits = pick_bits(actions)
    for start in range(0, len(picks), 32 // bits):
        for i in range(min(32 // bits, len(picks) - start)):
            picks[start + i] = (int(words[at]) >> (i * bits) & ((1 << bits) - 1)) - 1
        at += 1
    return at
