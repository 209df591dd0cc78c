"""A packed page of rounds. Its header gives its layout, so it can be read after experts or actions are added."""

from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from hedgerow import migrations
from hedgerow.algorithms.state import memo_columns
from hedgerow.core import buffers
from hedgerow.kernels.arrays import Floats, State
from hedgerow.kernels.compiler.jit import bind
from hedgerow.kernels.packing import WORD, Words, pack_pages, unpack_page
from hedgerow.kernels.rounds import RoundBuffer, new_rounds

VERSION = 1


class Layout(msgspec.Struct):
    """The names of these fields are part of the stored format."""

    version: int
    experts: int
    actions: int
    distribution: int  # This many probabilities are kept,
    memo: int  # and this many numbers of the learner's.
    columns: dict[str, Any]  # Each named part of the memo is a column, or a list of its start and its stop.

    def empty(self, size: int, form: int) -> RoundBuffer:
        rounds = new_rounds(size, 0, self.experts, self.actions, self.memo, form)
        return rounds._replace(distributions=np.zeros((len(rounds.memos), self.distribution)))

    def named(self, rounds: RoundBuffer, size: int) -> State:
        return buffers.columns(rounds, None, slice(size)) | {
            "memos": views(self.columns, rounds.memos[:size])
        }


class Packer:
    """Packs pages of `size` rounds for one learner and one shape of problem."""

    def __init__(self, rounds: RoundBuffer, learner: Any, size: int) -> None:
        memo, distribution = rounds.memos.shape[1], rounds.distributions.shape[1]
        columns = ranges(memo_columns(learner, np.arange(memo, dtype=np.float64)[None]))
        self.layout = Layout(VERSION, len(rounds.identity), rounds.actions, distribution, memo, columns)
        text = msgspec.json.encode(self.layout)
        text += b" " * (-len(text) % WORD.itemsize)
        self.header = np.frombuffer(
            bytearray((len(text) // WORD.itemsize).to_bytes(4, "little") + text), WORD
        )
        self.size, self._pack = size, None

    def pack(self, rounds: RoundBuffer, start: int, pages: int, first: int) -> list[Words]:
        """Return this many pages from round `start` on, without the rounds before `first`."""
        parts = rounds.picks, rounds.shares, rounds.memos, rounds.distributions
        most = sum(part[0].nbytes for part in parts) * 33 // 32 // WORD.itemsize + 8
        words, ends = np.empty(pages * (len(self.header) + self.size * most), WORD), np.zeros(pages, np.int64)
        arguments = rounds, start, first, self.size, self.header, words, ends
        self._pack = self._pack or bind(pack_pages, *arguments)  # type: ignore[assignment]
        self._pack(*arguments)  # type: ignore[misc]
        return [words[begin:end].copy() for begin, end in pairwise([0, *ends.tolist()])]

    def fits(self, page: Words) -> bool:
        return page[: len(self.header)].tobytes() == self.header.tobytes()

    def adapted(self, page: Words) -> Words:
        """Return a page in this layout."""
        if self.fits(page):
            return page
        plain = migrations.upgrade("page", msgspec.json.decode(page[1 : 1 + page[0]].tobytes()), VERSION)
        old, body, size = msgspec.convert(plain, Layout), page[1 + page[0] :], self.size
        kept = np.flatnonzero(body[:size])
        form = max(body[body[kept]].max(initial=0), self.layout.experts > old.experts)
        source, target = old.empty(size, form), self.layout.empty(size, form)
        unpack_page(body, size, source)
        target.entries[:] = source.entries
        buffers.fill(self.layout.named(target, size), old.named(source, size), resizing=True)
        buffers.leave_asleep(target, target.entries["form"], old.experts)
        return self.pack(target, 0, 1, int(kept.min(initial=size)))[0]


def ranges(named: State) -> State:
    """Return the places of the parts of a memo whose numbers are their own positions."""
    return {
        name: ranges(part)
        if isinstance(part, dict)
        else (
            int(part[0]) if part.ndim == 1 else [int(part.min(initial=2**31)), int(part.max(initial=-1)) + 1]
        )
        for name, part in named.items()
    }


def views(columns: State, memos: Floats) -> State:
    return {
        name: views(part, memos)
        if isinstance(part, dict)
        else memos[:, slice(*part) if isinstance(part, list) else part]
        for name, part in columns.items()
    }
