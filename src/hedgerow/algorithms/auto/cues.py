"""What the learned expert notices about each action, besides who advised it."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.kernels.advice import ASLEEP, Advice
from hedgerow.kernels.arrays import Flags, Floats, least, padded, scale
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.softmax import exponentiate

# A round's cues are CUES numbers for each action in turn.
OFFERED = 0  # 1 if an awake expert might play it, else 0
SUPPORT = 1  # its share of the votes
FAVOUR = 2  # its share when the experts with the best records count most
LATEST = 3  # how far its last reward was above the mean, fading within a few rounds
RECENT = 4  # the same over its last few plays, fading slowly
CUES = 5

SHARPNESS = 4.0  # log-weight for each standard error of an expert's record
DOUBT = 25.0  # trials that every record starts with
FORESIGHT = 0.1  # what a forecast lead counts for, beside a surprise
LATEST_KEPT, RECENT_KEPT, RECENT_GAIN = 0.8, 0.99, 0.2
FAINTEST = 1e-100  # fading any further would reach the slow, subnormal numbers


@compiled
class Cues(NamedTuple):
    trust: Floats  # [N] the priors
    merits: Floats  # [N] each expert's summed lead over the typical vote, in `unit`s of reward
    trials: Floats  # [N] the variance that `merits` would have by luck alone
    favour: Floats  # [N] sums to 1 over the awake experts
    traces: Floats  # [K, 2] LATEST and RECENT
    scratch: Floats  # [2, N]
    votes: Floats  # [2, K]

    def weigh(self, advice: Advice) -> None:
        favour, mass = self.favour, 0.0
        for i in range(len(favour)):
            record = self.merits[i] / math.sqrt(self.trials[i] + DOUBT)
            favour[i] = math.inf if advice.picks[i] == ASLEEP else -SHARPNESS * record
        exponentiate(favour, least(favour))
        for i in range(len(favour)):
            favour[i] *= self.trust[i]
            mass += favour[i]
        scale(favour, 1 / mass)

    def describe(self, advice: Advice, out: Floats) -> None:
        self.weigh(advice)
        support, favour, mass, top = self.votes[0], self.votes[1], 0.0, 0.0
        advice.mix(self.trust, support)
        advice.mix(self.favour, favour)
        for a in range(len(support)):
            mass, top = mass + support[a], max(top, favour[a])
        # Measured from the top, or playing the favourite alone would seem to confirm that favour matters.
        for a in range(len(support)):
            out[CUES * a + OFFERED] = support[a] > 0
            out[CUES * a + SUPPORT], out[CUES * a + FAVOUR] = support[a] / mass, favour[a] - top
            out[CUES * a + LATEST], out[CUES * a + RECENT] = self.traces[a, 0], self.traces[a, 1]

    def credit(
        self, round: Round, cues: Floats, losses: Floats, surprise: float, count: float, unit: float
    ) -> None:
        """Add `count` rounds to the records. `losses` are the forecasts, and the reward beat its own by `surprise`.

        A surprise counts for those who backed the action. It dries up as the forecasts learn, so the
        forecasts count too, for everyone.
        """
        support, typical = cues[CUES * round.action + SUPPORT], 0.0
        for a in range(len(losses)):
            typical += cues[CUES * a + SUPPORT] * losses[a] if cues[CUES * a + OFFERED] else 0.0
        backing, expected = self.scratch[0], self.scratch[1]
        round.advice.backing(round.action, support, backing)
        round.advice.expect(losses, typical, expected)
        earned, foreseen = surprise / unit, FORESIGHT * count / unit
        for i in range(len(backing)):
            stake = backing[i] - support
            self.merits[i] += stake * earned + (typical - expected[i]) * foreseen
            self.trials[i] += stake * stake * count

    def remember(self, action: int, excess: float) -> None:
        """Note that `action` paid `excess` more than the mean."""
        traces = self.traces
        for a in range(len(traces)):
            traces[a, 0] = traces[a, 0] * LATEST_KEPT + FAINTEST
            traces[a, 1] = traces[a, 1] * RECENT_KEPT + FAINTEST
        traces[action, 0] = excess
        traces[action, 1] += RECENT_GAIN * (excess - traces[action, 1])


def new_cues(trust: Floats, actions: int) -> Cues:
    merits, trials, favour = np.zeros((3, len(trust)))
    scratch = np.zeros((2, len(trust))), np.zeros((2, actions))
    return Cues(trust.copy(), merits, trials, favour, np.zeros((actions, 2)), *scratch)


def resized_cues(old: Cues, trust: Floats, actions: int, retired: Flags) -> Cues:
    """Newcomers get a record as long as the leader's, and just good enough for their prior share of favour."""
    merit = trials = 0.0
    if not retired.all():
        records = (old.merits / np.sqrt(old.trials + DOUBT))[~retired]
        mass = np.average(np.exp(SHARPNESS * (records - records.max())), weights=old.trust[~retired])
        trials = old.trials[~retired][records.argmax()]
        merit = (records.max() + math.log(mass) / SHARPNESS) * math.sqrt(trials + DOUBT)
    return new_cues(trust, actions)._replace(
        merits=padded(old.merits, trust.shape, merit),
        trials=padded(old.trials, trust.shape, trials),
        traces=padded(old.traces, (actions, 2)),
    )
