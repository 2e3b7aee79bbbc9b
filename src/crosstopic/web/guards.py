"""Guards against other hosts, other sites, and requests that are too large."""

from collections.abc import Sequence

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PRIVATE = [(b"x-frame-options", b"DENY"), (b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]


def _limited(app: ASGIApp, largest: int) -> ASGIApp:
    """Refuse a request as soon as its body passes the limit, whatever length it declares."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > largest:
                raise HTTPException(413, f"The request is over {largest:,} bytes. Send less at a time.")
            return message

        await app(scope, counted, send)

    return guarded


def own_pages_only(app: ASGIApp) -> ASGIApp:
    """A page of another site may link to the first page. It may not frame any, or send any other request."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def privately(message: Message) -> None:
            starts = message["type"] == "http.response.start"
            await send({**message, "headers": [*message["headers"], *_PRIVATE]} if starts else message)

        if scope["type"] == "http":
            headers = Headers(scope=scope)
            own = f"http://{headers.get('host')}"
            foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
            linked = (scope["method"], scope["path"], headers.get("sec-fetch-dest")) == ("GET", "/", "document")
            if (foreign and not linked) or headers.get("origin", own) != own:
                return await PlainTextResponse("Requests from other sites are refused.", 403)(scope, receive, send)
        return await app(scope, receive, privately)

    return guarded


def guard(app: FastAPI, hosts: Sequence[str], largest: int = 1 << 20) -> None:
    """The application answers only to these names, so that no other site can reach it by pointing its own at it."""
    app.add_middleware(_limited, largest)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
