"""The output that all commands share: JSON, readable text and a progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hedgerow.errors import InputError
from hedgerow.files import check_writable
from hedgerow.report.blocks import Block


def show(*blocks: Block) -> None:
    """Print text, tables and sections; charts are left out."""
    from rich.console import Console

    from hedgerow.report.text import print_blocks

    print_blocks(Console(width=None if sys.stdout.isatty() else 120), blocks)


def show_json(value: Any) -> None:
    """Print strict JSON: NumPy values are converted, and NaN and infinities become null."""
    import msgspec

    encoded = msgspec.json.encode(value, enc_hook=lambda array: array.tolist())
    print(msgspec.json.format(encoded, indent=2).decode())


def show_result(as_json: bool, value: Any, *blocks: Block) -> None:
    """Print a command's result: `value` for `--json`, or else the `blocks`."""
    if as_json:
        show_json(value)
    else:
        show(*blocks)


def check_output(path: Path | None, *inputs: Path) -> None:
    """Refuse, before any long work, an output that cannot be written or that would replace an input."""
    if path is None:
        return
    check_writable(path)
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is the input; name another file to write.")


@contextmanager
def progress(description: str) -> Iterator[Callable[[float, float | None], None]]:
    """Show a progress bar on stderr, if that is a terminal.

    Yields a function to call with (done, total). The total may be None.
    """
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return

    from rich import progress as bars
    from rich.console import Console

    text = bars.TextColumn("{task.description}", markup=False)
    parts = bars.SpinnerColumn(), text, bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeElapsedColumn()
    with bars.Progress(*parts, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def split_names(values: list[str] | None) -> list[str]:
    """Return the names in a repeatable option, where each use may hold several separated by commas."""
    return [name.strip() for value in values or [] for name in value.split(",") if name.strip()]
