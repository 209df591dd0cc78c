"""A disk cache for compiled code that cannot serve stale or foreign code.

Numba's own cache looks only at the file of the function called, and keeps all signatures in one index that
concurrent processes overwrite. Here each (sources, signature, CPU) has a file of its own.
"""

import functools
import hashlib
import logging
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
_reported: set[str] = set()


def cache_folder() -> Path:
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(home), "hedgerow")  # noqa: PTH111 - Path.expanduser raises with no home


def warn_once(verb: str, error: Exception) -> None:
    if verb not in _reported:
        _reported.add(verb)
        message = "The cache of compiled code in %s cannot be %s, so start-up is slow: %s"
        logging.getLogger("hedgerow").warning(message, cache_folder(), verb, error)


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
        rtsys.initialize(context)  # Loading needs only this part of the slow `context.refresh()`.
        try:
            if file := self._file(signature, context.codegen()):
                parts = pickle.loads(zlib.decompress(file.read_bytes()))
                return compiler.CompileResult._rebuild(context, *parts)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except Exception as error:
            warn_once("read", error)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if file := self._file(signature, result.codegen):
            try:
                cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
                draft = file.with_suffix(f".{uuid.uuid4().hex}")
                # This adds a checksum.
                draft.write_bytes(zlib.compress(serialize.dumps(result._reduce()), 1))
                draft.replace(file)
            except OSError as error:
                warn_once("written", error)

    def _file(self, signature: Any, codegen: Any) -> Path | None:
        owners: list[Any] = [self.function, *classes_in(signature)]
        if not all(map(is_ours, owners)):
            return None  # We cannot tell when a user's code, or what it calls, has changed.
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
