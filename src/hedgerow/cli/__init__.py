"""The command line. Each command parses, calls the library and prints, and imports lazily to start fast."""

import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from hedgerow import __version__
from hedgerow.cli.capacity import capacity
from hedgerow.cli.demo import demo
from hedgerow.cli.evaluate import evaluate
from hedgerow.cli.replay import replay
from hedgerow.cli.reproduce import reproduce
from hedgerow.cli.serve import serve
from hedgerow.cli.simulate import simulate
from hedgerow.cli.store import export, prune
from hedgerow.errors import HedgerowError, InputError
from hedgerow.report.blocks import printable

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in demo, replay, evaluate, serve, export, prune, capacity, reproduce, simulate:
    app.command()(command)


@app.callback(invoke_without_command=True)
def hedgerow(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Bandits with expert advice: do as well as your best policy, and learn which it is."""
    if version:
        print(f"hedgerow {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 0 for success, 2 for bad input, 130 for Ctrl-C, or else 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # The locale's encoding may not cover users' names.
    try:
        return int(app(arguments, prog_name="hedgerow", standalone_mode=False) or 0)
    except typer.TyperException as error:
        return fail(error.format_message(), 2)
    except (HedgerowError, OSError) as error:
        return fail(str(error), 2 if isinstance(error, InputError | OSError) else 1)
    except MemoryError:
        return fail("This needs more memory than the machine has.", 1)


def fail(message: str, status: int) -> int:
    """Print an error message to stderr and return `status`."""
    print(f"hedgerow: {printable(message)}", file=sys.stderr)
    return status
