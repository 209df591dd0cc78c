"""`Client`, which has the methods of `Bandit` and calls the service over HTTP."""

import dataclasses
import os
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self, cast
from urllib.parse import quote, urlencode

import msgspec
import numpy as np
from numpy.typing import NDArray

from hedgerow import checks
from hedgerow.client.transport import T, Transport
from hedgerow.core.types import Counts, Decision, DecisionId, Decisions, Name, Receipt
from hedgerow.data.request_frames import FrameReader, Members, plain_row
from hedgerow.errors import InputError
from hedgerow.protocol import messages as m
from hedgerow.verdict.result import NO_INCUMBENT, Amount, Lift, Verdict

if TYPE_CHECKING:
    import polars as pl


class Client:
    """A bandit in a running `hedgerow serve`, with the methods and errors of `Bandit`.

    A client can be shared by threads, inherited by a forked process, and pickled. It repeats failed requests,
    which is safe because each decision carries an id and each reward is learned only once.

    Every method that calls the service can also raise `UnknownBanditError` if there is no such bandit, and
    `ServiceError` or `StorageError` if it still fails after `patience` seconds. A request that the service
    will not serve, such as one with a wrong token, raises `ServiceError` at once.

    Args:
        url: The service's address, such as "http://127.0.0.1:8000". It may end in a proxy's path prefix.
        name: The bandit's name.
        token: The bearer token. The default is the environment variable HEDGEROW_TOKEN.
        timeout: The seconds that an attempt waits to connect, and then for each part of the response.
        patience: The seconds for which failed attempts are repeated.

    Raises:
        InputError: An argument is invalid.

    Example:
        No connection is made until the first request.

        >>> import hedgerow as hr
        >>> hr.Client("http://127.0.0.1:8000", "routing")
        <Client of 'routing' at http://127.0.0.1:8000>
    """

    def __init__(
        self, url: str, name: str, *, token: str | None = None, timeout: float = 10.0, patience: float = 30.0
    ) -> None:
        if not isinstance(name, str) or "/" in name or not name.isprintable() or not name:
            raise InputError(f"a bandit's name must be printable text with no /, not {name!r:.80}")
        self.name, self._path = name, f"/bandits/{quote(name, safe='')}"
        self._transport = Transport(url, token or os.environ.get("HEDGEROW_TOKEN") or None, timeout, patience)
        self._known_actions: list[Name] = []
        self._frames = FrameReader()

    def create(
        self,
        actions: int | Iterable[Name],
        experts: int | Iterable[Name] | None = None,
        algorithm: Any = None,
        seed: int | None = None,
        **settings: Any,
    ) -> Self:
        """Create the bandit, unless it already exists with the same settings.

        Args:
            actions: The number of actions, or their names.
            experts: The number of experts, their names, or None for a bandit without advice.
            algorithm: One of hedgerow's algorithms, as a name, a class or an instance. None means the
                default.
            seed: The seed of the bandit's random draws.
            **settings: Other arguments of `Bandit`, except `clock`, `store` and `name`.

        Returns:
            This client.

        Raises:
            ConflictError: The bandit exists with other settings.
            InputError: A setting is invalid, or exceeds a limit of the service.
        """
        if any(isinstance(names, set | frozenset | Mapping) for names in (actions, experts)):
            raise InputError("actions and experts must each be a count or a list of names")
        if dataclasses.is_dataclass(algorithm):
            instance: Any = algorithm() if isinstance(algorithm, type) else algorithm
            algorithm, settings["algorithm_settings"] = instance.name, instance.settings
        if isinstance(settings.get("window"), timedelta):
            settings["window"] = settings["window"].total_seconds()
        body = {"actions": actions, "experts": experts, "algorithm": algorithm, "seed": seed}
        self._send(m.BanditResponse, "PUT", "", body | settings)
        return self

    def choose(self, advice: Any = None, *, eligible: Any = None, id: DecisionId | None = None) -> Decision:
        """Choose an action.

        Args:
            advice: The experts' advice, in any form that `Bandit.choose` accepts.
            eligible: The actions that may be chosen. The default is all of them.
            id: Your own id for the decision. Repeating a request with the same id returns the same decision.
                By default the client makes one up.

        Returns:
            The decision's id, its action, and the probability with which that action was chosen.

        Raises:
            ConflictError: The id was used for a different request.
            InputError: The advice, the eligible actions or the id is invalid.
        """
        return self._send(Decision, "POST", "/decisions", self._decision_body(advice, eligible, id))

    def update(self, id: DecisionId, reward: float | None = None, *, loss: float | None = None) -> Receipt:
        """Report a decision's reward or loss. Only the first report counts.

        Args:
            id: The decision's id.
            reward: The outcome, where higher is better.
            loss: The outcome, where lower is better. Give exactly one of `reward` and `loss`.

        Returns:
            The receipt. It is "duplicate" if the client had to repeat a report whose response was lost.

        Raises:
            UnknownDecisionError: No decision has this id.
            InputError: The outcome is missing or outside the bandit's bounds.
        """
        return self._send(m.RewardResponse, "POST", "/rewards", reward_body(id, reward, loss)).status

    def cancel(self, id: DecisionId) -> Receipt:
        """Withdraw a decision that was never shown, so that it is discarded instead of defaulted.

        Args:
            id: The decision's id.

        Returns:
            The receipt, as for `update`.

        Raises:
            UnknownDecisionError: No decision has this id.
        """
        return self._send(m.RewardResponse, "DELETE", decision_path(id)).status

    def choose_many(
        self, advice: Any, *, eligible: Any = None, ids: Sequence[DecisionId] | None = None
    ) -> Decisions:
        """Make a batch of decisions in one request. Either all of them are made, or none.

        Args:
            advice: The advice for each decision, as a list, an array or a frame. For a bandit without experts
                it is the number of decisions.
            eligible: The eligible actions for each decision.
            ids: Your own id for each decision.

        Returns:
            The ids, actions and probabilities, as arrays.

        Raises:
            ConflictError: An id was used for a different request.
            InputError: A row is invalid, the arguments differ in length, or the batch is too large.
        """
        if np.iterable(advice):
            rows = listed("a batch of advice", self._frames.rows(advice, self._members))
        else:
            rows = [None] * checks.whole("the number of decisions", advice, 0, 10**6)
        eligible, ids = column("eligible", eligible, len(rows)), column("ids", ids, len(rows))
        body = {"decisions": list(map(self._decision_body, rows, eligible, ids))}
        made = self._send(m.DecisionBatchResponse, "POST", "/batch/decisions", body).decisions
        types = {"id": object, "action": object, "probability": np.float64}
        return Decisions(*(np.array([getattr(one, key) for one in made], types[key]) for key in types))

    def update_many(
        self, ids: Iterable[DecisionId], rewards: Any = None, *, losses: Any = None
    ) -> list[Receipt]:
        """Report a batch of rewards or losses in one request. One bad row refuses the whole batch.

        Args:
            ids: The decisions' ids.
            rewards: A reward for each id.
            losses: A loss for each id. Give exactly one of `rewards` and `losses`.

        Returns:
            A receipt for each id.

        Raises:
            UnknownDecisionError: An id matches no decision.
            InputError: An outcome is invalid, the arguments differ in length, or the batch is too large.
        """
        rows = len(ids := listed("ids", ids))
        bodies = list(map(reward_body, ids, column("rewards", rewards, rows), column("losses", losses, rows)))
        return self._send(m.RewardBatchResponse, "POST", "/batch/rewards", {"rewards": bodies}).statuses

    def warm_start(self, log: Any, policies: Any = None, **reading: Any) -> dict[str, int]:
        """Learn from logged decisions. Sending the same log again does not learn it twice.

        Args:
            log: A Polars or pandas frame, or a dict of columns. It must fit in one request.
            policies: The columns that hold the experts' advice, as for `Bandit.warm_start`.
            **reading: How to read the log: `action`, `reward`, `loss`, `probability`, `missing_reward` and
                `skip_bad_rows`, as for `evaluate`.

        Returns:
            The number of rows that were "learned", and the number that were skipped for each reason.

        Raises:
            InputError: The log is invalid or too large.
        """
        if not isinstance(log, Mapping) and not hasattr(log, "columns"):
            raise InputError("a client's warm start takes a DataFrame or a dict of columns")
        columns = {
            name: [None if cell is None else str(cell) for cell in listed("a column", log[name])]
            for name in (log if isinstance(log, Mapping) else log.columns)
        }
        body = {"log": columns, "policies": policies} | reading
        return self._send(dict[str, int], "POST", "/warm-start", body)

    def add_expert(self, name: Name, *, prior: float | None = None, floor: float = 0.0) -> None:
        """Add an expert, or bring a retired one back.

        Args:
            name: The expert's name.
            prior: Its starting share of the weight. The default is an even share.
            floor: The share of the traffic that is reserved for it.

        Raises:
            ConflictError: An active expert already has this name. If an earlier attempt's response was lost,
                the client assumes that this attempt added the expert, and raises nothing.
            InputError: An argument is invalid, or the algorithm cannot add experts.
        """
        body = {"name": name, "prior": prior, "floor": floor}
        self._send(m.BanditResponse, "POST", "/experts", body, adds=True)

    def retire_expert(self, name: Name) -> None:
        """Ignore an expert's advice from now on. Its pending decisions are still learned.

        Args:
            name: The expert's name.

        Raises:
            InputError: There is no such expert, or it is the last active one.
        """
        self._send(m.BanditResponse, "POST", "/experts/retire", {"name": name})

    def add_action(self, name: Name) -> None:
        """Add an action, or bring a retired one back.

        Args:
            name: The action's name.

        Raises:
            ConflictError: An active action already has this name. A lost response hides this, as in
                `add_expert`.
            InputError: The name is invalid, or the algorithm cannot add actions.
        """
        self._send(m.BanditResponse, "POST", "/actions", {"name": name}, adds=True)

    def retire_action(self, name: Name) -> None:
        """Stop choosing an action. Its pending decisions are still learned.

        Args:
            name: The action's name.

        Raises:
            InputError: There is no such action, or it is the last active one.
        """
        self._send(m.BanditResponse, "POST", "/actions/retire", {"name": name})

    def set_floor(self, name: Name, share: float) -> None:
        """Reserve a share of the traffic for an expert.

        Args:
            name: The expert's name, or an action's name if the bandit has no experts.
            share: The share, from 0 to 1.

        Raises:
            InputError: The name or the share is invalid, or the algorithm does not support floors.
        """
        self._send(m.BanditResponse, "POST", "/floors", {"name": name, "share": share})

    def set_explore(self, share: Amount) -> None:
        """Change the share of the traffic that is spent on reaching a verdict sooner.

        Args:
            share: The new value of the bandit's `explore` setting.

        Raises:
            InputError: The share is out of range.
        """
        self._send(m.BanditResponse, "POST", "/explore", {"share": share})

    def leaderboard(
        self, *, incumbent: Name | None = None, confidence: float | None = None
    ) -> "pl.DataFrame":
        """Return each expert's estimated value with its confidence interval.

        Args:
            incumbent: The expert to show differences from. The default is the bandit's own setting.
            confidence: The confidence level of the intervals. The default is the bandit's own setting.

        Returns:
            A frame with a row for each expert, best first, and the columns of `Bandit.leaderboard`.

        Raises:
            InputError: There is no such expert, or the confidence is out of range.
        """
        import polars as pl

        rows = self._leaderboard(incumbent=incumbent, confidence=confidence).rows
        return pl.DataFrame(rows, infer_schema_length=None).cast({pl.Null: pl.Float64})

    def verdict(self, *, tolerance: Amount | None = None, confidence: float | None = None) -> Verdict:
        """Say which expert is best or good enough, or why that cannot be told yet.

        Args:
            tolerance: How far short of the best is good enough. The default is the bandit's own setting.
            confidence: The confidence level of the verdict. The default is the bandit's own setting.

        Returns:
            The verdict so far.

        Raises:
            InputError: An argument is out of range.
        """
        return self._leaderboard(tolerance=tolerance, confidence=confidence).verdict

    def lift(self, incumbent: Name | None = None, *, confidence: float | None = None) -> Lift:
        """Estimate what the traffic has earned over following the incumbent.

        Args:
            incumbent: The expert to compare with. The default is the bandit's own setting.
            confidence: The confidence level of the interval. The default is the bandit's own setting.

        Returns:
            The gain for each decision, with an interval, and in total.

        Raises:
            InputError: There is no incumbent, or an argument is invalid.
        """
        if lift := self._leaderboard(incumbent=incumbent, confidence=confidence).lift:
            return lift
        raise InputError(NO_INCUMBENT)

    def fetch(self, id: DecisionId) -> dict[str, Any]:
        """Look up a decision and what became of it.

        Args:
            id: The decision's id.

        Returns:
            A dict with the keys "id", "action", "probability", "time", "status" and "reward".

        Raises:
            UnknownDecisionError: No decision has this id, or it has been pruned.
        """
        return msgspec.structs.asdict(self._send(m.DecisionRecord, "GET", decision_path(id)))

    @property
    def actions(self) -> list[Name]:
        """The actions' names, in the order that arrays use. Retired actions keep their positions."""
        self._known_actions = self._send(m.BanditResponse, "GET", "").actions
        return list(self._known_actions)

    @property
    def experts(self) -> list[Name] | None:
        """The experts' names, in the order that arrays use, or None if the bandit has no experts."""
        return self._send(m.BanditResponse, "GET", "").experts

    @property
    def weights(self) -> NDArray[np.float64]:
        """The learner's distribution over the experts, or over the actions if there are no experts."""
        return np.array(self._send(m.BanditResponse, "GET", "").weights)

    @property
    def counts(self) -> Counts:
        """The counts of `Bandit.counts`, plus "unknown" and "invalid" for the rewards that were refused."""
        return cast(Counts, self._send(m.BanditResponse, "GET", "").counts)

    def close(self) -> None:
        """Close the idle connections. The client stays usable, and reconnects when it needs to."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client of {self.name!r} at {self._transport.url}>"

    def _send(self, returns: type[T], method: str, path: str, body: Any = None, adds: bool = False) -> T:
        return self._transport.request(method, self._path + path, body, returns, adds)

    def _members(self) -> Members:
        described = self._send(m.BanditResponse, "GET", "")
        return described.experts or [], described.actions

    def _leaderboard(self, **query: Any) -> m.LeaderboardResponse:
        given = {name: value for name, value in query.items() if value is not None}
        return self._send(m.LeaderboardResponse, "GET", f"/leaderboard?{urlencode(given)}")

    def _decision_body(self, advice: Any, eligible: Any, id: DecisionId | None) -> dict[str, Any]:
        body = {"id": new_id() if id is None else id}
        if isinstance(advice, np.ndarray) and advice.ndim == 1 and advice.dtype.kind == "f":
            raise InputError("an array of advice must be integers [N] or probabilities [N, K]")
        given = {"advice": plain_row(advice), "eligible": eligible}
        return body | {key: self._with_names(value) for key, value in given.items() if value is not None}

    def _with_names(self, given: Any) -> Any:
        """Replace an integer array of positions with names, because JSON's numbers are read as names.

        The names can be cached because a position never changes.
        """
        if not isinstance(given, np.ndarray) or given.ndim != 1 or given.dtype.kind not in "iu":
            return given
        positions = given.tolist()
        highest = max(positions, default=0)
        names = self._known_actions if highest < len(self._known_actions) else self.actions
        if highest >= len(names) or min(positions, default=0) < -1:
            raise InputError(f"an action's position is from 0 to {len(names) - 1}, or -1 to abstain")
        return [None if position < 0 else names[position] for position in positions]


def new_id() -> str:
    """Return a unique id. Ids sort by time, which keeps the store's index compact."""
    return f"{time.time_ns() // 10**6:012x}{secrets.token_hex(10)}"


def reward_body(id: DecisionId, reward: Any, loss: Any) -> dict[str, Any]:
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
