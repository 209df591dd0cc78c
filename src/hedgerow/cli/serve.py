"""The `hedgerow serve` command."""

import os
from typing import Annotated

import typer

from hedgerow.cli.options import DEFAULT_STORE, AsJson, Store, option
from hedgerow.report.blocks import printable


def serve(
    store: Store = DEFAULT_STORE,
    port: Annotated[int, option("N", "0 takes any free one.", min=0, max=65535)] = 8000,
    host: Annotated[str, option("ADDRESS", "Any but loopback needs HEDGEROW_TOKEN to be set.")] = "127.0.0.1",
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
