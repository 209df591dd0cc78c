"""Which experts have always advised one action.

Such an expert's vote says nothing that the action's own coefficient does not. A diagonal filter cannot see that,
and would count each outcome once for every copy, so the regression leaves these votes out.
"""

from typing import NamedTuple

import numpy as np

from hedgerow.kernels.advice import ASLEEP, SOFT, Advice
from hedgerow.kernels.arrays import Picks, padded
from hedgerow.kernels.compiler.jit import compiled, kernel

UNSEEN, VARIES = ASLEEP, -2  # These codes are stored, so never change one.


@compiled
class FixedRules(NamedTuple):
    actions: Picks  # [N] The one action that each expert has advised, or else a code.
    picks: Picks  # [N] The picks that `leave_out` last returned.

    def any_varies(self) -> bool:
        varying = 0
        for i in range(len(self.actions)):
            varying += self.actions[i] == VARIES
        return varying > 0

    def leave_out(self, advice: Advice) -> Advice:
        """Take note of `advice`, and return it with the fixed rules asleep."""
        actions, picks, named = self.actions, self.picks, advice.picks
        if advice.form == SOFT:
            for i in range(len(picks)):
                is_open = named[i] != ASLEEP and actions[i] != VARIES
                picks[i] = certain_action(advice, i) if is_open else named[i]
            named = picks
        for i in range(len(picks)):
            pick, known = named[i], actions[i]
            known = pick if known == UNSEEN else known
            actions[i] = known if (pick == ASLEEP) | (pick == known) else VARIES
        for i in range(len(picks)):
            picks[i] = advice.picks[i] if actions[i] == VARIES else ASLEEP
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
