"""The learners, a file each. Every file here is imported, and every `Algorithm` in it is registered by its name."""

import importlib
import pkgutil

from hedgerow.algorithms.base import ALGORITHMS, Algorithm, Conditions, Problem
from hedgerow.errors import InputError

__all__ = ["ALGORITHMS", "DEFAULT", "Algorithm", "Conditions", "Problem", "as_algorithm", "lookup"]

DEFAULT = "auto"

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


def lookup(name: str) -> type[Algorithm]:
    """Return the algorithm of this name, however it is cased or hyphenated."""
    for known, algorithm in ALGORITHMS.items():
        if known.replace("-", "") == name.lower().replace("-", "").replace("_", ""):
            return algorithm
    raise InputError(f"there is no algorithm named {name!r}; choose from {', '.join(sorted(ALGORITHMS))}")


def as_algorithm(given: Algorithm | type[Algorithm] | str | None) -> Algorithm:
    """Return an algorithm from an instance, a class, a name, or None for the default."""
    if given is None or isinstance(given, str):
        return lookup(DEFAULT if given is None else given)()
    if isinstance(given, type) and issubclass(given, Algorithm):
        return given()
    if not isinstance(given, Algorithm):
        raise InputError(f"an algorithm is a name or an object such as hedgerow.Exp4(), not {given!r}")
    return given
