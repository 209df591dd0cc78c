"""What a journal holds, and how anything stored becomes bytes: MessagePack, with arrays as an extension."""

import zlib
from typing import Any, TypeVar

import msgspec
import numpy as np

Stored = TypeVar("Stored")
Array = Any  # msgspec hands only untyped fields to the extension hook
DENSE, SPARSE = 1, 2  # advice over many actions is mostly zeros


class Event(msgspec.Struct, tag=True, array_like=True):
    @property
    def rows(self) -> int:
        return 0


class Restored(Event):
    """The bandit becomes this saved one. Every journal starts so."""

    saved: bytes


class Decided(Event):
    """New decisions, in positions, with the answers that were acknowledged."""

    first: int  # the number of the first
    advice: Array  # [B, N] or [B, N, K]
    eligible: Array  # [B, K], or [B, 0] for all
    retired: Array  # [N], or [0] for none
    claims: list[tuple[str, str] | None]  # each caller's id and request fingerprint; empty for none at all
    actions: Array = None
    probabilities: Array = None

    @property
    def rows(self) -> int:
        return len(self.advice)


class Settled(Event):
    """Rewards, as losses in [0, 1], and cancellations, as NaN."""

    numbers: Array
    losses: Array
    in_losses: bool  # whether the caller gave losses

    @property
    def rows(self) -> int:
        return len(self.numbers)


class Called(Event):
    """A call of one of `Bandit`'s methods."""

    method: str
    arguments: list[Any]
    keywords: dict[str, Any]


class Counted(Event):
    """Rewards that were answered without the learner, by the name of their counter."""

    counts: dict[str, int]


class Warmed(Event):
    """The service has learned the log with this digest, and answered so."""

    digest: str
    answer: dict[str, int]


class Archived(Event):
    """The decisions before `stop` have moved from memory to the archive."""

    stop: int


AnyEvent = Restored | Decided | Settled | Called | Counted | Warmed | Archived


class Commit(msgspec.Struct, array_like=True):
    """The windows that had passed at `time` close, and then the events happen."""

    time: float
    events: list[AnyEvent]
    snapshot: bool = False  # whether its author goes on to take one


def pack_numpy(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        if value.size > 64 and np.count_nonzero(value) * (8 + value.itemsize) < value.nbytes:
            places = np.flatnonzero(value)
            return msgspec.msgpack.Ext(SPARSE, encode((value.shape, places, value.ravel()[places])))
        return msgspec.msgpack.Ext(DENSE, encode((value.dtype.str, value.shape, value.tobytes())))
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a {type(value).__name__} cannot be stored")


def unpack_array(code: int, data: memoryview) -> Array:
    if code == SPARSE:
        shape, places, values = decode(data, tuple[list[int], Array, Array])
        np.put(array := np.zeros(shape, values.dtype), places, values)
        return array
    dtype, shape, cells = msgspec.msgpack.decode(data, type=tuple[str, list[int], bytearray])
    return np.frombuffer(cells, dtype).reshape(shape)


def encode(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=pack_numpy)


def decode(body: bytes | memoryview, kind: type[Stored]) -> Stored:
    return msgspec.msgpack.decode(body, type=kind, ext_hook=unpack_array)


class DamageError(Exception):
    """Stored bytes are not those that were written."""


def seal(body: bytes) -> bytes:
    return body + zlib.crc32(body).to_bytes(4)


def unseal(sealed: bytes, what: str) -> memoryview:
    body = memoryview(sealed)[:-4]
    if zlib.crc32(body).to_bytes(4) != sealed[-4:]:
        raise DamageError(f"{what} fails its checksum")
    return body
