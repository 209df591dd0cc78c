"""A round: decide, keep what is needed to learn, and learn later. The step API and the simulator share it."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hedgerow.kernels.advice import ASLEEP, PICKED, PLAIN, SOFT, Advice
from hedgerow.kernels.arrays import Flags, Floats, Picks, Records, copy, fill
from hedgerow.kernels.compiler.jit import compiled, optional_method
from hedgerow.kernels.evidence.sums import FEW_EXPERTS
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.kernels.validate import INVALID, restrict, take_advice

MANY_ACTIONS = 256
ENTRY = np.dtype(
    [
        ("probability", "f8"),
        ("loss", "f8"),
        ("taught", "f8"),  # The learner was given this loss, if the decision has been learned.
        ("time", "f8"),
        ("overtaken", "i8"),  # This many later decisions existed when it and all earlier ones had closed.
        ("wave", "i8"),  # This is the time of the decision on the delay model's clock.
        ("action", "i4"),
        ("form", "i1"),
        ("status", "i1"),
        ("learned", "i1"),  # The ledger says what this holds.
    ],
    align=True,
)


class Round(NamedTuple):
    """A decision as it was made. `memo` holds whatever the learner noted when it acted."""

    advice: Advice
    memo: Floats
    action: int
    probability: float


class CompiledLearner(Protocol):
    """An algorithm's state: a `@compiled` NamedTuple of arrays.

    At least one expert is awake in every round that it sees. It may also have `revise`, below, and the methods
    that `hedgerow.algorithms.state` describes.
    """

    @property
    def weights(self) -> Floats:
        """[N] numbers in proportion to each awake expert's weight, as of the last call to `weigh`."""

    def weigh(self, advice: Advice) -> None:
        """Bring `weights` up to date. This must not change what the learner does next."""

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        """Choose an action, and note in `memo` what `learn` will need."""

    def learn(self, round: Round, loss: float) -> None:
        """Take in a loss in [0, 1]. Rounds may come late and in any order."""


@optional_method
def revise(self: Any, round: Round, presumed: float, loss: float) -> None:
    """Correct a round that was learned at a presumed loss. A `loss` of NaN withdraws the round.

    Only a learner that has this method is ever given a presumed loss.
    """


@compiled
class RoundBuffer(NamedTuple):
    """Recent rounds in ring buffers, whose capacities are powers of two. Unused forms of advice take no room."""

    entries: Records  # These small records may reach further back than the four arrays below.
    picks: Picks  # [slots, N] The last slot is outside the ring, for a round that has been unpacked.
    shares: Floats  # [slots, K, N]
    memos: Floats  # [slots, M]
    distributions: Floats  # [slots, K or 0] Each action's probability, or 0 where that is unknown.
    origin: int  # This round has slot 0 of those four arrays.
    actions: int
    identity: Picks  # [N] The picks of PLAIN advice.
    scratch: Floats  # [N]

    def form(self) -> int:
        """Return the most general form of advice that there is room for."""
        return SOFT if self.shares.size else PICKED if self.picks.size else PLAIN

    def entry(self, number: Any) -> Any:
        return self.entries[number & (len(self.entries) - 1)]

    def capacity(self) -> int:
        return len(self.memos) - 1

    def slot(self, number: Any) -> Any:
        return (number - self.origin) & (self.capacity() - 1)

    def advice(self, number: int, form: int) -> Advice:
        return self.advice_in(self.slot(number), form)

    def advice_in(self, slot: int, form: Any) -> Advice:
        return Advice(form, self.identity if form == PLAIN else self.picks[slot], self.shares[slot])

    def round_in(self, slot: int, entry: Any) -> Round:
        advice, action = self.advice_in(slot, np.int64(entry["form"])), np.int64(entry["action"])
        return Round(advice, self.memos[slot], action, entry["probability"])  # type: ignore[arg-type]

    def store_advice(self, number: int, given: NDArray[Any], retired: Flags, eligible: Flags) -> int:
        """Store a round's advice, which is empty when there are no experts. Return its form, or INVALID."""
        slot, restricted = self.slot(number), len(retired) + len(eligible) > 0
        if len(given):
            form = take_advice(given, self.actions, self.picks[slot], self.shares[slot], self.scratch)
        elif restricted:
            form = PICKED
            copy(self.identity, self.picks[slot])
        else:
            form = PLAIN
        if restricted and form != INVALID:
            restrict(self.advice(number, form), retired, eligible, self.scratch)
        return form

    def decide(
        self, number: int, form: int, eligible: Flags, learner: CompiledLearner, sampler: Sampler
    ) -> Play:
        """Choose the action of a round whose advice has been stored, and record it."""
        advice, distribution = self.advice(number, form), self.distributions[self.slot(number)]
        drawn_from = sampler.distribution[: len(distribution)]
        fill(drawn_from, 0.0)  # Not every learner draws through the sampler.
        if advice.anyone_awake():
            action, probability = learner.act(advice, self.memos[self.slot(number)], sampler)
        else:
            fill(self.memos[self.slot(number)], 0.0)
            action, probability = sampler.draw_unadvised(eligible)
        action, probability = sampler.unless_forced(action, probability)
        if len(drawn_from) and abs(drawn_from[action] - probability) > 1e-6 * probability:
            fill(drawn_from, 0.0)  # A forced action came from a distribution that this learner does not have.
        copy(drawn_from, distribution)
        entry = self.entry(number)
        entry["form"], entry["action"], entry["probability"] = form, action, probability
        return action, probability

    def teach(self, number: int, learner: CompiledLearner, loss: float) -> None:
        round = self.round_in(self.slot(number), self.entry(number))
        if round.advice.anyone_awake():
            learner.learn(round, loss)


def ring_length(items: int) -> int:
    """Return the least power of two that holds `items`."""
    return 1 << max(items - 1, 0).bit_length()


def distribution_size(experts: int, actions: int, form: int, memo: int) -> int:
    """Return how many probabilities to keep a round. They narrow the intervals, so keep all where that is cheap."""
    return (
        actions if actions <= max(memo, FEW_EXPERTS if form == PLAIN else max(experts, MANY_ACTIONS)) else 0
    )


def new_rounds(
    capacity: int, history: int, experts: int, actions: int, memo: int, form: int, origin: int = 0
) -> RoundBuffer:
    """Make room for `capacity` whole rounds with advice up to `form`, and for the entries of `history` rounds."""
    capacity = ring_length(capacity)
    slots = capacity + 1
    return RoundBuffer(
        entries=np.zeros(max(ring_length(history), capacity), ENTRY),
        picks=np.full((slots, experts if form >= PICKED else 0), ASLEEP, np.int32),
        shares=np.zeros((slots, actions, experts) if form == SOFT else (slots, 0, 0)),
        memos=np.zeros((slots, memo)),
        distributions=np.zeros((slots, distribution_size(experts, actions, form, memo))),
        origin=origin,
        actions=actions,
        identity=np.arange(experts, dtype=np.int32),
        scratch=np.zeros(experts),
    )
