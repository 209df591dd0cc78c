"""A bandit's name and settings: what must match for a stored one to be the one that is asked for."""

from typing import Any

import msgspec

from hedgerow.bandit import saving
from hedgerow.bandit.bandit import Bandit
from hedgerow.errors import ConflictError, InputError

LONGEST_NAME = 128
STATE = ("format", "form", "claims", "retired_actions", "retired_experts")  # in a header, but not settings


def checked_name(name: Any) -> str:
    plain = isinstance(name, str) and name.isprintable() and "/" not in name and name.strip(". ")
    if not plain or len(name) > LONGEST_NAME:
        rule = f"1 to {LONGEST_NAME} printable characters, with no / and not only dots"
        raise InputError(f"a stored bandit's name must be {rule}, not {name!r:.80}")
    return str(name)


def definition(bandit: Bandit) -> dict[str, Any]:
    """Every setting, as plain JSON values. It comes from the saved form, so none can be overlooked."""
    header = msgspec.json.decode(msgspec.json.encode(saving.header_of(bandit, claims={})))
    floors = bandit._machine.engine.sampler.floors
    header |= header.pop("settings") | {"floors": floors.tolist() if floors.any() else None}
    header["bounds"] = [header.pop("low"), header.pop("high")]
    if header["incumbent"] is not None:
        header["incumbent"] = bandit._weighed.names[header["incumbent"]]
    return {name: value for name, value in header.items() if name not in STATE}


def require_match(name: str, asked: dict[str, Any], first: dict[str, Any], current: dict[str, Any]) -> None:
    """A setting may be as it was at the start or as it is now: code need not follow `add_expert`, but it may."""
    for setting, value in asked.items():
        if value not in (first.get(setting), current[setting]):
            raise ConflictError(
                f"the bandit {name!r} already exists with {setting} = {current[setting]!r:.200}, "
                f"not {value!r:.200}; use the same settings or another name"
            )
