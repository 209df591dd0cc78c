"""Print blocks in a terminal."""

import io
from collections.abc import Iterable

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from hedgerow.report.blocks import Block, Caution, Chart, Facts, Lead, Note, Section, TableBlock, printable

READABLE_WIDTH = 100


def render_text(blocks: Iterable[Block]) -> str:
    text = io.StringIO()
    print_blocks(Console(file=text, width=120, color_system=None, force_jupyter=False), blocks)
    return text.getvalue().rstrip()


def print_blocks(console: Console, blocks: Iterable[Block]) -> None:
    for index, block in enumerate(filter(has_text, blocks)):
        if index:
            console.print()
        match block:
            case Section(title, inner):
                print_paragraph(console, title, "bold underline")
                print_blocks(console, inner)
            case TableBlock():
                console.print(text_table(block))
            case Facts(figures):
                print_paragraph(console, "   ".join(f"{label}: {value}" for label, value in figures.items()))
            case Lead(text):
                print_paragraph(console, text, "bold")
            case Note(text):
                print_paragraph(console, text, "dim")
            case Caution(text):
                print_paragraph(console, f"Caution: {text}", "yellow")
            case str():
                print_paragraph(console, block)


def has_text(block: Block) -> bool:
    return any(map(has_text, block.blocks)) if isinstance(block, Section) else not isinstance(block, Chart)


def print_paragraph(console: Console, text: str, style: str = "") -> None:
    for line in Text(printable(text)).wrap(console, min(console.width, READABLE_WIDTH)):
        console.print(Text(line.plain.rstrip(), style))


def text_table(table: TableBlock) -> rich.table.Table:
    drawn = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, header in enumerate(table.headers):
        justify: rich.console.JustifyMethod = "left" if index in table.left else "right"
        drawn.add_column(Text(printable(header)), justify=justify, overflow="fold")
    for index, row in enumerate(table.rows):
        cells = (Text(printable(cell)) for cell in row)
        drawn.add_row(*cells, style="bold green" if index in table.highlight else None)
    return drawn
