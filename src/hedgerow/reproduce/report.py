"""Present findings as a table of checks, figures and an HTML page."""

from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from hedgerow import __version__
from hedgerow.phrases import number
from hedgerow.report.blocks import Block, Chart, Lead, Note, Section, TableBlock
from hedgerow.report.page import write_page
from hedgerow.report.plots import COLORS, MUTED, legend, new_plot
from hedgerow.reproduce.findings import Estimate, Finding, PlotData, Size

TICK_FORMAT = FuncFormatter(lambda value, _: f"{value:,.0f}" if value >= 100 else f"{value:.2g}")


def summary_blocks(findings: dict[str, Finding]) -> list[Block]:
    """Return a sentence on which claims hold, and a table of all the checks."""
    failed = [name for name, finding in findings.items() if not finding.holds]
    summary = f"The runs support {len(findings) - len(failed)} of {len(findings)} claims."
    rows = [
        [name if index == 0 else "", check.required, check.measured, "pass" if check.passed else "FAIL"]
        for name, finding in findings.items()
        for index, check in enumerate(finding.checks)
    ]
    return [
        Lead(f"{summary} Not supported: {', '.join(failed)}." if failed else summary),
        TableBlock(["claim", "required", "measured", "verdict"], rows, left=range(4)),
    ]


def write_report(folder: Path, findings: dict[str, Finding], size: Size) -> Path:
    """Write each figure as a PNG file, and a self-contained page. Return the page's path."""
    blocks = [
        *summary_blocks(findings),
        Note("Bars and ± are two standard errors; a check must pass by that margin where it compares means."),
    ]
    for name, finding in findings.items():
        inner: list[Block] = [Lead(finding.claim), finding.method]
        for plot in finding.exhibits:
            draw(plot).savefig(folder / f"{plot.name}.png", dpi=150)
            inner.append(Chart(partial(draw, plot), plot.caption))
            if not plot.steps:
                inner.append(tabulate(plot))
        blocks.append(Section(f"{name}: {'supported' if finding.holds else 'NOT supported'}", inner))
    page = folder / "report.html"
    write_page(page, "The papers' claims, run", blocks, f"hedgerow {__version__}, {size.seeds} runs a point")
    return page


def draw(plot: PlotData) -> Figure:
    figure, axes = new_plot(plot.xlabel, plot.ylabel, (8.6, 3.6))
    for line, color in zip(plot.lines.values(), COLORS, strict=False):
        means = [estimate.mean for estimate in line.values()]
        if plot.steps:
            axes.step(list(line), means, where="post", color=color)
        else:
            errors = [2 * estimate.error for estimate in line.values()]
            axes.errorbar(list(line), means, errors, color=color, marker="o", markersize=4, capsize=3)
    handles: list[Any] = list(axes.lines if plot.steps else axes.containers)
    paired = len(plot.guides) == len(plot.lines)
    for guide, color in zip(plot.guides.values(), COLORS, strict=False):
        handles += axes.plot(list(guide), list(guide.values()), "--", color=color if paired else MUTED)
    axes.set_xscale("log")
    if plot.log_y:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if plot.steps else (1, 2, 5)))
    else:
        axes.set_ylim(bottom=min(axes.get_ylim()[0], 0))
    if not plot.steps:
        axes.set_xticks(_positions(plot))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(TICK_FORMAT)
        axis.set_minor_locator(NullLocator())
    legend(axes, handles, [*plot.lines, *plot.guides])
    return figure


def tabulate(plot: PlotData) -> TableBlock:
    cells = {name: {x: _with_margin(y) for x, y in line.items()} for name, line in plot.lines.items()}
    cells |= {name: {x: number(y) for x, y in guide.items()} for name, guide in plot.guides.items()}
    positions = _positions(plot)
    rows = [[name, *(line.get(x, "") for x in positions)] for name, line in cells.items()]
    return TableBlock([plot.xlabel, *map(TICK_FORMAT, positions)], rows)


def _with_margin(estimate: Estimate) -> str:
    mean = number(estimate.mean)
    return f"{mean} ± {2 * estimate.error:,.{len(mean.partition('.')[2])}f}"


def _positions(plot: PlotData) -> list[float]:
    return sorted({x for line in plot.lines.values() for x in line})
