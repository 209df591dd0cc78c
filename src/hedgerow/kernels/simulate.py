"""The compiled side of the simulator: a learner plays a world for a stretch of rounds."""

import math
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from hedgerow.kernels.advice import ASLEEP, PLAIN, Advice
from hedgerow.kernels.arrays import Flags, Floats, Integers, total
from hedgerow.kernels.compiler.jit import compiled, entry
from hedgerow.kernels.rounds import CompiledLearner, RoundBuffer
from hedgerow.kernels.sampler import Sampler
from hedgerow.kernels.stream import RandomStream
from hedgerow.kernels.validate import INVALID

# The cursor holds the rounds of `latest` that are not yet in `totals`, the next checkpoint and the last action.
DEFERRED, CHECKPOINT, PREVIOUS = range(3)


class World(Protocol):
    """One run of an environment: a `@compiled` NamedTuple of arrays."""

    @property
    def losses(self) -> Floats:
        """[K] Each action's mean loss in this round. Regret is measured in these."""

    @property
    def advice(self) -> NDArray[Any]:
        """This round's [N] actions or [N, K] probabilities; empty when there are no experts."""

    def advance(self, round: int, previous: int, stream: RandomStream) -> bool:
        """Set up a round, knowing the previous action (-1 at first). Return whether `losses` changed."""

    def outcome(self, action: int, stream: RandomStream) -> float:
        """Return the loss in [0, 1] that the learner sees."""


@compiled
class Score(NamedTuple):
    """Losses so far, and the state of the run at each checkpoint."""

    # [N + 1] Each expert's loss and then the learner's, which a sleeping expert is charged too.
    totals: Floats
    latest: Floats  # [N] The experts' losses in the latest round.
    spoke: Flags  # [N] Whether the expert has ever been awake.
    slept: Flags  # [N] Whether it has ever been asleep.
    cursor: Integers
    checkpoints: Integers  # [C] Numbers of rounds.
    regret: Floats  # [C]
    weights: Floats  # [C, N]

    def charge(self, advice: Advice, losses: Floats, action: int, changed: bool) -> None:
        """Add a round's losses. That is deferred while nothing changes, so a round without experts costs O(1)."""
        if changed or advice.form != PLAIN:
            self.flush()
            advice.expect(losses, losses[action], self.latest)
            for i in range(len(self.spoke)):
                self.spoke[i] |= advice.picks[i] != ASLEEP
                self.slept[i] |= advice.picks[i] == ASLEEP
        self.totals[-1] += losses[action]
        self.cursor[DEFERRED] += 1
        self.cursor[PREVIOUS] = action

    def flush(self) -> None:
        rounds = float(self.cursor[DEFERRED])
        for i in range(len(self.latest)):
            self.totals[i] += rounds * self.latest[i]
        self.cursor[DEFERRED] = 0

    def record(self, weights: Floats) -> None:
        self.flush()
        checkpoint, best, mass = self.cursor[CHECKPOINT], math.inf, total(weights)
        for i in range(len(self.latest)):
            self.weights[checkpoint, i] = weights[i] / mass
            if self.spoke[i]:
                best = min(best, self.totals[i])
        self.regret[checkpoint] = self.totals[-1] - best if best < math.inf else 0.0
        self.cursor[CHECKPOINT] += 1


class Run(NamedTuple):
    learner: CompiledLearner
    sampler: Sampler
    rounds: RoundBuffer
    world: World
    stream: RandomStream
    score: Score
    delay: int
    full_information: bool  # The learner's memo is filled with every action's outcome.


@entry
def play(run: Run, start: int, stop: int) -> int:
    """Play rounds start to stop - 1. Return the first in which the world gave invalid values, or -1."""
    learner, sampler, rounds, world, stream, score, delay, full_information = run
    everyone = score.spoke[:0]
    for number in range(start, stop):
        changed = world.advance(number, score.cursor[PREVIOUS], stream)
        form = rounds.store_advice(number, world.advice, everyone, everyone)
        if form == INVALID:
            return number
        action, _ = rounds.decide(number, form, everyone, learner, sampler)
        if full_information:
            outcomes = rounds.memos[rounds.slot(number)]
            for other in range(len(world.losses)):
                outcomes[other] = world.outcome(other, stream)
            loss = outcomes[action]
        else:
            loss = world.outcome(action, stream)
        if not 0 <= loss <= 1:
            return number
        rounds.entry(number)["loss"] = loss
        score.charge(rounds.advice(number, form), world.losses, action, changed or number == 0)
        if number >= delay:
            rounds.teach(number - delay, learner, rounds.entry(number - delay)["loss"])
        if number + 1 == score.checkpoints[score.cursor[CHECKPOINT]]:
            learner.weigh(rounds.advice(number, PLAIN))
            score.record(learner.weights)
    return -1
