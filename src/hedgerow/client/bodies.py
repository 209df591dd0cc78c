"""Turn a caller's arguments into the paths and bodies of requests."""

import secrets
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import numpy as np

from hedgerow import checks
from hedgerow.core.types import MAX_ID_LENGTH, DecisionId
from hedgerow.errors import InputError


def new_id() -> str:
    """Return a unique id. Ids sort by time, which keeps the store's index compact."""
    return f"{time.time_ns() // 10**6:012x}{secrets.token_hex(10)}"


def reward_body(id: DecisionId, reward: Any, loss: Any) -> dict[str, Any]:
    given = {"reward": reward, "loss": loss}
    return {"id": id} | {key: checks.number(f"a {key}", it) for key, it in given.items() if it is not None}


def check_report(body: dict[str, Any]) -> None:
    """Check as much of a reward's body as can be checked without the service."""
    checked_id(body["id"])
    if ("reward" in body) == ("loss" in body):
        raise InputError("give exactly one of reward and loss")


def checked_id(id: Any) -> DecisionId:
    """Return a caller's id as a plain value, or raise `InputError` if the service would refuse it."""
    check_id_type(id)
    if len(str(id)) > MAX_ID_LENGTH:
        raise InputError(f"an id must have 1 to {MAX_ID_LENGTH} characters")
    return str(id) if isinstance(id, str) else int(id)


def check_id_type(id: Any) -> None:
    if isinstance(id, bool) or not isinstance(id, str | int | np.integer) or id == "":
        raise InputError(f"an id must be a string or an integer, not {id!r:.80}")


def decision_path(id: DecisionId) -> str:
    check_id_type(id)
    return f"/decisions/{quote(str(id), safe='', errors='surrogatepass')}"


def listed(what: str, given: Any) -> list[Any]:
    if not np.iterable(given) or isinstance(given, str | Mapping):
        raise InputError(f"{what} must be a list or an array")
    return list(given)


def column(what: str, given: Any, rows: int) -> list[Any]:
    if len(values := [None] * rows if given is None else listed(what, given)) != rows:
        raise InputError(f"{what} needs an entry for each of the {rows} decisions")
    return values
