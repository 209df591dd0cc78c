"""How errors cross HTTP, for both the service and the client."""

from hedgerow import errors

# A subclass must come before its base, because the first match counts.
KINDS: dict[str, tuple[int, type[errors.HedgerowError]]] = {
    "unknown": (404, errors.UnknownDecisionError),
    "unknown-bandit": (404, errors.UnknownBanditError),
    "conflict": (409, errors.ConflictError),
    "horizon": (409, errors.HorizonError),
    "unsupported": (400, errors.UnsupportedError),
    "invalid": (400, errors.InputError),
    "too-large": (413, errors.InputError),
    "storage": (503, errors.StorageError),
    "internal": (500, errors.HedgerowError),
}


def status_of(error: errors.HedgerowError) -> tuple[int, str]:
    return next((status, kind) for kind, (status, cls) in KINDS.items() if isinstance(error, cls))


def error_of(kind: str, message: str) -> errors.HedgerowError:
    return (KINDS[kind][1] if kind in KINDS and kind != "internal" else errors.ServiceError)(message)
