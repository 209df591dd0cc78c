"""The compiled side of the step API. Each decision or reward, or batch of them, is one call to an entry here."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from hedgerow.kernels.advice import PICKED, PLAIN, SOFT, Advice
from hedgerow.kernels.arrays import Flags, Floats, Integers, Picks, copy
from hedgerow.kernels.compiler.jit import compiled, entry, kernel, short_entry
from hedgerow.kernels.ledger import BLOCKED, Ledger
from hedgerow.kernels.rounds import CompiledLearner
from hedgerow.kernels.sampler import Sampler
from hedgerow.kernels.validate import INVALID, take_advice

# These stand in place of a decision's number, and mean that none was made. INVALID is the third.
PAUSED, NO_ROOM = -2, -3


@kernel
def form_needed(given: NDArray[Any], eligible: Flags) -> int:
    """Return the form in which one request's advice is stored."""
    return SOFT if given.ndim == 2 else PICKED if len(given) + len(eligible) else PLAIN


@compiled
class Engine(NamedTuple):
    learner: CompiledLearner
    sampler: Sampler
    ledger: Ledger
    retired: Flags  # [N], or empty while no expert is retired.
    pause_at: Integers  # [1] Python must run before this decision, for example to grow the buffers.

    def decide(self, given: NDArray[Any], eligible: Flags, now: float) -> tuple[int, int, float]:
        ledger, rounds, number = self.ledger, self.ledger.rounds, self.ledger.counts["decisions"]
        if form_needed(given, eligible) > rounds.form():
            return NO_ROOM, 0, 0.0
        if number >= self.pause_at[0]:
            return PAUSED, 0, 0.0
        # The advice goes into a free slot, where it changes nothing until the decision is opened.
        form = rounds.store_advice(number, given, self.retired, eligible)
        if form == INVALID:
            return INVALID, 0, 0.0
        if not ledger.expire(self.learner, now, 1) or not ledger.can_take_turns():
            return NO_ROOM, 0, 0.0
        ledger.learn_in_turn(self.learner)
        action, probability = rounds.decide(number, form, eligible, self.learner, self.sampler)
        ledger.open()
        return number, action, probability


@short_entry
def decide(engine: Engine, given: NDArray[Any], eligible: Flags, now: float) -> tuple[int, int, float]:
    """Return a new decision's number, action and probability. A negative number is a refusal."""
    return engine.decide(given, eligible, now)


@entry
def decide_many(
    engine: Engine,
    given: NDArray[Any],
    eligible: Flags,
    now: float,
    actions: Integers,
    probabilities: Floats,
    distributions: Floats,
) -> int:
    """Decide the rows in turn, and return how many were decided before one was refused.

    A row that already has a probability keeps it, and its action, and its distribution if `distributions` has
    columns. Otherwise all three are filled in.
    """
    rounds = engine.ledger.rounds
    for row in range(len(actions)):
        engine.sampler.force(actions[row], probabilities[row])
        number, action, probability = engine.decide(given[row], eligible[row], now)
        engine.sampler.force(0, 0.0)
        if number < 0:
            return row
        kept = rounds.distributions[rounds.slot(number)]
        shared = min(len(kept), distributions.shape[1])
        if probabilities[row]:
            copy(distributions[row, :shared], kept)
        else:
            copy(kept[:shared], distributions[row])
        actions[row], probabilities[row] = action, probability
    return len(actions)


@entry
def first_invalid(given: NDArray[Any], actions: int, picks: Picks, shares: Floats, scratch: Floats) -> int:
    """Return the first row of invalid advice, or -1. The last three arguments are scratch."""
    for row in range(len(given)):
        if take_advice(given[row], actions, picks, shares, scratch) == INVALID:
            return row
    return -1


@short_entry
def record(engine: Engine, number: int, loss: float, now: float) -> int:
    """Take a decision's loss. Return whether it was accepted, or BLOCKED. An unknown decision changes nothing."""
    if not 0 <= number < engine.ledger.counts["decisions"]:
        return 0
    if not engine.ledger.expire(engine.learner, now, 0):
        return BLOCKED
    return engine.ledger.record(engine.learner, number, loss)


@entry
def record_many(engine: Engine, numbers: Integers, losses: Floats, now: float, accepted: Flags) -> int:
    """Close the windows that have passed, and take these known decisions' losses.

    Return how many were taken before it was blocked, or -1 if it was not.
    """
    for row in range(len(numbers) + 1):
        if not engine.ledger.expire(engine.learner, now, 0):
            return row
        if row < len(numbers):
            answer = engine.ledger.record(engine.learner, numbers[row], losses[row])
            if answer == BLOCKED:
                return row
            accepted[row] = answer
    return -1


@entry
def weigh(engine: Engine, picks: Picks) -> None:
    engine.learner.weigh(Advice(PICKED, picks, engine.ledger.rounds.shares[0]))
