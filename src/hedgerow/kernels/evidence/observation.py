"""What the evidence is told about one round, besides its advice."""

from typing import NamedTuple

from hedgerow.kernels.arrays import Floats

PENDING = -1.0  # This stands for a reward that is not known yet. Every bound then takes its worst case.


class Observation(NamedTuple):
    """The action that was played, and its reward."""

    action: int
    probability: float
    reward: float  # This may be PENDING.
    weight: float  # The round stands for this many, which is above 1 in a log that was thinned at random.
    distribution: Floats  # [K or 0] Lower bounds on the actions' probabilities, known before the draw.
    forecasts: Floats  # [K or 0] The rewards that the learner expected before the draw, or zeros.
    # For the point estimates, the mean of `seen` is `exposure` times the mean reward. Both may be 0.
    seen: float
    exposure: float
    number: int  # This is the decision's number.
    time: float
