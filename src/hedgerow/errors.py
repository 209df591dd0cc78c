"""The errors that hedgerow raises on purpose.

A call that raises one of them has changed nothing, except where `StorageError` and `ServiceError` say
otherwise.
"""


class HedgerowError(Exception):
    """The base class of all of hedgerow's errors."""


class InputError(HedgerowError, ValueError):
    """An argument, a request or a file is invalid. The message says what is wrong and where."""

    row: int | None = None  # In a batch, this is the row that is wrong.

    def __str__(self) -> str:
        return super().__str__() if self.row is None else f"row {self.row}: {super().__str__()}"


class UnsupportedError(InputError):
    """The chosen algorithm cannot do what was asked."""


class HorizonError(InputError):
    """A learner that was tuned for a horizon was asked to go past it."""


class ConflictError(InputError):
    """An id or a name is already in use for something else."""


class UnknownDecisionError(InputError, LookupError):
    """No decision that the bandit remembers has this id."""


class UnknownBanditError(InputError, LookupError):
    """The store has no bandit of this name."""


class StorageError(HedgerowError):
    """Saved state is damaged, comes from a newer release, or cannot be reached.

    If a store failed during a commit, the change may have been saved. Repeating it with the same id is safe.
    """


class WorkerError(HedgerowError):
    """A simulation's workers died, became unreachable, or run a different release of hedgerow."""


class ServiceError(HedgerowError):
    """The service could not be reached, or would not serve the request.

    The request may have been applied all the same. Repeating it with the same id is safe.
    """


class MissingExtraError(HedgerowError, ImportError):
    """A feature needs optional packages that are not installed.

    Args:
        feature: What the user tried to use.
        extra: The name of the extra that installs the packages.
    """

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f"{feature} needs the '{extra}' extra: in a clone, run pip install '.[{extra}]'")
