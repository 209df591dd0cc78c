"""Arrays by address, through which compiled code reaches any number of arrays that Python owns."""

import ctypes
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray


def _interpreted(address: int, length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    memory: Any = (ctypes.c_char * int(length * dtype.itemsize)).from_address(int(address))
    return np.frombuffer(memory, dtype)


@intrinsic  # type: ignore[untyped-decorator]
def _compiled(context: Any, address: Any, length: Any, dtype: Any) -> Any:
    """`numba.carray` would do, but it needs the reference counts that our compiled code goes without."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(signature.return_type)(context, builder)
        size = context.get_constant(types.intp, context.get_abi_sizeof(array.data.type.pointee))
        data = builder.inttoptr(args[0], array.data.type)
        return populate_array(array, data, [args[1]], [size], size, meminfo=None)._getvalue()

    return types.Array(dtype.dtype, 1, "C")(types.intp, types.intp, dtype), generate


# `array_at(address, length, dtype)` is a view of the array at that address. Its owner must keep it alive.
array_at: Any = _interpreted if numba.config.DISABLE_JIT else _compiled
