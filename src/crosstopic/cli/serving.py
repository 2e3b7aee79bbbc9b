"""The command that serves models."""

import gc
import signal
import sys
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
        list[str] | None, typer.Option(help="A name under which a proxy or a browser reaches it.", metavar="NAME")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(help="A site whose pages may call it. May be repeated.", metavar="ORIGIN")
    ] = None,
    learn: Annotated[
        bool, typer.Option("--learn", help="Take corrections, and save them in the models' files.")
    ] = False,
    records: Annotated[
        list[Path] | None, typer.Option(help="The indexed records, for their titles in reasons.", metavar="FILE")
    ] = None,
    source_code: options.SourceCode = "local",
    path_prefix: Annotated[str, typer.Option(help="One that a proxy leaves on the paths.", metavar="PATH")] = "",
) -> None:
    """Serve Annif's REST API, a cataloguer's page, and an endpoint that assigns clusters."""
    with open_port(host, port) as listening:
        from crosstopic.service.app import create_app

        # On loopback, a page from elsewhere must not reach the service by pointing its own name at this address.
        hosts = [*(LOOPBACK if host in LOOPBACK else ["*"]), *(allow_host or [])]
        app = create_app(
            models,
            hosts,
            origins=allow_origin or (),
            learn=learn,
            records=records or (),
            source_code=source_code,
            prefix=path_prefix,
        )
        run(Server(app, listening))


def run(server: Server) -> None:
    """Serve until the process is stopped."""
    from crosstopic.progress import log

    sys.setswitchinterval(0.0002)  # a small request waits this long for a large one each time that NumPy lets go
    gc.freeze()  # or the collector would go through the models' millions of objects in the middle of requests
    log.info("Ready at %s", server.url)
    log.setLevel("ERROR")  # what is said of one request's records is of no use in the service's log
    for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn finishes its requests, and then raises the signal again
        signal.signal(stop, lambda *_: sys.exit(0))
    server.run()
