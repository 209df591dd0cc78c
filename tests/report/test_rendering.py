import io

import matplotlib
import pytest
from rich.console import Console

from hedgerow.phrases import number
from hedgerow.report.blocks import Caution, Chart, Facts, Lead, Note, Section, TableBlock
from hedgerow.report.page import render_fragment, render_page
from hedgerow.report.plots import legend, new_plot
from hedgerow.report.text import print_blocks

NAME = "_<b>[/red] $\\x$ 猫\x1b"


def draw():
    figure, axes = new_plot(NAME, "y")
    legend(axes, axes.plot([0, 1]), [NAME])
    return figure


BLOCKS = [
    Lead(NAME),
    Facts({NAME: NAME}),
    Section(NAME, [NAME, Note(NAME), Caution(NAME), TableBlock([NAME], [[NAME]]), Chart(draw, NAME)]),
]


@pytest.mark.filterwarnings("error")
def test_names_stay_text_in_a_page():
    before = dict(matplotlib.rcParams.find_all("svg"))
    page = render_page("Title", BLOCKS)
    assert "<b>" not in page
    assert page.count("_&lt;b&gt;[/red] $\\x$ 猫") == 12
    assert dict(matplotlib.rcParams.find_all("svg")) == before
    assert "<svg" in render_fragment(BLOCKS)


def test_names_stay_text_in_a_terminal():
    printed = io.StringIO()
    print_blocks(Console(file=printed, width=100), BLOCKS)
    assert printed.getvalue().count(NAME[:-1]) == 9
    assert "\x1b" not in printed.getvalue()


def test_numbers():
    values = [12345.6, -0.012345, 1.0, -0.0, float("nan"), float("inf"), 1e-9]
    assert [number(value) for value in values] == ["12,346", "-0.0123", "1.00", "0", "-", "inf", "1e-09"]
