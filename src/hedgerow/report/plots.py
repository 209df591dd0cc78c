"""The style that all plots share. Figures are made without pyplot, so users' settings are not changed."""

import io
import threading
import warnings
from collections.abc import Sequence

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from hedgerow.report.blocks import printable

TEXT, MUTED, GRID = "#1f2a24", "#66736b", "#e2e7e1"
COLORS = ("#1b7a4b", "#2f6fb5", "#d98a1c", "#8d5bb0", "#c8493f", "#2aa3ad", "#8a6a45", "#d072a6")
THOUSANDS = FuncFormatter(lambda value, _: f"{value:z,.10g}")

SVG_LOCK = threading.Lock()  # Matplotlib takes SVG options only from its global settings


class Plot(Figure):
    """A figure that displays itself in a notebook without being registered with pyplot."""

    def _repr_html_(self) -> str:
        return to_svg(self)


def new_plot(xlabel: str, ylabel: str, size: tuple[float, float] = (8.6, 4.0)) -> tuple[Figure, Axes]:
    figure = Plot(figsize=size, layout="constrained")
    return figure, style(figure.add_subplot(), xlabel, ylabel)


def style(axes: Axes, xlabel: str, ylabel: str) -> Axes:
    axes.set_xlabel(safe_label(xlabel, 90), color=MUTED)
    axes.set_ylabel(safe_label(ylabel, 90), color=MUTED)
    axes.set_prop_cycle(color=COLORS)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(MUTED)
    axes.tick_params(which="both", colors=MUTED, labelsize=9, left=False)
    axes.grid(axis="y", color=GRID)
    axes.set_axisbelow(True)
    axes.xaxis.set_major_formatter(THOUSANDS)
    axes.yaxis.set_major_formatter(THOUSANDS)
    return axes


def legend(axes: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Add a legend to the right of the plot. The labels may be any text."""
    texts = [safe_label(label) for label in labels]
    axes.legend(handles, texts, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)


def safe_label(text: str, max_length: int = 34) -> str:
    """Return a user's text as a label: shorten it in the middle, and stop `$` from starting mathematics."""
    if len(text) > max_length:
        text = f"{text[: max_length // 2]}…{text[-(max_length // 2 - 1) :]}"
    return printable(text).replace("$", r"\$")


def to_svg(figure: Figure) -> str:
    """Return the figure as an <svg> element. Its text stays text, so that the browser's fonts draw it."""
    svg = io.StringIO()
    settings = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hedgerow"})
    with SVG_LOCK, settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    text = svg.getvalue()
    return text[text.index("<svg") :]
