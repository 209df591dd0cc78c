"""Making and growing `Evidence`."""

import numpy as np

from hedgerow.kernels.arrays import Floats, Records, State, padded
from hedgerow.kernels.assignment import assign
from hedgerow.kernels.compiler.simd import WIDTH
from hedgerow.kernels.evidence.layout import (
    ACTION_LINES,
    COMMON_ROUNDS,
    COMMON_VALUES,
    COMPARISON,
    ESTIMATED_LEAD,
    ESTIMATED_SHARED,
    FORECAST,
    LEAD_LINES,
    LINES,
    NEXT_FORECAST,
    NO_EXPERT,
    OUTCOMES,
    PAIR_LINES,
    TOTALS,
    TRIAL,
)
from hedgerow.kernels.evidence.sums import FEW_EXPERTS, Evidence
from hedgerow.kernels.evidence.tolerance import TOLERANCE_SPREADS
from hedgerow.kernels.evidence.trial import Trials

TRIAL_RISK = (
    0.75  # The trials have this share of the verdict's risk, and the leaderboard's sums have the rest.
)
MAX_RACING, RACING_RISK = 6, 0.8  # Up to this many experts can race, on this share of the trials' risk.
SPARE_RISK = 0.1  # This share of the risk is kept for experts that join later.
FIRST_INVERSE_SQUARES = 400.0  # With this start, weights up to 10 are never capped.
AUTOMATIC = -1.0  # This stands for tolerance="auto".


def start(
    experts: int, actions: int, incumbent: int | None = None, *, floor: float = 0.0, racing: bool = False
) -> Evidence:
    """Return empty evidence. Among few experts every pair is compared, which costs N * N a round.

    A `floor` under every action's probability lets the bounds trust their baselines from the first round.
    With `racing`, a few experts are all on trial from the start, so that no round is lost in choosing one.
    """
    totals = np.zeros(1, TOTALS)
    totals["max_drop"], totals["inverse_squares"] = 1, FIRST_INVERSE_SQUARES
    totals["initial_experts"], totals["risk"] = experts, 0.05
    totals["mean"] = totals["baselines"] = 0.5
    totals["tolerance"], totals["auto_tolerance"] = AUTOMATIC, TOLERANCE_SPREADS / 2
    totals["gate"] = totals["least_gate"] = floor and 1 / floor
    if experts <= FEW_EXPERTS:
        comparisons = _comparisons(range(experts), risk_shares(experts, experts))
    else:
        comparisons = _comparisons([] if incumbent is None else [incumbent] * 2, 0.5)
        comparisons["reverse"][1:] = True
    totals["incumbent"] = NO_EXPERT if incumbent is None else incumbent
    totals["spare_risk"] = TRIAL_RISK
    if not racing or experts > MAX_RACING:
        return _empty(totals, comparisons, 1, experts, actions)
    evidence = _empty(totals, comparisons, experts, experts, actions)
    totals["spare_risk"] *= 1 - RACING_RISK
    evidence.trials.slots["candidate"] = range(experts)
    evidence.trials.slots["risk"] = TRIAL_RISK * RACING_RISK / experts
    return evidence


def shaped_like(saved: State, fresh: Evidence) -> Evidence:
    """Return `fresh` evidence in the shape of a `saved` state, which can then be assigned to it."""
    comparisons, slots, experts = (
        len(saved["leads"]["sums"]),
        len(saved["trials"]["logs"]),
        fresh.experts.shape[1],
    )
    return _empty(fresh.totals.copy(), np.zeros(comparisons, COMPARISON), slots, experts, len(fresh.outcomes))


def resize(evidence: Evidence, experts: int, actions: int) -> Evidence:
    """Return a copy with room for more experts or actions. The new experts have been asleep so far."""
    totals, before = evidence.totals.copy(), evidence.experts.shape[1]
    joining = range(before, experts if experts <= FEW_EXPERTS else 0)
    risks = risk_shares(experts, int(totals[0]["initial_experts"]))[list(joining)]
    comparisons = np.concatenate([evidence.comparisons, _comparisons(joining, risks)])
    grown = _empty(totals, comparisons, len(evidence.trials.slots), experts, actions)
    grown.experts[:, :before] = expert_sums(evidence)
    grown.experts[[COMMON_VALUES, COMMON_ROUNDS]] = 0
    grown.leads[:] = padded(lead_sums(evidence), grown.leads.shape)
    grown.outcomes[: len(evidence.outcomes)] = evidence.outcomes[:actions]
    assign(grown.trials.export_state(), evidence.trials.export_state(), resizing=True)
    return grown


def expert_sums(evidence: Evidence) -> Floats:
    """Return a copy of the experts' sums, including the updates that rounds without experts have deferred."""
    return evidence.experts + evidence.deferred[:, None]


def lead_sums(evidence: Evidence) -> Floats:
    """Return a copy of the comparisons' sums, including the estimates of the rounds that every expert answered."""
    sums, values = evidence.leads.copy(), evidence.experts[COMMON_VALUES]
    sums[ESTIMATED_LEAD] += values[evidence.comparisons["reference"], None] - values
    sums[ESTIMATED_SHARED] += evidence.experts[COMMON_ROUNDS]
    return sums


def risk_shares(experts: int, initial_experts: int) -> Floats:
    """Return each expert's share of the risk. They sum to under 1 however many join."""
    place = np.arange(experts) + 1.0
    late = SPARE_RISK * initial_experts / (np.maximum(place - 1, 1) * place)
    return np.where(place <= initial_experts, (1 - SPARE_RISK) / initial_experts, late)


def _empty(totals: Records, comparisons: Records, slots: int, experts: int, actions: int) -> Evidence:
    sums, header = np.zeros((LINES, experts)), np.zeros(slots, TRIAL)
    sums[[FORECAST, NEXT_FORECAST]], header["candidate"] = 0.5, NO_EXPERT
    pairs, (logs, gates) = np.zeros((slots, len(PAIR_LINES), experts)), np.zeros((2, slots, experts, WIDTH))
    return Evidence(
        totals=totals,
        experts=sums,
        deferred=np.zeros(LINES),
        comparisons=comparisons,
        leads=np.zeros((len(LEAD_LINES), len(comparisons), experts)),
        outcomes=np.zeros(actions, OUTCOMES),
        actions=np.zeros((ACTION_LINES, actions)),
        trials=Trials(header, pairs, np.ones_like(logs), logs, gates),
    )


def _comparisons(references: range | list[int], risks: Floats | float) -> Records:
    comparisons = np.zeros(len(references), COMPARISON)
    comparisons["reference"], comparisons["risk"] = references, risks
    return comparisons
