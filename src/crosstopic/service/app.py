"""The application: Annif's routes, the cataloguer's, the matchers', the pages, and the guards round them all."""

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect

from crosstopic.errors import InputError
from crosstopic.io.catalogues.enriching import check_source_code
from crosstopic.limits import LARGEST_REQUEST
from crosstopic.report.pages import render
from crosstopic.service import annif, bodies, cataloguing, openapi, schemas, traffic
from crosstopic.service.openapi import described
from crosstopic.service.store import Matchers, Projects, find, open_models, read_titles
from crosstopic.web.guards import guard
from crosstopic.web.listening import LOOPBACK

_WATCH = 1  # seconds between looks at the models' files


def _matcher_routes(matchers: Matchers) -> APIRouter:
    routes = APIRouter(prefix="/v1/matchers")

    @routes.get("", **described(schemas.Matchers))
    async def all_matchers() -> dict[str, Any]:
        """The cluster models, with each cluster's words."""
        return {"matchers": [matcher.now.description for matcher in matchers.values()]}

    @routes.post("/{matcher_id}/assign", **described(list[schemas.Assignment], schemas.Texts, errors=(404,)))
    async def assign(matcher_id: str, request: Request) -> list[dict[str, Any]]:
        """Each document's cluster, with its name and words."""
        matcher, asked = find(matchers, matcher_id), (await bodies.json_body(request, schemas.Texts)).documents
        size = bodies.size_of(text for one in asked for text in (one.text or "", *(one.items or ())))
        answers = await matcher.batcher.ask([one.model_dump() for one in asked], size)
        return [{"document_id": one.document_id} | answer for one, answer in zip(asked, answers, strict=True)]

    return routes


def _page_routes(app: FastAPI, projects: Projects, matchers: Matchers, *, learn: bool) -> APIRouter:
    routes, schema = APIRouter(include_in_schema=False), partial(openapi.document, app, projects, matchers)
    private = {"X-Frame-Options": "DENY"} if learn else {}  # or another site could lure a click on to Save

    @routes.get("/")
    def cataloguers_page() -> HTMLResponse:
        labels = {name: one.now.model.vocabulary.languages for name, one in projects.items()}
        texts = [name for name, one in matchers.items() if not one.now.counts]
        scripts = "asking.js", "suggest.js" * bool(projects), "assign.js" * bool(texts)
        return HTMLResponse(
            render("suggest.html", *scripts, projects=labels, matchers=texts, learn=learn), headers=private
        )

    @routes.get("/v1/openapi.json")
    def document() -> dict[str, Any]:
        return schema()

    @routes.get("/docs")
    def docs() -> HTMLResponse:
        served = {"projects": projects, "matchers": matchers, "schema": (found := schema())}
        helpers = {"fields": partial(openapi.fields, found), "as_json": partial(json.dumps, ensure_ascii=False)}
        return HTMLResponse(render("api.html", "api.js", **served, **helpers), headers=private)

    return routes


async def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return traffic.problem(error.status_code, error.detail, dict(error.headers or {}))
    if isinstance(error, OSError):
        traffic.note(str(error))
        return traffic.problem(503, f"The model could not be saved ({error.strerror or 'it is in use'}). Try again.")
    return traffic.problem(
        400, bodies.faults(error.errors()) if isinstance(error, RequestValidationError) else str(error)
    )


def create_app(
    paths: Sequence[Path],
    hosts: Sequence[str] = ("*",),
    *,
    origins: Sequence[str] = (),
    learn: bool = False,
    records: Sequence[Path] = (),
    source_code: str = "local",
    prefix: str = "",
) -> FastAPI:
    """An ASGI application for these models, which are warm when it is returned. It answers only to `hosts`."""
    origins = list(map(traffic.as_origin, origins))
    check_source_code(source_code)
    projects, matchers = open_models(paths, read_titles(records), learn=learn)

    @asynccontextmanager
    async def watching(_: FastAPI) -> AsyncIterator[None]:
        async def watch() -> None:
            while True:
                await asyncio.sleep(_WATCH)
                for refresh in [one.refresh for one in projects.values()] + [one.refresh for one in matchers.values()]:
                    await asyncio.to_thread(refresh)

        watcher = asyncio.create_task(watch())
        yield
        watcher.cancel()

    # FastAPI's own pages for the schema would load scripts from elsewhere, and its redirects would lose a prefix.
    app = FastAPI(
        title="crosstopic",
        version=version("crosstopic"),
        description="Keywords for records, as Annif's API gives them, and clusters for documents.",
        openapi_url=None,
        redirect_slashes=False,
        root_path=f"/{prefix.strip('/')}".rstrip("/"),
        lifespan=watching,
    )
    check_learner = partial(traffic.check_sender, origins=origins, names=[*LOOPBACK, *hosts]) if learn else None
    app.include_router(annif.router(projects, check_learner))
    app.include_router(cataloguing.router(projects, source_code))
    app.include_router(_matcher_routes(matchers))
    app.include_router(_page_routes(app, projects, matchers, learn=learn))

    @app.get("/health", **described(schemas.Health))
    async def health() -> dict[str, Any]:
        """Answers once every model is loaded and warm."""
        return {"status": "ok", "projects": list(projects), "matchers": list(matchers)}

    for kind in (HTTPException, RequestValidationError, InputError, OSError, ClientDisconnect):
        app.add_exception_handler(kind, _problem)
    app.add_middleware(traffic.without_last_slash)
    app.add_middleware(traffic.admitting)
    guard(app, hosts, LARGEST_REQUEST)
    if origins:
        allowed: dict[str, Any] = {
            "allow_methods": ["GET", "POST"],
            "allow_headers": ["*"],
            "expose_headers": ["Retry-After"],
        }
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_private_network=True, **allowed)
    app.add_middleware(traffic.logged)
    return app
