"""Findings as a table of verdicts, figures and one page."""

from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from hedgerow import __version__
from hedgerow.report.blocks import Block, Chart, Lead, Note, Section, Table, number
from hedgerow.report.page import write_page
from hedgerow.report.plots import COLORS, MUTED, legend, new_plot
from hedgerow.reproduce.findings import Estimate, Exhibit, Finding, Size

PLAIN = FuncFormatter(lambda value, _: f"{value:,.0f}" if value >= 100 else f"{value:.2g}")


def verdicts(findings: dict[str, Finding]) -> list[Block]:
    failed = [name for name, finding in findings.items() if not finding.holds]
    summary = f"The runs support {len(findings) - len(failed)} of {len(findings)} claims."
    rows = [
        [name if index == 0 else "", check.required, check.measured, "pass" if check.passed else "FAIL"]
        for name, finding in findings.items()
        for index, check in enumerate(finding.checks)
    ]
    return [
        Lead(f"{summary} Not supported: {', '.join(failed)}." if failed else summary),
        Table(["claim", "required", "measured", "verdict"], rows, left=range(4)),
    ]


def write_report(folder: Path, findings: dict[str, Finding], size: Size) -> Path:
    """Write each figure as a PNG, and the page, which needs none of them."""
    blocks = [
        *verdicts(findings),
        Note("Bars and ± are two standard errors; a check must pass by that margin where it compares means."),
    ]
    for name, finding in findings.items():
        inner: list[Block] = [Lead(finding.claim), finding.method]
        for exhibit in finding.exhibits:
            draw(exhibit).savefig(folder / f"{exhibit.name}.png", dpi=150)
            inner += [
                Chart(partial(draw, exhibit), exhibit.caption),
                *([] if exhibit.steps else [tabulate(exhibit)]),
            ]
        blocks.append(Section(f"{name}: {'supported' if finding.holds else 'NOT supported'}", inner))
    page = folder / "report.html"
    write_page(page, "The papers' claims, run", blocks, f"hedgerow {__version__}, {size.seeds} runs a point")
    return page


def draw(exhibit: Exhibit) -> Figure:
    figure, axes = new_plot(exhibit.xlabel, exhibit.ylabel, (8.6, 3.6))
    for line, color in zip(exhibit.lines.values(), COLORS, strict=False):
        means = [estimate.mean for estimate in line.values()]
        if exhibit.steps:
            axes.step(list(line), means, where="post", color=color)
        else:
            errors = [2 * estimate.error for estimate in line.values()]
            axes.errorbar(list(line), means, errors, color=color, marker="o", markersize=4, capsize=3)
    handles: list[Any] = list(axes.lines if exhibit.steps else axes.containers)
    paired = len(exhibit.guides) == len(exhibit.lines)
    for guide, color in zip(exhibit.guides.values(), COLORS, strict=False):
        handles += axes.plot(list(guide), list(guide.values()), "--", color=color if paired else MUTED)
    axes.set_xscale("log")
    if exhibit.log_y:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if exhibit.steps else (1, 2, 5)))
    else:
        axes.set_ylim(bottom=min(axes.get_ylim()[0], 0))
    if not exhibit.steps:
        axes.set_xticks(_positions(exhibit))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PLAIN)
        axis.set_minor_locator(NullLocator())
    legend(axes, handles, [*exhibit.lines, *exhibit.guides])
    return figure


def tabulate(exhibit: Exhibit) -> Table:
    cells = {name: {x: _with_margin(y) for x, y in line.items()} for name, line in exhibit.lines.items()} | {
        name: {x: number(y) for x, y in guide.items()} for name, guide in exhibit.guides.items()
    }
    positions = _positions(exhibit)
    rows = [[name, *(line.get(x, "") for x in positions)] for name, line in cells.items()]
    return Table([exhibit.xlabel, *map(PLAIN, positions)], rows)


def _with_margin(estimate: Estimate) -> str:
    mean = number(estimate.mean)
    return f"{mean} ± {2 * estimate.error:,.{len(mean.partition('.')[2])}f}"


def _positions(exhibit: Exhibit) -> list[float]:
    return sorted({x for line in exhibit.lines.values() for x in line})
