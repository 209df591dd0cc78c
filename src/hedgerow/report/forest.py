"""Draw a leaderboard as a forest plot."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from hedgerow.report.plots import COLORS, GRID, MUTED, TEXT, new_plot, safe_label

BEATEN_COLOR = "#a3ada6"


def forest(shown: pl.DataFrame, logged_value: float, bounds: tuple[float, float]) -> Figure:
    """Plot each row's estimate and interval, with a vertical line at the value that the log itself earned."""
    label = "Mean reward (higher is better)" if bounds[1] > bounds[0] else "Mean loss (lower is better)"
    figure, axes = new_plot(label, "", (8.6, 1.3 + 0.3 * shown.height))
    rows = np.arange(shown.height)
    colors = [COLORS[0] if contender else BEATEN_COLOR for contender in shown["contender"]]
    axes.hlines(rows, shown["lower"].to_numpy(), shown["upper"].to_numpy(), colors=colors, linewidth=2.5)
    axes.scatter(shown["value"].to_numpy(), rows, c=colors, s=55, edgecolors="white", zorder=3)
    axes.axvline(logged_value, color=MUTED, linestyle="--", linewidth=1)
    top = axes.get_xaxis_transform()
    axes.text(
        logged_value, 1.01, "as played", transform=top, color=MUTED, fontsize=9, ha="center", va="bottom"
    )
    axes.set_yticks(rows, [safe_label(name) for name in shown.to_series(0)], color=TEXT, fontsize=10)
    axes.set_ylim(shown.height - 0.4, -0.6)
    axes.grid(False, axis="y")
    axes.grid(axis="x", color=GRID)
    return figure
