"""The one statement of a round: decide, remember, and learn later. The step API and the simulator share it."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hedgerow.kernels.advice import ASLEEP, PICKED, PLAIN, SOFT, Advice
from hedgerow.kernels.arrays import Flags, Floats, Picks, Records, copy, fill
from hedgerow.kernels.compiler.jit import compiled, optional_method
from hedgerow.kernels.evidence.sums import FEW
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.kernels.validate import INVALID, restrict, take_advice

MANY_ACTIONS = 256
ENTRY = np.dtype(
    [
        ("probability", "f8"),
        ("loss", "f8"),
        ("time", "f8"),
        ("overtaken", "i8"),  # by how many decisions, when it and all before it had closed
        ("action", "i4"),
        ("form", "i1"),
        ("state", "i1"),
    ],
    align=True,
)


class Round(NamedTuple):
    """A decision as it was made."""

    advice: Advice
    memo: Floats  # whatever the learner wrote down when it acted
    action: int
    probability: float


class CompiledLearner(Protocol):
    """A `@compiled` NamedTuple of arrays. At least one expert is awake in every round that it sees.

    It may also have `revise`, below.
    """

    @property
    def weights(self) -> Floats:
        """[N] in proportion to the trust in each awake expert, as of the last `weigh`."""

    def weigh(self, advice: Advice) -> None:
        """Bring `weights` up to date. It must not change what the learner does next."""

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        """Choose an action, noting in `memo` what `learn` will need."""

    def learn(self, round: Round, loss: float) -> None:
        """Take in a loss in [0, 1]. Rounds may come late and in any order."""


@optional_method
def revise(self: Any, round: Round, presumed: float, loss: float) -> None:
    """Correct a round that was learned at a presumed loss. A `loss` of NaN withdraws the round.

    Only a learner that has this method is ever taught a presumed loss.
    """


@compiled
class RoundBuffer(NamedTuple):
    """Recent rounds in rings, by their number. Lengths are powers of two; unused forms take no room."""

    entries: Records  # may reach further back than the four below
    picks: Picks  # [capacity, N]
    shares: Floats  # [capacity, K, N]
    memos: Floats  # [capacity, M]
    chances: Floats  # [capacity, K] each action's probability, or 0 if unknown; may be [capacity, 0]
    identity: Picks  # [N] the picks of PLAIN advice
    scratch: Floats  # [N]

    def entry(self, number: int) -> Any:
        return self.entries[number & (len(self.entries) - 1)]

    def slot(self, number: int) -> int:
        return number & (len(self.memos) - 1)

    def advice(self, number: int, form: int) -> Advice:
        slot = self.slot(number)
        return Advice(form, self.identity if form == PLAIN else self.picks[slot], self.shares[slot])

    def round(self, number: int) -> Round:
        entry = self.entry(number)
        advice = self.advice(number, np.int64(entry["form"]))  # type: ignore[arg-type]
        return Round(advice, self.memos[self.slot(number)], np.int64(entry["action"]), entry["probability"])  # type: ignore[arg-type]

    def take(self, number: int, given: NDArray[Any], actions: int, retired: Flags, eligible: Flags) -> int:
        """Store a round's advice, which is empty when there are no experts; its form, or INVALID."""
        slot, restricted = self.slot(number), len(retired) + len(eligible) > 0
        if len(given):
            form = take_advice(given, actions, self.picks[slot], self.shares[slot], self.scratch)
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
        advice, chances = self.advice(number, form), self.chances[self.slot(number)]
        fill(sampler.chances[0, : len(chances)], 0.0)  # not every learner draws through the sampler
        if advice.anyone_awake():
            action, probability = learner.act(advice, self.memos[self.slot(number)], sampler)
        else:
            action, probability = sampler.guess(eligible)
        action, probability = sampler.scripted(action, probability)
        copy(sampler.chances[0, : len(chances)], chances)
        entry = self.entry(number)
        entry["form"], entry["action"], entry["probability"] = form, action, probability
        return action, probability

    def teach(self, number: int, learner: CompiledLearner, loss: float) -> None:
        round = self.round(number)
        if round.advice.anyone_awake():
            learner.learn(round, loss)


def ring_length(items: int) -> int:
    """The least power of two that holds `items`."""
    return 1 << max(items - 1, 0).bit_length()


def chances_kept(experts: int, actions: int, form: int) -> int:
    """The whole distribution narrows the leaderboard's intervals, so it is kept wherever that costs little."""
    return actions if actions <= (FEW if form == PLAIN else max(experts, MANY_ACTIONS)) else 0


def new_rounds(capacity: int, history: int, experts: int, actions: int, memo: int, form: int) -> RoundBuffer:
    """Room for `capacity` whole rounds with advice up to `form`, and for the entries of `history` rounds."""
    capacity = ring_length(capacity)
    return RoundBuffer(
        entries=np.zeros(max(ring_length(history), capacity), ENTRY),
        picks=np.full((capacity, experts if form >= PICKED else 0), ASLEEP, np.int32),
        shares=np.zeros((capacity, actions, experts) if form == SOFT else (capacity, 0, 0)),
        memos=np.zeros((capacity, memo)),
        chances=np.zeros((capacity, chances_kept(experts, actions, form))),
        identity=np.arange(experts, dtype=np.int32),
        scratch=np.zeros(experts),
    )
