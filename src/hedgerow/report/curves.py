"""Plot regret and the experts' weights over time."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hedgerow.kernels.arrays import Floats, Integers
from hedgerow.phrases import number
from hedgerow.report.plots import COLORS, MUTED, TEXT, Plot, legend, new_plot, safe_label, style
from hedgerow.theory.bounds import Bound

OTHERS_COLOR = "#dde2dc"
MAX_COLORED = 7
MAX_BOUND_RATIO = 3  # A higher bound would flatten the curves, so it appears only in the legend.


def plot_regret(
    names: Sequence[str], rounds: Integers, means: Floats, errors: Floats, bounds: Mapping[str, Bound]
) -> Figure:
    """Plot each row of `means` in a band of two `errors` on either side, and each bound as a level line."""
    figure, axes = new_plot("Rounds", "Regret against the best expert so far")
    axes.axhline(0, color=MUTED, linewidth=0.8)
    x, lines = np.r_[0, rounds], []
    for index, (mean, error) in enumerate(zip(means, errors, strict=True)):
        y, margin = np.r_[0, mean], np.r_[0, 2 * error]
        width, dashes = 1.4 if index else 2.4, ("-", "--", ":")[index // len(COLORS) % 3]
        (line,) = axes.plot(x, y, zorder=3 if index else 4, linewidth=width, linestyle=dashes)
        axes.fill_between(x, y - margin, y + margin, color=line.get_color(), alpha=0.15, linewidth=0)
        lines.append(line)
    axes.set_xlim(0, rounds[-1])
    entries = [(mean[-1], line, name) for mean, line, name in zip(means, lines, names, strict=True)]
    for line, name in zip(lines, names, strict=True):
        if (bound := bounds.get(name)) and bound.regret < rounds[-1]:
            shown = bound.regret <= MAX_BOUND_RATIO * means.max()
            ends = [0, rounds[-1]] if shown else []
            heights = [bound.regret] * len(ends)
            (level,) = axes.plot(ends, heights, color=line.get_color(), linewidth=1, dashes=(2, 3))
            label = f"{bound.source}: {number(bound.regret)}{'' if shown else ' (off scale)'}"
            entries.append((bound.regret, level, label))
    _, handles, labels = zip(*sorted(entries, key=lambda entry: -entry[0]), strict=True)
    legend(axes, handles, labels)
    return figure


def plot_weights(
    names: Sequence[str], experts: Sequence[str], rounds: Integers, weights: Floats, first: int | None = None
) -> Figure:
    """Plot a panel of stacked areas for each row of `weights`, which is [name, round, expert].

    The expert `first` and those with the most weight get their own colours, and the rest share one.
    """
    heaviest = np.argsort(-weights.mean(axis=(0, 1)), kind="stable").tolist()
    shown = list(dict.fromkeys(heaviest if first is None else [first, *heaviest]))
    shown = shown if len(shown) <= MAX_COLORED + 1 else shown[:MAX_COLORED]
    labels, colors = [experts[index] for index in shown], list(COLORS[: len(shown)])
    bands = weights[:, :, shown]
    if rest := len(experts) - len(shown):
        bands = np.concatenate([bands, 1 - bands.sum(axis=2, keepdims=True)], axis=2)
        labels, colors = [*labels, f"the other {rest:,}"], [*colors, OTHERS_COLOR]

    columns = 2 if len(names) == 4 else min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure = Plot(figsize=(8.6, 2.1 * rows + 1), layout="constrained")
    for index, (name, band) in enumerate(zip(names, bands, strict=True)):
        xlabel = "Rounds" if index + columns >= len(names) else ""
        axes = style(figure.add_subplot(rows, columns, index + 1), xlabel, "")
        areas = axes.stackplot(rounds, band.T, colors=colors, linewidth=0)
        axes.set_title(safe_label(name), loc="left", fontsize=10, color=TEXT)
        axes.set(xlim=(0, rounds[-1]), ylim=(0, 1), yticks=[0, 0.5, 1])
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.tick_params(labelleft=index % columns == 0)
    texts = [safe_label(label) for label in labels]
    figure.legend(areas, texts, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure
