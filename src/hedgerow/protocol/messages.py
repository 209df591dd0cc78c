"""The bodies of requests and answers. They validate the JSON and describe it in the OpenAPI document."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from hedgerow.core.requests import Outcome, Request
from hedgerow.core.types import Decision, Receipt
from hedgerow.protocol import limits
from hedgerow.verdict.result import Amount, Lift, Verdict

Name = Annotated[str, Meta(max_length=limits.NAME)] | int | float | bool
StoredName = str | int | float | bool  # A bandit that was created in Python may have longer names.
Id = Annotated[str, Meta(min_length=1, max_length=256)] | int
Members = (
    Annotated[int, Meta(ge=1, le=limits.MEMBERS)]
    | Annotated[list[Name], Meta(min_length=1, max_length=limits.MEMBERS)]
)
Opinion = str | int | float | bool | dict[str, float] | list[float] | None
Count = Annotated[int, Meta(ge=1, le=limits.PENDING)]


class Message(Struct, forbid_unknown_fields=True, gc=False):
    pass


class CreateRequest(Message):
    """The arguments of `Bandit`. A setting that is left out has its stored value, or else its default."""

    actions: Members
    experts: Members | None = None
    algorithm: str | None = None
    algorithm_settings: dict[str, int | float | str | bool | None] = {}
    seed: int | None = None
    bounds: tuple[float, float] | UnsetType = UNSET
    window: float | UnsetType = UNSET
    missing: Literal["worst", "discard"] | float | UnsetType = UNSET
    max_pending: Count | UnsetType = UNSET
    remember: Count | UnsetType = UNSET
    priors: dict[str, float] | None = None
    floors: dict[str, float] | None = None
    incumbent: Name | None = None
    tolerance: Amount | UnsetType = UNSET
    confidence: float | UnsetType = UNSET
    explore: Amount | UnsetType = UNSET
    default_action: Name | None = None


class ConfigureRequest(Message):
    """The arguments of `Bandit.configure`. A setting that is left out stays as it is."""

    window: float | None = None
    missing: Literal["worst", "discard"] | float | None = None
    incumbent: Name | None = None
    tolerance: Amount | None = None
    confidence: float | None = None
    explore: Amount | None = None
    floors: dict[str, float] | None = None


class DecisionRequest(Request, forbid_unknown_fields=True, gc=False):
    """Advice by expert, or in the experts' order: an action, probabilities, or null to abstain."""

    advice: dict[str, Opinion] | list[Opinion] | None = None
    eligible: list[Name] | None = None
    id: Id | None = None


class RewardRequest(Outcome, forbid_unknown_fields=True, gc=False):
    """A decision's reward, or its loss."""

    id: Id
    reward: float | None = None
    loss: float | None = None


class DecisionBatchRequest(Message):
    decisions: Annotated[list[DecisionRequest], Meta(max_length=limits.BATCH)]


class RewardBatchRequest(Message):
    rewards: Annotated[list[RewardRequest], Meta(max_length=limits.BATCH)]


class MemberRequest(Message):
    name: Name


class ExpertRequest(MemberRequest):
    prior: float | None = None
    floor: float = 0.0


class FloorRequest(MemberRequest):
    share: float


class ExploreRequest(Message):
    share: Amount


class WarmStartRequest(Message):
    """A log by columns, and which of them are what, as for `Bandit.warm_start`."""

    log: Annotated[dict[str, list[str | int | float | bool | None]], Meta(max_length=limits.COLUMNS)]
    policies: dict[str, str] | list[str] | None = None
    action: str | None = None
    reward: str | None = None
    loss: str | None = None
    probability: str | None = None
    missing_reward: float | None = None
    skip_bad_rows: bool = False


class LeaderboardQuery(Message):
    """Each is the bandit's own setting unless it is given."""

    incumbent: str | UnsetType = UNSET
    tolerance: Amount | UnsetType = UNSET
    confidence: float | UnsetType = UNSET


class DecisionBatchResponse(Struct):
    decisions: list[Decision]


class RewardResponse(Struct):
    id: Id
    status: Receipt


class RewardBatchResponse(Struct):
    statuses: list[Receipt]


class DecisionRecord(Struct):
    """A decision and what became of it. `time` is in seconds since 1970."""

    id: Id
    action: StoredName
    probability: float
    time: float
    status: Literal["pending", "rewarded", "defaulted", "discarded", "cancelled"]
    reward: float | None


class BanditResponse(Struct):
    """`weights` is in the order of `experts`, or of `actions` when there are none."""

    name: str
    actions: list[StoredName]
    experts: list[StoredName] | None
    retired_actions: list[StoredName]
    retired_experts: list[StoredName]
    algorithm: str
    settings: dict[str, Any]
    weights: list[float]
    counts: dict[str, int]


class LeaderboardResponse(Struct):
    """The rows of `Bandit.leaderboard`, best first. With `in_losses`, values are losses: lower is better."""

    rows: list[dict[str, StoredName | None]]
    verdict: Verdict
    lift: Lift | None  # There is one if there is an incumbent.
    in_losses: bool


class Traffic(Struct):
    name: StoredName
    decisions: list[float]


class HistoryResponse(Struct):
    """Every list has an item for each bucket of `seconds`. An outcome counts in its decision's bucket."""

    seconds: float
    times: list[float]
    decisions: list[int]
    pending: list[int]
    rewarded: list[int]
    defaulted: list[int]
    discarded: list[int]
    mean_reward: list[float | None]
    mean_reward_if_no_more: list[float | None]
    actions: list[Traffic]
    experts: list[Traffic]


class ListResponse(Struct):
    bandits: list[str]


class HealthResponse(Struct):
    """`failing` counts the bandits whose last use of the store went wrong."""

    status: Literal["ok", "degraded"]
    failing: int


class ErrorResponse(Struct):
    error: str
    message: str
