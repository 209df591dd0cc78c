"""Render blocks as one HTML file that needs no script, font or network."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from hedgerow.report.blocks import Block, Chart


def render_page(title: str, blocks: Sequence[Block], subtitle: str = "") -> str:
    return templates().get_template("page.html").render(title=title, subtitle=subtitle, blocks=blocks)


def write_page(path: str | os.PathLike[str], title: str, blocks: Sequence[Block], subtitle: str = "") -> None:
    Path(path).write_text(render_page(title, blocks, subtitle), encoding="utf-8")


def render_fragment(blocks: Sequence[Block]) -> str:
    """Return HTML for a notebook cell. Its styles affect nothing outside it."""
    return templates().get_template("fragment.html").render(blocks=blocks)


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hedgerow.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(kind=lambda block: type(block).__name__, svg=inline_svg)
    return environment


def inline_svg(chart: Chart) -> Markup:
    from hedgerow.report.plots import to_svg

    return Markup(to_svg(chart.draw()))
