"""How stored values become bytes: MessagePack, with arrays as an extension, and a checksum."""

import zlib
from typing import Any

import msgspec
import numpy as np

DENSE, SPARSE = 1, 2  # These are the extension codes. Advice over many actions is mostly zeros.


class DamageError(Exception):
    """Stored bytes are not those that were written."""


class StaleError(DamageError):
    """What a replica needs is gone. That is damage only if no newer snapshot has overtaken the replica."""


def encode(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=pack_array)


def decode(body: bytes | memoryview) -> Any:
    return msgspec.msgpack.decode(body, ext_hook=unpack_array)


def pack_array(array: Any) -> msgspec.msgpack.Ext:
    """Integers are stored in the smallest type that holds them, and come back as int64."""
    if array.dtype.kind == "i" and array.size > 8:
        array = array.astype(np.min_scalar_type(min(array.min(), -1 - array.max())))
    if array.size > 64 and np.count_nonzero(array) * (8 + array.itemsize) < array.nbytes:
        places = np.flatnonzero(array)
        return msgspec.msgpack.Ext(SPARSE, encode((array.shape, places, array.ravel()[places])))
    return msgspec.msgpack.Ext(DENSE, encode((array.dtype.str, array.shape, array.tobytes())))


def unpack_array(code: int, data: memoryview) -> Any:
    if code == SPARSE:
        shape, places, values = decode(data)
        np.put(array := np.zeros(shape, values.dtype), places, values)
        return array
    dtype, shape, cells = msgspec.msgpack.decode(data, type=tuple[str, list[int], bytearray])
    array = np.frombuffer(cells, dtype).reshape(shape)
    return array.astype(np.int64, copy=False) if array.dtype.kind == "i" else array


def with_checksum(body: memoryview) -> bytes:
    return b"".join((body, zlib.crc32(body).to_bytes(4)))


def verified(stored: bytes, what: str) -> memoryview:
    """Return the body that `with_checksum` was given, or raise `DamageError`."""
    body = memoryview(stored)[:-4]
    if zlib.crc32(body).to_bytes(4) != stored[-4:]:
        raise DamageError(f"{what} fails its checksum")
    return body
