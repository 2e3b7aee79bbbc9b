"""The command line in other processes, as one host or as two on loopback."""

import os
import socket
import subprocess
import sys

import psutil


def start(prelude, *arguments, **environment):
    """`prelude` is Python that runs before the command."""
    command = [sys.executable, "-c", f"{prelude}\nimport crosstopic.__main__", *map(str, arguments)]
    return subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def two(prelude, command, parts, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        options += "--coordinator", f"127.0.0.1:{free.getsockname()[1]}", "--hosts", 2
    return [start(prelude, command, part, *options, "--host-index", index) for index, part in enumerate(parts)]


def finish(processes):
    """Their messages, once all have succeeded."""
    messages = [process.communicate(timeout=400)[1] for process in processes]
    assert not any(process.returncode for process in processes), messages
    return messages


def listening(process):
    sockets = psutil.Process(process.pid).net_connections()
    return {one.laddr.ip.removeprefix("::ffff:") for one in sockets if one.status == psutil.CONN_LISTEN}
