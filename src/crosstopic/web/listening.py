"""An application on a port."""

import socket
from importlib.util import find_spec
from threading import Thread
from typing import Any, Self

from crosstopic.errors import InputError

LOOPBACK = ("127.0.0.1", "localhost")


def open_port(host: str, port: int) -> socket.socket:
    """Before the slow work of loading, so that a missing extra or a port that is taken is told of at once."""
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise InputError("Serving needs the extra `serve`. Install crosstopic[serve].")
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Port {port} of {host} cannot be used ({error.strerror}). Give another --port.") from error
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


class Server:
    """Serves at `url`: in this thread with `run`, or in another from `start` until `stop` or a `with` block's end."""

    def __init__(self, app: Any, listening: socket.socket) -> None:
        import uvicorn

        host, port = listening.getsockname()[:2]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        self._server, self._listening = (
            uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=60)),
            listening,
        )
        self._thread = Thread(target=self.run, daemon=True)

    def run(self) -> None:
        self._server.run([self._listening])

    def start(self) -> Self:
        self._thread.start()
        return self

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()
        self._listening.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"Serving at {self.url}"
