"""Compile a kernel only as far as linking needs.

Numba optimises each function with everything below it, and turns the whole into machine code, at every level
of calls. Only an entry's machine code ever runs, so the rest would more than double the time to compile.
"""

from typing import Any

from numba import _dynfunc
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class LinkOnly(Compiler):  # type: ignore[misc]
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.library = _Library(self.state.targetctx.codegen(), "kernel")
        self.state.targetctx.get_executable = _handle


def _handle(library: Any, function: Any, environment: Any) -> Any:
    """Numba files a kernel under a built-in function, which nothing calls."""
    return _dynfunc.make_function(function.lookup_module(), function.qualname, "", 0, environment, (library,))
