"""Build the algorithms and environments that a sweep's entries name."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from hedgerow import environments
from hedgerow.algorithms import Algorithm, lookup
from hedgerow.data.replay.columns import TableOptions
from hedgerow.data.replay.table import read_replay_table
from hedgerow.environments import Environment, Table
from hedgerow.errors import InputError
from hedgerow.simulation.replay.run import as_environment
from hedgerow.simulation.sweeps.entries import Entry, check_keys, error_context, flag

Built = TypeVar("Built")
SWEEP_KEYS = ("rounds", "seeds", "delay", "curves", "algorithms")


def build_algorithm(entry: Entry) -> Algorithm:
    with error_context(f"algorithm {entry.label}"):
        return call(lookup(entry.name), entry.settings)


def build_environment(entry: Entry, folder: Path) -> Environment:
    """Build the environment of `entry`. A table's file is relative to `folder`."""
    with error_context(f"environment {entry.label}"):
        kind, settings = environment_named(entry.name), dict(entry.settings)
        restricted = settings.pop("restricted", None)
        if kind is Table and "file" in settings:
            environment: Environment = table_from_file(locate(settings.pop("file"), folder), settings)
        else:
            try:
                environment = call(kind, settings)
            except InputError as error:
                raise InputError(f"{error}{hint(kind, settings)}") from None
        if restricted is not None:
            environment.restricted = flag("restricted", restricted)
        return environment


def environment_named(name: str) -> Callable[..., Environment]:
    """Return the class in `hedgerow.environments` with this name, ignoring case, hyphens and underscores."""
    known = {
        title.lower(): kind
        for title, kind in sorted(vars(environments).items())
        if isinstance(kind, type) and issubclass(kind, Environment) and not inspect.isabstract(kind)
    }
    if (key := name.lower().replace("-", "").replace("_", "")) not in known:
        raise InputError(f"there is no environment named {name!r}; choose from {', '.join(known)}")
    return known[key]


def call(factory: Callable[..., Built], settings: dict[str, Any]) -> Built:
    """Call `factory` with `settings`, and raise `InputError` if one is unknown, missing or of the wrong type."""
    parameters = inspect.signature(factory).parameters
    check_keys(settings, parameters, [key for key, one in parameters.items() if one.default is one.empty])
    with type_errors():
        return factory(**settings)


@contextmanager
def type_errors() -> Iterator[None]:
    """Raise `InputError` in place of the errors that a setting of the wrong type causes."""
    try:
        yield
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"a setting has the wrong type ({error})") from error


def hint(kind: Callable[..., Environment], settings: dict[str, Any]) -> str:
    """Return a suggestion for two common mistakes: a misplaced top-level key, and a list meant as a grid."""
    accepted = inspect.signature(kind).parameters
    for key, value in settings.items():
        if key in SWEEP_KEYS and key not in accepted:
            return f" (the sweep's {key} goes above the first [[environments]])"
        if isinstance(value, list) and "int" in str(accepted.get(key)):
            return f" (to try several values, write grid.{key} = [...])"
    return ""


def locate(file: Any, folder: Path) -> Path:
    """Return the path that a `file` setting names."""
    if not isinstance(file, str):
        raise InputError("file must be one path; to try several, write grid.file = [...]")
    return folder / Path(file).expanduser()


def table_from_file(file: Path, settings: dict[str, Any]) -> Table:
    """Read a replay table as an environment."""
    check_keys(settings, ["file", *(one.name for one in fields(TableOptions) if one.name != "progress")], [])
    with type_errors():
        table = read_replay_table(file, **settings)
    for caution in table.cautions:
        warnings.warn(f"{file.name}: {caution}", stacklevel=1)
    return as_environment(table)
