"""Measure a replay table without a learner: each expert's loss, and how much the experts agree."""

from dataclasses import dataclass

import numpy as np

from hedgerow.data.replay.table import ReplayTable
from hedgerow.kernels.arrays import Flags, Floats, Integers
from hedgerow.theory.capacity import capacity

BLOCK_CELLS = 2**19
SEARCHED_CELLS = 2**19  # The capacity of probabilities needs a search, so a large table is sampled.


@dataclass(frozen=True)
class Hindsight:
    """How each expert did on the whole table."""

    answered: Integers  # [N] Each expert answered this many rounds.
    losses: Floats  # [N] This is its total loss in those rounds.
    savings: Floats  # [N] This is an even split's loss in the same rounds, minus that total.
    split_loss: float  # An even split among the experts who answer has this expected total loss.

    @property
    def ranking(self) -> list[int]:
        """The experts' positions, best first by `savings`. If none abstains, this is the order of `losses`."""
        order = np.lexsort((-self.answered, -self.savings.round(6), self.answered == 0))
        return [int(expert) for expert in order]


def score_experts(table: ReplayTable) -> Hindsight:
    """Total each expert's loss over the table, a block of rows at a time."""
    experts = len(table.experts or table.actions)
    answered, losses, savings = np.zeros(experts, np.int64), np.zeros(experts), np.zeros(experts)
    split_loss = 0.0
    step = max(BLOCK_CELLS // experts, 1)
    for start in range(0, table.rounds, step):
        rows = slice(start, start + step)
        charged, awake = expert_losses(table, rows)
        answering = awake.sum(axis=1)
        at_random = 1 - 1 / len(table.actions) if table.losses is None else table.losses[rows].mean(axis=1)
        split = np.where(answering > 0, charged.sum(axis=1) / np.maximum(answering, 1), at_random)
        answered += awake.sum(axis=0)
        losses += charged.sum(axis=0)
        savings += (awake * split[:, None] - charged).sum(axis=0)
        split_loss += split.sum()
    return Hindsight(answered, losses, savings, float(split_loss))


def expert_losses(table: ReplayTable, rows: slice) -> tuple[Floats, Flags]:
    """Return each expert's mean loss, or 0 where it abstains, and whether it answered, as [rows, N]."""
    every_action = np.arange(len(table.actions))[None]
    advice = every_action if table.advice is None else table.advice[rows]
    if advice.ndim == 3:
        return np.einsum("tnk,tk->tn", advice, losses_of(table, rows, every_action)), advice.sum(axis=2) > 0
    losses = losses_of(table, rows, advice)
    awake = np.broadcast_to(advice >= 0, losses.shape)
    return losses * awake, awake


def losses_of(table: ReplayTable, rows: slice, actions: np.ndarray) -> Floats:
    """Return the loss of each of `actions` in each of `rows`."""
    if table.labels is not None:
        return np.asarray(actions != table.labels[rows, None], np.float64)
    assert table.losses is not None
    return np.take_along_axis(table.losses[rows], actions, axis=1)


@dataclass(frozen=True)
class AgreementSummary:
    """Bounds on the effective number of experts, which is one plus the mean capacity of a round."""

    lower: float
    upper: float
    unanimous: float  # In this share of the rounds, all who answer give the same advice.
    rounds: int  # This many evenly spaced rounds were examined.


def measure_agreement(advice: np.ndarray) -> AgreementSummary:
    """Summarise the agreement in [T, N] actions or [T, N, K] probabilities."""
    if advice.ndim == 3:
        rounds = min(len(advice), max(SEARCHED_CELLS // advice[0].size, 50))
        advice = advice[np.linspace(0, len(advice) - 1, rounds, dtype=int)]
    step = max(BLOCK_CELLS // advice[0].size, 1)
    sums = np.zeros(3)
    for start in range(0, len(advice), step):
        bracket = capacity(advice[start : start + step], steps=20)
        sums += bracket.lower.sum(), bracket.upper.sum(), (bracket.upper < 1e-9).sum()
    lower, upper, unanimous = (sums / len(advice)).tolist()
    return AgreementSummary(1 + lower, 1 + upper, unanimous, len(advice))
