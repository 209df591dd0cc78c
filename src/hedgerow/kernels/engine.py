"""The compiled side of the step API: each call from `Bandit` is one call to an entry here."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from hedgerow.kernels.advice import PICKED, Advice
from hedgerow.kernels.arrays import Flags, Floats, Integers, Picks
from hedgerow.kernels.compiler.jit import compiled, entry
from hedgerow.kernels.ledger import Ledger
from hedgerow.kernels.rounds import CompiledLearner
from hedgerow.kernels.sampler import Sampler
from hedgerow.kernels.validate import INVALID

# Refusals, in place of a decision's number. INVALID is the third.
FULL, PAST_HORIZON = -2, -3
UNKNOWN = -1  # in place of the answer to a reward


@compiled
class Engine(NamedTuple):
    learner: CompiledLearner
    sampler: Sampler
    ledger: Ledger
    retired: Flags  # [N], or empty while no expert is

    def take(self, given: NDArray[Any], eligible: Flags) -> int:
        """Put advice in the ring's free slot, where it changes nothing until a decision is opened."""
        number, actions = self.ledger.tally[0]["decisions"], len(self.sampler.mixture)
        return self.ledger.rounds.take(number, given, actions, self.retired, eligible)

    def choose(self, given: NDArray[Any], eligible: Flags, now: float) -> tuple[int, int, float]:
        ledger = self.ledger
        number = ledger.tally[0]["decisions"]
        if number >= ledger.tally[0]["horizon"]:
            return PAST_HORIZON, 0, 0.0
        if ledger.is_full() or number >= ledger.tally[0]["review"]:
            return FULL, 0, 0.0
        form = self.take(given, eligible)
        if form == INVALID:
            return INVALID, 0, 0.0
        ledger.expire(self.learner, now, 1)
        ledger.presume_silence(self.learner)
        action, probability = ledger.rounds.decide(number, form, eligible, self.learner, self.sampler)
        ledger.open()
        return number, action, probability


@entry
def choose(engine: Engine, given: NDArray[Any], eligible: Flags, now: float) -> tuple[int, int, float]:
    """A decision's number (or a refusal), action and probability."""
    return engine.choose(given, eligible, now)


@entry
def choose_many(
    engine: Engine, given: NDArray[Any], eligible: Flags, now: float, actions: Integers, probabilities: Floats
) -> int:
    """Decide the rows in turn; how many were decided before the rings filled up.

    A row that already has a probability keeps it, and its action.
    """
    script = engine.sampler.script
    for row in range(len(actions)):
        script[0], script[1] = actions[row], probabilities[row]
        number, action, probability = engine.choose(given[row], eligible[row], now)
        script[0] = script[1] = 0.0
        if number < 0:
            return row
        actions[row], probabilities[row] = action, probability
    return len(actions)


@entry
def first_invalid(engine: Engine, given: NDArray[Any]) -> int:
    """The first row of invalid advice, or -1."""
    for row in range(len(given)):
        if engine.take(given[row], engine.retired[:0]) == INVALID:
            return row
    return -1


@entry
def settle(engine: Engine, number: int, loss: float, now: float) -> int:
    if not 0 <= number < engine.ledger.tally[0]["decisions"]:
        return UNKNOWN
    engine.ledger.expire(engine.learner, now, 0)
    return engine.ledger.settle(engine.learner, number, loss)


@entry
def settle_many(engine: Engine, numbers: Integers, losses: Floats, now: float, answers: Integers) -> None:
    """With no numbers, it only closes the windows that have passed."""
    engine.ledger.expire(engine.learner, now, 0)
    for row in range(len(numbers)):
        answers[row] = engine.ledger.settle(engine.learner, numbers[row], losses[row])


@entry
def weigh(engine: Engine, picks: Picks) -> None:
    engine.learner.weigh(Advice(PICKED, picks, engine.ledger.rounds.shares[0]))
