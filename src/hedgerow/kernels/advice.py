"""One round's advice, and every sum over it."""

from typing import NamedTuple

from hedgerow.kernels.arrays import Floats, Picks, copy, dot, fill
from hedgerow.kernels.compiler.jit import compiled

ASLEEP = -1  # In `picks`, this marks an expert that abstains, is retired or advises only forbidden actions.

# The forms that advice takes.
PLAIN = 0  # There are no experts: "expert" i always names action i, and all are awake.
PICKED = 1  # Each awake expert names one action, so a round costs O(N + K).
SOFT = 2  # Each awake expert gives a distribution.

FEW_ACTIONS = 4  # Up to this many, a vectorised pass for each action is faster than one pass for all.


@compiled
class Advice(NamedTuple):
    """What N experts recommend among K actions."""

    form: int
    picks: Picks  # [N] The action named, or ASLEEP. In SOFT form it is 0 for every awake expert.
    shares: Floats  # [K, N] In SOFT form, an awake expert's column sums to 1 and a sleeping one's is 0.

    def anyone_awake(self) -> bool:
        for i in range(len(self.picks)):  # noqa: SIM110 - Numba cannot compile a generator
            if self.picks[i] != ASLEEP:
                return True
        return False

    def share(self, expert: int, action: int) -> float:
        """Return the probability that `expert` gives to `action`."""
        if self.form == SOFT:
            return float(self.shares[action, expert])
        return 1.0 if self.picks[expert] == action else 0.0

    def backing(self, action: int, asleep: float, out: Floats) -> None:
        """Fill `out` with each expert's probability of `action`, or `asleep` for a sleeping expert."""
        picks = self.picks
        if self.form == SOFT:
            shares = self.shares[action]
            for i in range(len(picks)):
                out[i] = shares[i] + (asleep if picks[i] == ASLEEP else 0.0)
        else:
            for i in range(len(picks)):
                out[i] = 1.0 if picks[i] == action else (asleep if picks[i] == ASLEEP else 0.0)

    def mix(self, weights: Floats, out: Floats) -> None:
        """Fill `out` with the weight that the awake experts put on each action."""
        if self.form == PLAIN:
            copy(weights[: len(out)], out)
        elif self.form == SOFT:
            for action in range(len(out)):
                out[action] = dot(self.shares[action], weights)
        elif len(out) <= FEW_ACTIONS and len(self.picks) >= 8 * len(out):
            for action in range(len(out)):
                mass = 0.0
                for i in range(len(self.picks)):
                    mass += weights[i] * (self.picks[i] == action)
                out[action] = mass
        else:
            fill(out, 0.0)
            for i in range(len(self.picks)):
                if self.picks[i] != ASLEEP:
                    out[self.picks[i]] += weights[i]

    def expect(self, values: Floats, asleep: float, out: Floats) -> None:
        """Fill `out` with each expert's mean of the actions' `values`, or `asleep` for a sleeping expert."""
        picks = self.picks
        if self.form == SOFT:
            for i in range(len(picks)):
                out[i] = asleep if picks[i] == ASLEEP else 0.0
            for action in range(len(values)):
                shares, value = self.shares[action], values[action]
                for i in range(len(picks)):
                    out[i] += value * shares[i]
        else:
            for i in range(len(picks)):
                out[i] = asleep if picks[i] == ASLEEP else values[picks[i]]

    def peaks(self, out: Floats) -> None:
        """Fill `out` with the highest probability that any expert gives to each action."""
        fill(out, 0.0)
        if self.form == SOFT:
            for action in range(len(out)):
                shares, peak = self.shares[action], 0.0
                for i in range(len(shares)):
                    peak = max(peak, shares[i])
                out[action] = peak
        else:
            for i in range(len(self.picks)):
                if self.picks[i] != ASLEEP:
                    out[self.picks[i]] = 1.0

    def disagreement(self, weights: Floats, scratch: Floats) -> float:
        """Return the paper's Q at `weights`, where a sleeping expert follows the mixture. `scratch` holds K numbers.

        The ratio form is exact on one-action advice, where Algorithm 2's restart test is often a tie.
        """
        ratios = 0.0
        if self.form == SOFT:
            for action in range(len(scratch)):
                shares, first, second = self.shares[action], 0.0, 0.0
                for i in range(len(shares)):
                    first += weights[i] * shares[i]
                    second += weights[i] * shares[i] * shares[i]
                ratios += second / first if first > 0 else 0.0
        else:
            self.mix(weights, scratch)
            for action in range(len(scratch)):
                ratios += scratch[action] > 0
        asleep = 0.0
        for i in range(len(self.picks)):
            asleep += weights[i] if self.picks[i] == ASLEEP else 0.0
        return max(ratios - 1, 0.0) * max(1 - asleep, 0.0)
