"""The report of `hedgerow capacity`: how much a table's experts differ, judged from their advice alone."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hedgerow.data.replay.table import AdviceTable
from hedgerow.errors import InputError
from hedgerow.phrases import count, number, percent
from hedgerow.report.blocks import Block, Caution, Chart, Facts, Lead, Note, Section, TableBlock
from hedgerow.theory import bounds
from hedgerow.theory.agreement import Pair, PairwiseAgreement, agreement, answered
from hedgerow.theory.capacity import capacity

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEARCH_BUDGET = 2 * 10**8  # This limits the cells of advice times the search steps, to a few seconds.
MAX_COMPARED, MAX_LISTED, MAX_LABELLED = 3_000, 20, 60


@dataclass(frozen=True)
class CapacityReport:
    """The capacity of a table of advice, the near copies among its experts, and the regret bounds."""

    table: AdviceTable
    lower: float  # The mean capacity lies between `lower` and `upper`.
    upper: float
    disjoint: float  # The mean capacity would be this if no two experts ever agreed.
    pairs: PairwiseAgreement | None  # It is None if there are too many experts to compare.
    threshold: float  # From this agreement on, an expert counts as a near copy.

    @classmethod
    def of(cls, table: AdviceTable, threshold: float) -> "CapacityReport":
        """Analyse `table`. Two experts are near copies if their agreement is at least `threshold`."""
        answers = answered(table.advice).sum(axis=1)
        if not answers.any():
            raise InputError(f"In {table.name}, no expert ever gives advice.")
        found = capacity(table.advice, steps=min(SEARCH_BUDGET // table.advice.size, 100))
        pairs = agreement(table.advice) if len(table.experts) <= MAX_COMPARED else None
        disjoint = float(np.maximum(answers - 1, 0).mean())
        return cls(table, float(found.lower.mean()), float(found.upper.mean()), disjoint, pairs, threshold)

    def guarantees(self) -> dict[str, dict[str, float]]:
        """Return each learner's regret bound with shared outcomes, and with each expert as a separate arm."""
        experts, actions = len(self.table.experts), len(self.table.actions)
        size = {"experts": experts, "rounds": len(self.table.advice)}
        pairs = {
            "adaptive": [bounds.adaptive(**size, capacity=level) for level in (self.upper, self.disjoint)],
            "exp4": [bounds.exp4(**size, actions=arms) for arms in (actions, experts)],
            "qftrl": [bounds.qftrl(**size, actions=arms) for arms in (actions, experts)],
        }
        return {name: {"shared": shared, "separate": separate} for name, (shared, separate) in pairs.items()}

    def copies(self) -> list[Pair]:
        return self.pairs.near_copies(self.threshold) if self.pairs else []

    def to_dict(self) -> dict[str, Any]:
        """Return what `hedgerow capacity --json` prints."""
        names = self.table.experts
        copies = [{"expert": names[i], "of": names[j], "agreement": share} for i, j, share in self.copies()]
        return {
            "rounds": len(self.table.advice),
            "experts": len(names),
            "actions": len(self.table.actions),
            "capacity": {"lower": self.lower, "upper": self.upper},
            "effective_experts": {"lower": 1 + self.lower, "upper": 1 + self.upper},
            "near_copies": copies if self.pairs else None,
            "guarantees": self.guarantees(),
            "cautions": self.table.cautions,
        }

    def blocks(self) -> list[Block]:
        table, rounds = self.table, len(self.table.advice)
        effective = format_range(1 + self.lower, 1 + self.upper)
        summary = f"Effective experts in an average round: {effective} of {len(table.experts):,}."
        if self.upper > 1e-9 and self.disjoint >= 1.1 * self.upper:
            summary += (
                " If each were tested separately, the adaptive learner would need about "
                f"{number(self.disjoint / self.upper, 2)} times the traffic for the same guarantee."
            )
        sizes = {"Rounds": rounds, "Experts": len(table.experts), "Actions": len(table.actions)}
        figures = {label: f"{value:,}" for label, value in sizes.items()}
        rows = [
            [name, *(number(bound) if bound < rounds else "none yet" for bound in pair.values())]
            for name, pair in self.guarantees().items()
        ]
        guarantee: list[Block] = [
            TableBlock(["Learner", "Outcomes shared", "Each expert separately"], rows),
            Note(
                f"Ceilings on expected regret against any one expert over these {count(rounds, 'round')}, whatever "
                "the rewards in [0, 1], if each arrives before the next round. 'None yet' is a ceiling above the "
                "number of rounds. An even split has no such ceiling."
            ),
        ]
        return [
            Lead(summary),
            Facts(figures | {"Capacity": format_range(self.lower, self.upper)}),
            *map(Caution, table.cautions),
            Section("Near copies", self.copy_blocks()),
            Section("Guarantees", guarantee),
        ]

    def copy_blocks(self) -> list[Block]:
        """Return the section on near copies. If there are none, it shows the closest pair."""
        if self.pairs is None:
            return [f"Pairs are compared among at most {MAX_COMPARED:,} experts; choose some with --experts."]
        names, copies, closest = self.table.experts, self.copies(), self.pairs.closest_pair()
        if closest is None:
            return ["No two experts answer together often enough to be compared."]
        listed = sorted(copies, key=lambda pair: -pair.agreement)[:MAX_LISTED] or [closest]
        sentence = f"Experts that copy an earlier one, to {100 * self.threshold:g}% or more: {len(copies):,}."
        if len(listed) != len(copies):
            sentence += " The closest:"
        if self.pairs.rounds < len(self.table.advice):
            sentence = f"Pairs were compared on a sample of {self.pairs.rounds:,} rounds. {sentence}"
        rows = [[names[i], names[j], percent(share)] for i, j, share in listed]
        caption = (
            "How often each pair agrees when both answer. Dark blocks are families; white is too few rounds."
        )
        table = TableBlock(["Expert", "Is like", "Agreement"], rows, left=(0, 1))
        return [sentence, table, Chart(self.plot, caption)]

    def plot(self) -> "Figure":
        """Draw a heat map of the agreement between each pair of experts."""
        from matplotlib.ticker import PercentFormatter

        from hedgerow.report.plots import MUTED, Plot, safe_label

        assert self.pairs is not None
        order = self.pairs.order()
        figure = Plot(figsize=(8.6, 7.2), layout="constrained")
        axes = figure.add_subplot()
        matrix = self.pairs.matrix[np.ix_(order, order)]
        image = axes.imshow(matrix, cmap="YlGnBu", vmax=1, interpolation="nearest")
        figure.colorbar(image, format=PercentFormatter(1, 0), shrink=0.7).ax.tick_params(colors=MUTED)
        labels = [safe_label(self.table.experts[i], 28) for i in order] if len(order) <= MAX_LABELLED else []
        axes.set_xticks(range(len(labels)), labels, rotation=90)
        axes.set_yticks(range(len(labels)), labels)
        axes.tick_params(length=0, colors=MUTED, labelsize=9 if len(order) <= 30 else 6)
        axes.spines[:].set_visible(False)
        return figure


def format_range(lower: float, upper: float) -> str:
    """Format a range, as a single number if both ends round to the same text."""
    return " to ".join(dict.fromkeys(number(round(end, 9)) for end in (lower, upper)))
