"""Join a run on several hosts, with JAX's own engine."""

import os
import re
import socket
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from crosstopic.errors import InputError

HEARTBEAT = 20  # seconds of silence after which a host is taken for dead
_LOST = re.compile(r"(?i)gloo|nccl|coordination|^UNAVAILABLE")  # the errors of collectives have no class of their own


def _bind_collectives(coordinator: str) -> None:
    """Make the CPU's collectives listen on the address by which this host reaches the coordinator.

    JAX has no setting for it, and would take whichever address the host's name has.
    """
    from jax._src import distributed, xla_bridge
    from jaxlib import _jax

    host, _, port = coordinator.rpartition(":")
    family, *_, address = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect(address)  # chooses a route, and sends nothing
        collectives = _jax.make_gloo_tcp_collectives(distributed.global_state.client, probe.getsockname()[0])
    xla_bridge.register_backend_factory("cpu", partial(xla_bridge.make_cpu_client, collectives), fail_quietly=False)


@contextmanager
def joined(coordinator: str | None, n_hosts: int | None, index: int | None) -> Iterator[bool]:
    """Join the other hosts, if there are any. Gives whether this is the one that writes the result."""
    if coordinator is None:
        if n_hosts is not None or index is not None:
            raise InputError("--hosts and --host-index need --coordinator ADDRESS:PORT. Add it.")
        yield True
        return
    if not coordinator.rpartition(":")[2].isdecimal() or (n_hosts and index is not None and index >= n_hosts):
        raise InputError("Give --coordinator as ADDRESS:PORT, and a --host-index from 0 to one below --hosts.")
    import jax

    # On CPUs, a sum over hosts never ends if one loaded it from the cache and another compiled it. That is the rule in
    # a second run, since JAX lets only the first host write to the cache. So every host compiles.
    jax.config.update("jax_enable_compilation_cache", False)
    jax.config.update("jax_enable_preemption_service", False)  # it would catch SIGTERM, and the host would run on
    try:
        options: dict[str, Any] = {"coordinator_bind_address": coordinator, "heartbeat_timeout_seconds": HEARTBEAT}
        jax.distributed.initialize(coordinator, n_hosts, index, **options)
    except ValueError as error:
        raise InputError(f"{error} Outside Slurm and MPI, give --hosts and --host-index.") from error
    _bind_collectives(coordinator)
    try:
        yield jax.process_index() == 0
    except Exception as error:
        if own := isinstance(error, InputError | OSError):
            print("Error:", error, file=sys.stderr, flush=True)
        elif _LOST.search(str(error)):
            lost = "Another host has stopped. Run the same commands again, with --resume for `train`, to go on."
            print(f"Error: {lost} ({str(error).splitlines()[0]})", file=sys.stderr, flush=True)
        else:
            traceback.print_exc()
        os._exit(2 if own else 1)  # an orderly exit would wait for the other hosts, which are waiting for this one
