"""A learner goes through logged rounds as if it had made the logger's choices."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Flags, Floats, Integers
from hedgerow.kernels.compiler.jit import compiled, entry
from hedgerow.kernels.rounds import CompiledLearner, Round, RoundBuffer
from hedgerow.kernels.sampler import Play, Sampler


@compiled
class Prompter(NamedTuple):
    """Stands in for a `Sampler`, and always draws what the logger drew."""

    mixture: Floats
    action: int
    probability: float

    play, mix = Sampler.play, Sampler.mix  # type: ignore[misc]

    def draw(self, advice: Advice) -> Play:
        return self.action, self.probability


@entry
def rehearse(
    learner: CompiledLearner,
    rounds: RoundBuffer,
    mixture: Floats,
    retired: Flags,
    given: NDArray[Any],
    actions: Integers,
    probabilities: Floats,
    losses: Floats,
) -> None:
    """Learn each row in turn. `rounds` and `mixture` are scratch, and the advice must be valid."""
    for t in range(len(actions)):
        advice = rounds.advice(0, rounds.take(0, given[t], len(mixture), retired, retired[:0]))
        if advice.anyone_awake():
            prompter: Any = Prompter(mixture, actions[t], probabilities[t])
            learner.act(advice, rounds.memos[0], prompter)
            learner.learn(Round(advice, rounds.memos[0], actions[t], probabilities[t]), losses[t])
