"""Which experts have always advised one action.

Such an expert's vote says nothing that the action's own coefficient does not. A diagonal filter cannot see that,
and would count each outcome once for every copy, so the regression leaves these votes out.
"""

from typing import NamedTuple

import numpy as np

from hedgerow.kernels.advice import ASLEEP, SOFT, Advice
from hedgerow.kernels.arrays import Picks, padded
from hedgerow.kernels.compiler.jit import compiled, kernel

UNSEEN, VARIES = -1, -2  # These codes are stored, so never change one.


@compiled
class FixedRules(NamedTuple):
    actions: Picks  # [N] The one action that each expert has advised, or else a code.
    picks: Picks  # [N] This is scratch.

    def any_varies(self) -> bool:
        varying = 0
        for i in range(len(self.actions)):
            varying += self.actions[i] == VARIES
        return varying > 0

    def leave_out(self, advice: Advice) -> Advice:
        """Take note of `advice`, and return it with the fixed rules asleep."""
        actions, picks = self.actions, self.picks
        for i in range(len(picks)):
            pick, known = advice.picks[i], actions[i]
            if advice.form == SOFT and pick != ASLEEP and known != VARIES:
                pick = certain_action(advice, i)
            if pick != ASLEEP:
                known = pick if known == UNSEEN or known == pick else np.int32(VARIES)  # noqa: SIM109
            actions[i], picks[i] = known, advice.picks[i] if known == VARIES else ASLEEP
        return Advice(advice.form, picks, advice.shares)


@kernel
def certain_action(advice: Advice, expert: int) -> np.int32:
    for action in range(len(advice.shares)):
        if advice.shares[action, expert] == 1:
            return np.int32(action)
    return np.int32(VARIES)


def new_fixed_rules(experts: int) -> FixedRules:
    return FixedRules(np.full(experts, UNSEEN, np.int32), np.zeros(experts, np.int32))


def resized_fixed_rules(old: FixedRules, experts: int) -> FixedRules:
    """Count every newcomer's votes, because its uncertain coefficient is what earns it a trial."""
    return FixedRules(padded(old.actions, (experts,), VARIES), np.zeros(experts, np.int32))
