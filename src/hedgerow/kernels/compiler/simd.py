"""Four numbers that move through the processor as one, so that four models cost about as much as one.

In plain Python they are a NumPy array. Both forms take + - * /, with each other or with a number.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model, type_callable

from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.compiler.jit import kernel

WIDTH = 4
Lanes = Floats


def load(array: Floats, *index: int) -> Lanes:
    """Return the row at `index`, from a contiguous array whose last axis is WIDTH long."""
    return np.array(array[index])


def store(lanes: Lanes, array: Floats, *index: int) -> None:
    array[index] = lanes


def across(lanes: Lanes) -> float:
    """Return the sum of the four."""
    return float(lanes.sum())


def highest(lanes: Lanes) -> float:
    return float(lanes.max())


def clip(lanes: Lanes, low: Lanes | float, high: float) -> Lanes:
    return np.clip(lanes, low, high)


def at_most(lanes: Lanes, high: float) -> Lanes:
    """Return the lanes capped at `high`. It is faster than `clip`, since none may be NaN."""
    return np.minimum(lanes, high)


@kernel
def exp(lanes: Lanes) -> Lanes:
    """Return e**x to seven digits for |x| <= 30. The C library's would take the lanes one at a time."""
    x = lanes * (1 / 128)
    power = 1.0 + x * (
        1.0 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040))))))
    )
    for _ in range(7):
        power = power * power
    return power


def log(lanes: Lanes) -> Lanes:
    return np.log(lanes)


def sqrt(lanes: Lanes) -> Lanes:
    return np.sqrt(lanes)


class _Type(types.Type):  # type: ignore[misc]
    pass


_LANES, _VECTOR = _Type("Lanes"), ir.VectorType(ir.DoubleType(), WIDTH)
register_model(_Type)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(function: Callable[..., Any], result: Any, emit: Callable[..., Any]) -> None:
    """Compile `function` to `emit(builder, *operands)`. A number fills all lanes, and a row is its address."""

    @infer_global(function)
    class Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, kinds: Any, keywords: Any) -> Any:
            return result(*map(types.unliteral, kinds))

    @lower_builtin(function, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature.args, values))


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    for position, (kind, value) in enumerate(zip(kinds, values, strict=True)):
        if isinstance(kind, types.Array):
            rest = zip(values[position + 1 :], kinds[position + 1 :], strict=True)
            index = [context.cast(builder, *one, types.intp) for one in rest]
            array, first = context.make_array(kind)(context, builder, value), cgutils.intp_t(0)
            row = cgutils.get_item_pointer(context, builder, kind, array, [*index, first])
            yield builder.bitcast(row, _VECTOR.as_pointer())
            return
        if kind != _LANES:
            number, value = context.cast(builder, value, kind, types.float64), _VECTOR(None)
            for lane in range(WIDTH):
                value = builder.insert_element(value, number, cgutils.int32_t(lane))
        yield value


def _intrinsic(name: str, result: Any = _VECTOR) -> Callable[..., Any]:
    def emit(builder: Any, *operands: Any) -> Any:
        signature = ir.FunctionType(result, [operand.type for operand in operands])
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)

    return emit


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda context: lambda left, right: _LANES if _LANES in (left, right) else None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*_operands(context, builder, signature.args, values))

    for kinds in (_Type, _Type), (_Type, types.Number), (types.Number, _Type):
        lower_builtin(function, *kinds)(lower)


_max, _min = _intrinsic("llvm.maxnum.v4f64"), _intrinsic("llvm.minnum.v4f64")
_sum = _intrinsic("llvm.vector.reduce.fadd.v4f64", ir.DoubleType())
_define(load, _LANES, lambda builder, row: builder.load(row, align=8, typ=_VECTOR))
_define(store, types.none, lambda builder, lanes, row: builder.store(lanes, row, align=8) and None)
_define(across, types.float64, lambda builder, lanes: _sum(builder, ir.DoubleType()(0), lanes))
_define(highest, types.float64, _intrinsic("llvm.vector.reduce.fmax.v4f64", ir.DoubleType()))
_define(clip, _LANES, lambda builder, lanes, low, high: _min(builder, _max(builder, lanes, low), high))
_define(
    at_most,
    _LANES,
    lambda builder, lanes, high: builder.select(builder.fcmp_ordered("<", lanes, high), lanes, high),
)
for _function in log, sqrt:
    _define(_function, _LANES, _intrinsic(f"llvm.{_function.__name__}.v4f64"))
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
