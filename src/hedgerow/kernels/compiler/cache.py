"""A disk cache for compiled code that cannot serve stale or foreign code.

Numba's own cache looks only at the file of the function called, and keeps all signatures in one index that
concurrent processes overwrite. Here each (sources, signature, CPU) has a file of its own.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import compiler, serialize, types
from numba.core.caching import NullCache
from numba.core.runtime import rtsys

PACKAGE = Path(__file__).parents[2]


def cache_folder() -> Path:
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(home), "hedgerow")  # noqa: PTH111 - Path.expanduser raises with no home


def is_ours(thing: Any) -> bool:
    return bool(thing.__module__.startswith("hedgerow."))


@functools.cache
def source_digest(layer: str) -> str:
    files = sorted((PACKAGE / layer).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def classes_in(argument_types: Any) -> Iterator[type]:
    for argument in argument_types:
        if isinstance(argument, types.BaseNamedTuple):
            yield argument.instance_class
        if isinstance(argument, types.BaseTuple):
            yield from classes_in(argument)


class Cache(NullCache):  # type: ignore[misc]
    """Compiled code may call into `kernels`, its own layer, and the layers of its arguments' classes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that loading needs of `context.refresh()`, which imports a compiler
        with contextlib.suppress(Exception):  # an absent or damaged file is only a miss
            if file := self._file(signature, context.codegen()):
                return compiler.CompileResult._rebuild(
                    context, *pickle.loads(zlib.decompress(file.read_bytes()))
                )
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if file := self._file(signature, result.codegen):
            with contextlib.suppress(OSError):  # with nowhere to write, each process compiles for itself
                cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
                draft = file.with_suffix(f".{uuid.uuid4().hex}")
                draft.write_bytes(zlib.compress(serialize.dumps(result._reduce()), 1))  # it has a checksum
                draft.replace(file)

    def _file(self, signature: Any, codegen: Any) -> Path | None:
        owners: list[Any] = [self.function, *classes_in(signature)]
        if not all(map(is_ours, owners)):
            return None  # we cannot tell when a user's code, or what it calls, has changed
        layers = {"kernels", *(owner.__module__.split(".")[1] for owner in owners)}
        identity = (
            sorted(map(source_digest, layers)),
            self.function.__module__,
            str(signature),
            codegen.magic_tuple(),
            (sys.version, numba.__version__, numba.config.BOUNDSCHECK),
        )
        name = f"{self.function.__name__}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}"
        return cache_folder() / f"{name}.nbz"
