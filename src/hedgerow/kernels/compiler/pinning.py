"""A NamedTuple unpacked once, for entries that are called with it again and again.

Unpacking costs about 15 ns an array in every call, which for a learner is more than a small round does.
"""

from typing import Any, cast

import numba
import numpy as np
from numba._dispatcher import compute_fingerprint
from numba.core import types
from numba.extending import NativeValue, intrinsic, models, register_model, typeof_impl, unbox

from hedgerow.kernels.compiler.jit import entry

# Working out a type takes a millisecond, so each is kept under the key that Numba's own dispatcher uses.
_writers: dict[bytes, tuple[Any, Any]] = {}


class Pinned(int):
    """The address of the unpacked form. Pass it to a bound entry in place of the NamedTuple."""

    original: Any  # These two are kept so that the address stays valid.
    buffer: Any
    kind: Any  # This is its Numba type, which is slow to work out.


def pin(original: Any) -> Any:
    if numba.config.DISABLE_JIT:
        return original
    if (fingerprint := compute_fingerprint(original)) not in _writers:
        kind = numba.typeof(original)
        _writers[fingerprint] = cast(Any, _write).compile((kind, types.intp)), _PinnedType(kind)
    write, kind = _writers[fingerprint]
    buffer = np.zeros(write(original, 0), np.uint8)
    pinned = Pinned(buffer.ctypes.data)
    pinned.original, pinned.buffer, pinned.kind = original, buffer, kind
    write(original, buffer.ctypes.data)
    return pinned


@entry
def _write(original: Any, address: int) -> int:
    """Copy the unpacked form to `address`, unless that is 0, and return its size in bytes."""
    if address:
        _store(original, address)
    return int(_size(original))


@intrinsic  # type: ignore[untyped-decorator]
def _store(context: Any, value: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[0], builder.inttoptr(args[1], args[0].type.as_pointer()))
        return context.get_dummy_value()

    return types.none(value, address), generate


@intrinsic  # type: ignore[untyped-decorator]
def _size(context: Any, value: Any) -> Any:
    return types.intp(value), lambda context, _, __, args: context.get_constant(
        types.intp, context.get_abi_sizeof(args[0].type)
    )


class _PinnedType(types.NamedTuple):  # type: ignore[misc]
    def __init__(self, original: Any) -> None:
        super().__init__(original.types, original.instance_class)
        self.name = f"pinned {original.name}"

    def __hash__(self) -> int:
        return hash(self.name)  # Numba's own hash visits every member, on each call that is not bound.


register_model(_PinnedType)(models.TupleModel)
typeof_impl.register(Pinned)(lambda pinned, _: pinned.kind)


@unbox(_PinnedType)  # type: ignore[untyped-decorator]
def _load(kind: Any, address: Any, c: Any) -> Any:
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), c.context.get_value_type(kind).as_pointer())
    return NativeValue(c.builder.load(pointer))
