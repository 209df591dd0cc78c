"""The decorators through which all code reaches Numba. With NUMBA_DISABLE_JIT=1 that code runs as plain Python.

Code compiled here keeps no reference counts, which would cost more than a round's arithmetic. So it cannot
allocate or assign one array to a slice of another: its callers hand it the arrays that it fills.
"""

import functools
import inspect
import uuid
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, overload

from hedgerow.kernels.compiler.cache import Cache, is_ours
from hedgerow.kernels.compiler.linking import LinkOnly

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Full fastmath would make NaN pass every check; these two flags are enough to vectorise sums.
ARITHMETIC = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
INNER = {**ARITHMETIC, "no_cfunc_wrapper": True, "pipeline_class": LinkOnly}

_methods: dict[tuple[type, str], Callable[..., Any]] = {}


def kernel(function: Function) -> Function:
    """Let compiled code call `function`. Called from Python, it stays plain Python."""
    _register(INNER, function)
    return function


def inlined(function: Function) -> Function:
    """Like `kernel`, for a function with large arguments, which a call would copy."""
    _register({**INNER, "forceinline": True}, function)
    return function


def entry(function: Function, *, nogil: bool = True) -> Function:
    """Compile `function` for calls from Python: cached on disk, and by default without the GIL."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(nogil=nogil, _nrt=False, no_cfunc_wrapper=True, **ARITHMETIC)(function)
    dispatcher._cache = Cache(function)
    return cast(Function, dispatcher)


def short_entry(function: Function) -> Function:
    """Like `entry`, for a call of about a microsecond, which releasing the GIL would slow down."""
    return entry(function, nogil=False)


def bind(function: Function, *example: Any) -> Function:
    """Return an entry's machine code for the types of `example`, which skips microseconds of dispatch a call.

    Nothing checks later arguments: pass only the same classes, dtypes, dimensions and layouts.
    """
    if numba.config.DISABLE_JIT:
        return function
    return cast(Function, cast(Any, function).compile(tuple(map(numba.typeof, example))))


def compiled(cls: Class) -> Class:
    """Let compiled code call the methods of a NamedTuple of arrays and numbers.

    Args:
        cls: A learner or a world. Its methods take positional arguments and cannot allocate.

    Returns:
        The same class, which also works as plain Python. docs/simulate.md has examples.
    """
    # Numba tells NamedTuples apart by name, so namesakes would run each other's code.
    cls.__name__ += "_" + (cls.__module__.replace(".", "_") if is_ours(cls) else uuid.uuid4().hex)
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            _add_method(cls, method)
    return cls


def optional_method(method: Function) -> Function:
    """Make `method` the one that compiled code calls on a class that has none of this name."""
    _add_method(tuple, method)
    return method


def _add_method(cls: type, method: Callable[..., Any]) -> None:
    inlined(method)
    lower_builtin((_Methods, method), types.VarArg(types.Any))(functools.partial(_call, method))
    _methods[cls, method.__name__] = method


def _register(options: dict[str, Any], function: Callable[..., Any]) -> None:
    overload(function, jit_options=options, strict=False)(lambda *args: function)


def _call(method: Callable[..., Any], context: Any, builder: Any, signature: Any, args: Any) -> Any:
    function = context.typing_context.resolve_value_type(method)
    call = context.get_function(function, function.get_call_type(context.typing_context, signature.args, {}))
    context.add_linking_libs(getattr(call, "libs", ()))
    return call(builder, args)


@infer_getattr
class _Methods(AttributeTemplate):  # type: ignore[misc]
    """Like `overload_method`, but per class, so that one's method never hides another's field or method."""

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        method = _methods.get((owner.instance_class, name)) or _methods.get((tuple, name))
        if method is None:
            return None
        function = self.context.resolve_value_type(method)

        class MethodCall(AbstractTemplate):  # type: ignore[misc]
            key = (_Methods, method)

            def generic(self, args: Any, keywords: Any) -> Any:
                return function.get_call_type(self.context, (owner, *args), keywords).as_method()

        return types.BoundFunction(MethodCall, owner)
