"""Everything that hedgerow raises on purpose. A call that raises one of these has changed nothing."""


class HedgerowError(Exception):
    """The base of all of hedgerow's errors."""


class InputError(HedgerowError, ValueError):
    """An argument, a request or a file is wrong. The message names the cause and the place."""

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
    """No remembered decision has this id."""


class UnknownBanditError(InputError, LookupError):
    """The store has no bandit of this name."""


class StorageError(HedgerowError):
    """Saved state is damaged, comes from a newer release, or cannot be reached."""


class WorkerError(HedgerowError):
    """The workers that runs were sent to died, were lost, or have another release."""


class ServiceError(HedgerowError):
    """The service could not be reached, or would not serve the request.

    Unlike other errors, this and a `StorageError` can follow a commit. A repeat with the same id is safe.
    """


class MissingExtraError(HedgerowError, ImportError):
    """A feature needs packages that are not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f"{feature} needs the '{extra}' extra: in a clone, run pip install '.[{extra}]'")
