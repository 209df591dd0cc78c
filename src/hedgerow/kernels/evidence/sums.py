"""Running sums from which each expert's value, and its lead over others, can be bounded at any time.

Rewards lie in [0, 1], and rounds come in the order of their decisions. `hedgerow.verdict` makes and reads it.
"""

import copy
from typing import Any, NamedTuple

from numpy.typing import NDArray

from hedgerow.kernels.advice import PLAIN, Advice
from hedgerow.kernels.arrays import Floats, Integers, Picks, Records, State
from hedgerow.kernels.compiler.jit import compiled, entry, inlined
from hedgerow.kernels.evidence import estimates, plan, scoring
from hedgerow.kernels.evidence.layout import LEAD_LINES, NO_EXPERT, PRESENT, SAVED_LINES, WORK
from hedgerow.kernels.evidence.observation import PENDING, Observation
from hedgerow.kernels.evidence.tolerance import update_tolerance
from hedgerow.kernels.evidence.trial import SETTLE_EVERY, Trials
from hedgerow.kernels.validate import take_advice

FEW_EXPERTS = 32  # Up to this many experts, comparing every pair is cheap.


@compiled
class Evidence(NamedTuple):
    """The sums for N experts and K actions, laid out as `layout` says."""

    totals: Records  # [1]
    experts: Floats  # [LINES, N]
    deferred: Floats  # [LINES] Rounds that cost O(1) have yet to add this to every expert's sums.
    comparisons: Records  # [D]
    leads: Floats  # [line, D, N]
    outcomes: Records  # [K]
    actions: Floats  # [ACTION_LINES, K]
    trials: Trials

    def copy(self) -> "Evidence":
        return copy.deepcopy(self)

    def record(self, advice: Advice, observation: Observation, ahead: int, is_bounded: bool) -> None:
        """Count the next round in the estimates and, if it `is_bounded`, in the bounds and the trial.

        `ahead` decisions were made after it before it and all earlier ones closed.
        """
        totals, experts, actions = self.totals[0], self.experts, self.actions
        totals["estimated"] += observation.weight
        if is_bounded:
            begin_round(totals, experts, observation, ahead)
        if advice.form == PLAIN and len(advice.picks) > FEW_EXPERTS and not len(observation.distribution):
            estimates.estimate_arm(totals, experts, self.deferred, observation)
            if is_bounded:
                scoring.count_arm(totals, experts, self.deferred, observation)
                totals["incumbent"] = NO_EXPERT  # The sums of its holdout have missed this round.
        else:
            estimates.forecast(totals, experts, actions, advice, observation)
            estimates.estimate_experts(totals, experts, actions, observation)
            estimates.estimate_leads(totals, experts, actions, self.comparisons, self.leads, observation)
            if is_bounded:
                scoring.estimate_actions(totals, observation, actions)
                scoring.count_experts(experts, actions, advice, observation)
                scoring.count_comparisons(
                    experts, actions, self.comparisons, self.leads, advice, observation.weight
                )
                if totals["incumbent"] != NO_EXPERT and experts[PRESENT, totals["incumbent"]]:
                    scoring.count_holdout(totals, actions, advice, observation)
                self.trials.record(totals, experts, actions, advice, observation)

    def export_state(self) -> State:
        return {
            "kind": "evidence",
            "version": 1,
            "totals": self.totals,
            "experts": {name: self.experts[line] for name, line in SAVED_LINES.items()},
            "deferred": {name: self.deferred[line:][:1] for name, line in SAVED_LINES.items()},
            "comparisons": self.comparisons,
            "leads": {name: self.leads[line] for name, line in LEAD_LINES.items()},
            "outcomes": self.outcomes,
            "trials": self.trials.export_state(),
        }


@inlined
def begin_round(totals: Any, experts: Floats, observation: Observation, ahead: int) -> None:
    if totals["rounds"] >= totals["next_plan"]:
        plan.advance(totals, experts, ahead)
    if not totals["first_time"]:
        totals["first_time"] = observation.time
    totals["time"] = observation.time
    totals["rounds"] += 1
    totals["weight"] += observation.weight
    totals["max_drop"] = max(totals["max_drop"], observation.weight)
    totals["inverse_squares"] += min(observation.probability**-2, 16 * totals["inverse_squares"])
    if observation.reward != PENDING:
        known, reward = observation.distribution, observation.reward
        band = plan.band(known[observation.action] if len(known) else observation.probability)
        totals["band_plays"][band] += 1
        totals["band_rewards"][band] += reward
        totals["rewards"][0] += 1
        totals["rewards"][1] += reward
        totals["rewards"][2] += reward * reward
    if totals["rounds"] % SETTLE_EVERY == 0:
        update_tolerance(totals)


@entry
def observe_many(
    evidence: Evidence,
    given: NDArray[Any],
    actions: Integers,
    probabilities: Floats,
    rewards: Floats,
    weights: Floats,
    distribution: Floats,
    picks: Picks,
    shares: Floats,
) -> None:
    """Count rounds with valid advice [B, N] or [B, N, K]."""
    for t in range(len(given)):
        form = take_advice(given[t], evidence.actions.shape[1], picks, shares, evidence.experts[WORK])
        known, number = distribution[t % len(distribution)], evidence.totals[0]["rounds"]
        observation = Observation(
            actions[t],
            probabilities[t],
            rewards[t],
            weights[t],
            known,
            known[:0],
            rewards[t],
            1.0,
            number,
            0.0,
        )
        evidence.record(Advice(form, picks, shares), observation, 0, True)
