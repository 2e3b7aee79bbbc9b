"""The command line in other processes, as one host or as two on loopback."""

import os
import socket
import subprocess
import sys

import psutil

LIMIT = 400  # seconds
_started = []


def start(prelude, *arguments, **environment):
    """`prelude` is Python that runs before the command.

    After `LIMIT` the process prints its stacks and exits, which bounds every wait for it, even if pytest is killed.
    """
    watchdog = f"import faulthandler; faulthandler.dump_traceback_later({LIMIT}, exit=True)"
    command = [sys.executable, "-c", f"{watchdog}\n{prelude}\nimport crosstopic.__main__", *map(str, arguments)]
    process = subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    _started.append(process)
    return process


def stop_all():
    """Kill the processes that are still running."""
    while _started:
        with _started.pop() as process:
            process.kill()


def two(prelude, command, parts, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        options += "--coordinator", f"127.0.0.1:{free.getsockname()[1]}", "--hosts", 2
    prelude = f"import crosstopic.io.hosts; crosstopic.io.hosts.HEARTBEAT = 8\n{prelude}"
    return [start(prelude, command, part, *options, "--host-index", index) for index, part in enumerate(parts)]


def finish(processes):
    """Their messages, once all have succeeded."""
    messages = [process.communicate(timeout=LIMIT + 10)[1] for process in processes]
    assert not any(process.returncode for process in processes), messages
    return messages


def listening(process):
    sockets = psutil.Process(process.pid).net_connections()
    return {one.laddr.ip.removeprefix("::ffff:") for one in sockets if one.status == psutil.CONN_LISTEN}
