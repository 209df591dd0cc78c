"""The `hedgerow serve` command."""

import os
from typing import Annotated

import typer

from hedgerow.cli.output import AsJson
from hedgerow.cli.store import DEFAULT_STORE, Store
from hedgerow.report.blocks import printable


def serve(
    store: Store = DEFAULT_STORE,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a token in HEDGEROW_TOKEN.")
    ] = "127.0.0.1",
    as_json: AsJson = False,
) -> None:
    """Serve decisions over HTTP. Every answer is on disk before it is sent."""
    import json
    import logging

    from hedgerow.service.server import Server

    def print_address(server: Server) -> None:
        label = server.registry.database.label
        plain = printable(f"Serving {label} at {server.url}")
        print(json.dumps({"store": label, "url": server.url}) if as_json else plain, flush=True)

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    server = Server(store, host, port, os.environ.get("HEDGEROW_TOKEN") or None, on_ready=print_address)
    typer.echo("Warming up; the first start also compiles the learner.", err=True)
    server.run()
