"""The importance-weighted estimator."""

from hedgerow.kernels.arrays import Floats, scale
from hedgerow.kernels.compiler.jit import kernel
from hedgerow.kernels.rounds import Round


@kernel
def estimate_losses(round: Round, loss: float, bias: float, out: Floats) -> None:
    """Estimate each expert's loss: its probability of the action played, over the learner's, times the loss.

    It is unbiased when `bias` is 0. A sleeping expert counts as having advised what the learner did.
    """
    round.advice.backing(round.action, round.probability, out)
    scale(out, loss / (round.probability + bias))
