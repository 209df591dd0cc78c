"""exp and log as branch-free polynomials, which LLVM vectorises and the C library's it cannot."""

import math
from collections.abc import Callable
from typing import Any

from numba.core import types
from numba.extending import intrinsic, overload

LOWEST_EXPONENT = -600.0
# The first of these times an exponent is exact.
LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
TWO_TO_52 = 2.0**52
TWO_TO_52_BITS = 0x4330000000000000
ONE_BITS = 0x3FF0000000000000
ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
MANTISSA = (1 << 52) - 1
EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, -1, -1))
ATANH_SERIES = tuple(2 / n for n in range(21, 0, -2))

# No reassociation here: it would undo the split of ln 2.
_OPTIONS = {"fastmath": {"contract"}, "error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}


def exp(x: float) -> float:
    """Return e**x for x <= 700. It never goes below e**-600, so that no weight underflows to zero."""
    return math.exp(max(x, LOWEST_EXPONENT))


def log(x: float) -> float:
    """Return the natural logarithm of a positive, normal number."""
    return math.log(x)


@intrinsic  # type: ignore[untyped-decorator]
def _reinterpret(context: Any, value: Any) -> Any:
    """Return a float's bits as an integer, or the reverse."""
    result = types.int64 if value == types.float64 else types.float64
    return result(value), lambda context, builder, _, args: builder.bitcast(
        args[0], context.get_value_type(result)
    )


@intrinsic  # type: ignore[untyped-decorator]
def _round(context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.call(builder.module.declare_intrinsic("llvm.rint", [args[0].type]), args)

    return value(value), generate


@overload(exp, jit_options=_OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _compiled_exp(x: Any) -> Callable[[float], float]:
    def polynomial(x: float) -> float:
        x = x if x > LOWEST_EXPONENT else LOWEST_EXPONENT
        twos = _round(x * (1 / math.log(2)))
        rest = x - twos * LN2_HIGH - twos * LN2_LOW
        result = 0.0
        for coefficient in EXP_SERIES:
            result = result * rest + coefficient
        power: float = _reinterpret(_reinterpret(twos + (TWO_TO_52 + 1023)) << 52)
        return result * power

    return polynomial


@overload(log, jit_options=_OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _compiled_log(x: Any) -> Callable[[float], float]:
    def polynomial(x: float) -> float:
        bits = _reinterpret(x) + (ONE_BITS - ROOT_HALF_BITS)
        twos: float = _reinterpret((bits >> 52) & 0x7FF | TWO_TO_52_BITS) - (TWO_TO_52 + 1023)
        rest: float = _reinterpret((bits & MANTISSA) + ROOT_HALF_BITS)
        ratio = (rest - 1) / (rest + 1)
        result = 0.0
        for coefficient in ATANH_SERIES:
            result = result * (ratio * ratio) + coefficient
        return twos * math.log(2) + result * ratio

    return polynomial
