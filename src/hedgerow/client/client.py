"""`Client`: the step API over HTTP."""

import dataclasses
import math
import os
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self, cast
from urllib.parse import quote, urlencode

import numpy as np
from numpy.typing import NDArray

from hedgerow import checks
from hedgerow.client.transport import Transport
from hedgerow.core.types import Counts, Decision, DecisionId, Decisions, Name, Receipt
from hedgerow.data.request_frames import FrameReader, Members, plain_row
from hedgerow.errors import InputError
from hedgerow.verdict.result import Verdict

if TYPE_CHECKING:
    import polars as pl


class Client:
    """The bandit `name` in the service at `url`. Safe across threads.

    An attempt waits `timeout` seconds, and failed ones are repeated for `patience` seconds. That is safe:
    each decision carries an id, and a reward is learned once. `token` defaults to HEDGEROW_TOKEN.
    """

    def __init__(
        self, url: str, name: str, *, token: str | None = None, timeout: float = 10.0, patience: float = 30.0
    ) -> None:
        if not isinstance(name, str) or "/" in name or not name.isprintable() or not name:
            raise InputError(f"a bandit's name must be printable text with no /, not {name!r:.80}")
        self.name, self._path = name, f"/bandits/{quote(name, safe='')}"
        self._transport = Transport(url, token or os.environ.get("HEDGEROW_TOKEN") or None, timeout, patience)
        self._known_actions: list[Name] = []
        self._frames = FrameReader(self._members)

    def create(
        self,
        actions: int | Iterable[Name],
        experts: int | Iterable[Name] | None = None,
        algorithm: Any = None,
        seed: int | None = None,
        **settings: Any,
    ) -> Self:
        """Create the bandit from `Bandit`'s arguments, unless it exists. Other settings are a conflict."""
        if any(isinstance(names, set | frozenset | Mapping) for names in (actions, experts)):
            raise InputError("actions and experts must each be a count or a list of names")
        if dataclasses.is_dataclass(algorithm):
            instance: Any = algorithm() if isinstance(algorithm, type) else algorithm
            algorithm, settings["algorithm_settings"] = instance.name, instance.settings
        if isinstance(settings.get("window"), timedelta):
            settings["window"] = settings["window"].total_seconds()
        body = {"actions": actions, "experts": experts, "algorithm": algorithm, "seed": seed}
        self._send("PUT", "", body | settings)
        return self

    def choose(self, advice: Any = None, *, eligible: Any = None, id: DecisionId | None = None) -> Decision:
        return Decision(**self._send("POST", "/decisions", self._ask(advice, eligible, id)))

    def update(self, id: DecisionId, reward: float | None = None, *, loss: float | None = None) -> Receipt:
        return Receipt(self._send("POST", "/rewards", report(id, reward, loss))["status"])

    def cancel(self, id: DecisionId) -> Receipt:
        return Receipt(self._send("DELETE", decision_path(id))["status"])

    def choose_many(
        self, advice: Any, *, eligible: Any = None, ids: Sequence[DecisionId] | None = None
    ) -> Decisions:
        if np.iterable(advice):
            rows = listed("a batch of advice", self._frames.rows(advice))
        else:
            rows = [None] * checks.whole("the number of decisions", advice, 0, 10**6)
        asks = map(self._ask, rows, column("eligible", eligible, len(rows)), column("ids", ids, len(rows)))
        answers = self._send("POST", "/batch/decisions", {"decisions": list(asks)})["decisions"]
        named, actions = (np.array([answer[key] for answer in answers], object) for key in ("id", "action"))
        return Decisions(named, actions, np.array([answer["probability"] for answer in answers], np.float64))

    def update_many(
        self, ids: Iterable[DecisionId], rewards: Any = None, *, losses: Any = None
    ) -> list[Receipt]:
        rows = len(ids := listed("ids", ids))
        reports = map(report, ids, column("rewards", rewards, rows), column("losses", losses, rows))
        return list(
            map(Receipt, self._send("POST", "/batch/rewards", {"rewards": list(reports)})["statuses"])
        )

    def warm_start(self, log: Any, policies: Any = None, **reading: Any) -> dict[str, int]:
        """Learn from a DataFrame, or a dict of columns. The same log is learned only once."""
        if not isinstance(log, Mapping) and not hasattr(log, "columns"):
            raise InputError("a client's warm start takes a DataFrame or a dict of columns")
        names = log if isinstance(log, Mapping) else log.columns
        columns = {
            name: [None if cell is None else str(cell) for cell in listed("a column", log[name])]
            for name in names
        }
        return dict(self._send("POST", "/warm-start", {"log": columns, "policies": policies} | reading))

    def add_expert(self, name: Name, *, prior: float | None = None, floor: float = 0.0) -> None:
        self._send("POST", "/experts", {"name": name, "prior": prior, "floor": floor}, adds=True)

    def retire_expert(self, name: Name) -> None:
        self._send("POST", "/experts/retire", {"name": name})

    def add_action(self, name: Name) -> None:
        self._send("POST", "/actions", {"name": name}, adds=True)

    def retire_action(self, name: Name) -> None:
        self._send("POST", "/actions/retire", {"name": name})

    def set_floor(self, name: Name, share: float) -> None:
        self._send("POST", "/floors", {"name": name, "share": share})

    def set_explore(self, share: float) -> None:
        self._send("POST", "/explore", {"share": share})

    def leaderboard(
        self, *, incumbent: Name | None = None, confidence: float | None = None
    ) -> "pl.DataFrame":
        import polars as pl

        rows = self._judged(incumbent=incumbent, confidence=confidence)["rows"]
        return pl.DataFrame(rows, infer_schema_length=None).cast({pl.Null: pl.Float64})

    def verdict(self, *, tolerance: float | None = None, confidence: float | None = None) -> Verdict:
        verdict = self._judged(tolerance=tolerance, confidence=confidence)["verdict"]
        shortfall = math.inf if verdict["shortfall"] is None else verdict["shortfall"]
        return Verdict(**verdict | {"contenders": tuple(verdict["contenders"]), "shortfall": shortfall})

    def fetch(self, id: DecisionId) -> dict[str, Any]:
        """A decision's action, probability, time, status and reward."""
        return dict(self._send("GET", decision_path(id)))

    @property
    def actions(self) -> list[Name]:
        self._known_actions = self._send("GET", "")["actions"]
        return list(self._known_actions)

    @property
    def experts(self) -> list[Name] | None:
        return cast(list[Name] | None, self._send("GET", "")["experts"])

    @property
    def weights(self) -> NDArray[np.float64]:
        return np.array(self._send("GET", "")["weights"])

    @property
    def counts(self) -> Counts:
        """`Bandit`'s counts, with `unknown` and `invalid` for the rewards that were refused."""
        return cast(Counts, self._send("GET", "")["counts"])

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client of {self.name!r} at {self._transport.url}>"

    def _send(self, method: str, path: str, body: Any = None, *, adds: bool = False) -> Any:
        return self._transport.request(method, self._path + path, body, adds=adds)

    def _members(self) -> Members:
        described = self._send("GET", "")
        return described["experts"] or [], described["actions"]

    def _judged(self, **query: Any) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        return self._send("GET", f"/leaderboard?{urlencode(given)}")

    def _ask(self, advice: Any, eligible: Any, id: DecisionId | None) -> dict[str, Any]:
        ask = {"id": new_id() if id is None else id}
        if isinstance(advice, np.ndarray) and advice.ndim == 1 and advice.dtype.kind == "f":
            raise InputError("an array of advice must be integers [N] or probabilities [N, K]")
        given = {"advice": plain_row(advice), "eligible": eligible}
        return ask | {key: self._named(value) for key, value in given.items() if value is not None}

    def _named(self, given: Any) -> Any:
        """An integer array holds positions, and JSON's numbers are names. Positions never change."""
        if not isinstance(given, np.ndarray) or given.ndim != 1 or given.dtype.kind not in "iu":
            return given
        positions = given.tolist()
        highest = max(positions, default=0)
        names = self._known_actions if highest < len(self._known_actions) else self.actions
        if highest >= len(names) or min(positions, default=0) < -1:
            raise InputError(f"an action's position is from 0 to {len(names) - 1}, or -1 to abstain")
        return [None if position < 0 else names[position] for position in positions]


def new_id() -> str:
    """Unique, and in order of time, which keeps the store's index compact."""
    return f"{time.time_ns() // 10**6:012x}{secrets.token_hex(10)}"


def report(id: DecisionId, reward: Any, loss: Any) -> dict[str, Any]:
    given = {"reward": reward, "loss": loss}
    return {"id": id} | {key: checks.number(f"a {key}", it) for key, it in given.items() if it is not None}


def decision_path(id: DecisionId) -> str:
    if isinstance(id, bool) or not isinstance(id, str | int | np.integer) or id == "":
        raise InputError(f"an id must be a string or an integer, not {id!r:.80}")
    return f"/decisions/{quote(str(id), safe='', errors='surrogatepass')}"


def listed(what: str, given: Any) -> list[Any]:
    if not np.iterable(given) or isinstance(given, str | Mapping):
        raise InputError(f"{what} must be a list or an array")
    return list(given)


def column(what: str, given: Any, rows: int) -> list[Any]:
    if len(values := [None] * rows if given is None else listed(what, given)) != rows:
        raise InputError(f"{what} needs an entry for each of the {rows} decisions")
    return values
