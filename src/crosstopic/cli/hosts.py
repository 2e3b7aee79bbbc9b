"""The options of a run on several hosts."""

from typing import Annotated

import typer

_ADDRESS = "Run on several hosts, which meet at the first one's address."
Coordinator = Annotated[str | None, typer.Option(help=_ADDRESS, metavar="ADDRESS:PORT")]
Count = Annotated[int | None, typer.Option("--hosts", min=1, help="How many. Default: Slurm's or MPI's count.")]
Index = Annotated[int | None, typer.Option("--host-index", min=0, help="This one's number. Default: Slurm's or MPI's.")]
