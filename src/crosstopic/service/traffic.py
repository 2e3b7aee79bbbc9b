"""What stands between the network and the routes: the log, the limits on load, and which sites may ask."""

import ipaddress
import os
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from http import HTTPStatus
from queue import Full, Queue
from threading import Thread
from urllib.parse import quote, urlsplit

from fastapi import HTTPException, Request
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crosstopic.errors import InputError
from crosstopic.limits import LARGEST_REQUEST
from crosstopic.service.batching import LARGE

MOST_WAITING = 256  # requests in progress
MOST_HELD = 2 * LARGEST_REQUEST  # bytes of the large ones among them
PROBLEM = "application/problem+json"


@cache
def _lines() -> Queue[str]:
    """Written by a thread of their own, so that a log which no one reads cannot stop the service."""

    def write() -> None:
        while line := lines.get():
            with suppress(OSError, ValueError):
                os.write(sys.stderr.fileno(), line.encode(errors="replace"))

    lines = Queue[str](10_000)
    Thread(target=write, daemon=True).start()
    return lines


def note(message: str) -> None:
    with suppress(Full):
        _lines().put_nowait(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {message}\n")


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    """An error as Annif gives it: RFC 9457's problem details, and plain text for a request that is too large."""
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return PlainTextResponse(detail, status)
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return JSONResponse(body, status, (headers or {}) | ({"Retry-After": "1"} if status == 503 else {}), PROBLEM)


def logged(app: ASGIApp) -> ASGIApp:
    """A line for each request, without its body or its query, which may hold a text."""

    async def logging(scope: Scope, receive: Receive, send: Send) -> None:
        status, start = 500, time.perf_counter()

        async def noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await app(scope, receive, noted)
        finally:
            if scope["type"] == "http":
                taken = f"{1000 * (time.perf_counter() - start):.0f} ms"
                note(f"{scope['method']} {quote(scope['path'][:200])} {status} {taken}")

    return logging


def without_last_slash(app: ASGIApp) -> ASGIApp:
    """In place of a redirect, which would lose a proxy's prefix."""

    async def trimmed(scope: Scope, receive: Receive, send: Send) -> None:
        if (path := scope.get("path", "")).endswith("/") and ("/v1/" in path or path.endswith("/health/")):
            scope = {**scope, "path": path[:-1]}
        await app(scope, receive, send)

    return trimmed


def admitting(app: ASGIApp) -> ASGIApp:
    """Refuse at once what could not be answered soon, so that neither the queue nor the memory grows."""
    waiting = held = 0

    async def admitted(scope: Scope, receive: Receive, send: Send) -> None:
        nonlocal waiting, held
        if scope.get("method") != "POST":
            return await app(scope, receive, send)
        declared, received, counted = int(Headers(scope=scope).get("content-length", 0)), 0, 0
        busy = "The service is overloaded. Try again in a moment."

        def has_room(size: int) -> bool:
            nonlocal held, counted
            if size > max(LARGE, counted):
                if held + size - counted > MOST_HELD:
                    return False
                held, counted = held + size - counted, size
            return True

        async def within() -> Message:
            nonlocal received
            message = await receive()
            if not has_room(received := received + len(message.get("body", b""))):
                raise HTTPException(503, busy)
            return message

        if declared > LARGEST_REQUEST:
            return await problem(413, f"The request is over {LARGEST_REQUEST:,} bytes. Send less at a time.")(
                scope, receive, send
            )
        if waiting >= MOST_WAITING or not has_room(declared):
            return await problem(503, busy)(scope, receive, send)
        waiting += 1
        try:
            return await app(scope, within, send)
        finally:
            waiting, held = waiting - 1, held - counted

    return admitted


def as_origin(name: str) -> str:
    """As a browser spells it."""
    with suppress(ValueError):
        scheme, host, path, *rest = parts = urlsplit(name.lower())
        if scheme and parts.hostname and not (path.strip("/") or any(rest) or set(host) & set("*@")):
            usual = {"http": ":80", "https": ":443"}.get(scheme, "")
            return f"{scheme}://{host.encode('idna').decode().removesuffix(usual)}"
    raise InputError(f"The origin {name!r} is not one site. Name each in full, such as https://catalogue.example.org.")


def _is_address(name: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(name))
    return False


def check_sender(request: Request, origins: Collection[str], names: Collection[str]) -> None:
    """A page may change a model only if its origin was allowed, or it is the service's own under a name that was.

    Any other name could be one that another site has pointed at this address.
    """
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if origin in origins or (origin is None and site in (None, "none", "same-origin")):
        return
    with suppress(ValueError):
        sender, hosts = urlsplit(origin or ""), map(request.headers.get, ("host", "x-forwarded-host"))
        is_own = site == "same-origin" or (site is None and sender.netloc in hosts)
        if is_own and sender.hostname and (sender.hostname in names or _is_address(sender.hostname)):
            return
    raise HTTPException(
        403, "This page may not send corrections. Give `serve` its --allow-origin, or a proxy's name as --allow-host."
    )
