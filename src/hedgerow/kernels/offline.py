"""Learning from logged rounds, as if the learner had made the logger's choices."""

from typing import Any

from numpy.typing import NDArray

from hedgerow.kernels.arrays import Flags, Floats, Integers
from hedgerow.kernels.compiler.jit import entry
from hedgerow.kernels.rounds import CompiledLearner, RoundBuffer
from hedgerow.kernels.sampler import Sampler


@entry
def learn_offline(
    learner: CompiledLearner,
    rounds: RoundBuffer,
    sampler: Sampler,
    retired: Flags,
    given: NDArray[Any],
    actions: Integers,
    probabilities: Floats,
    losses: Floats,
) -> None:
    """Learn each row in turn. `rounds` and `sampler` are scratch, and the advice must be valid."""
    for row in range(len(actions)):
        form = rounds.store_advice(0, given[row], retired, retired[:0])
        sampler.force(actions[row], probabilities[row])
        rounds.decide(0, form, retired[:0], learner, sampler)
        rounds.teach(0, learner, losses[row])
