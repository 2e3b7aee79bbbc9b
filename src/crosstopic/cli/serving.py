"""The command that serves models."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from crosstopic.cli import options
from crosstopic.web.listening import LOOPBACK, Server, open_port


def serve(
    models: Annotated[list[Path], typer.Argument(help="Models from `train` or `match`.", metavar="MODEL...")],
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: options.Port = 5000,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="A name that a proxy passes on to a service on loopback.", metavar="NAME")
    ] = None,
) -> None:
    """Serve Annif's REST API, an endpoint that assigns clusters, and a page to try keywords on."""
    with open_port(host, port) as listening:
        from crosstopic.service.app import create_app

        run(Server(create_app(models, [*LOOPBACK, *(allow_host or [])] if host in LOOPBACK else ["*"]), listening))


def run(server: Server) -> None:
    """Serve until the process is stopped."""
    from crosstopic.progress import log

    gc.freeze()  # or the collector would go through the models' millions of objects in the middle of requests
    log.info("Ready at %s", server.url)
    log.setLevel("ERROR")  # what is said of one request's records is of no use in the service's log
    server.run()
