"""The application: Annif's routes, the matchers', the pages, and the guards round them all."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from crosstopic.errors import InputError
from crosstopic.report.pages import render
from crosstopic.service import annif
from crosstopic.service.projects import Clusters, open_models
from crosstopic.text.languages import UNDETERMINED
from crosstopic.web.guards import guard


class Text(BaseModel):
    language: str = UNDETERMINED
    text: str | None = None
    items: dict[str, int] | None = None
    embedding: list[float] | None = None
    document_id: str | None = None


class Texts(BaseModel):
    documents: list[Text] = Field(
        max_length=1000,
        description="Each has `text` or `items` (counts), and may have `language`, `document_id` and `embedding`.",
    )


def _matcher_routes(matchers: Mapping[str, Clusters]) -> APIRouter:
    routes = APIRouter(prefix="/v1/matchers")

    @routes.get("")
    def all_matchers() -> dict[str, Any]:
        """The cluster models, with each cluster's words."""
        return {"matchers": [matcher.description for matcher in matchers.values()]}

    @routes.post("/{matcher_id}/assign")
    async def assign(matcher_id: str, body: Texts) -> list[dict[str, Any]]:
        """Each document's `cluster` and `probability`, which are null if it has no known word."""
        answers = await annif.find(matchers, matcher_id).batcher.ask([one.model_dump() for one in body.documents])
        return [{"document_id": one.document_id} | answer for one, answer in zip(body.documents, answers, strict=True)]

    return routes


def _problem(request: Request, error: Exception) -> Response:
    """Errors as Annif gives them: RFC 9457's problem details, and plain text for a request that is too large."""
    status, detail = (error.status_code, error.detail) if isinstance(error, HTTPException) else (400, str(error))
    if isinstance(error, RequestValidationError):
        detail = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
    if status == 413:
        return PlainTextResponse(detail, status)
    problem = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return JSONResponse(problem, status, media_type="application/problem+json")


def create_app(paths: Sequence[Path], hosts: Sequence[str] = ("*",)) -> FastAPI:
    """An ASGI application for these models, which are warm when it is returned. It answers only to `hosts`."""
    projects, matchers = open_models(paths)
    # FastAPI's own pages for the schema would load scripts from elsewhere.
    app = FastAPI(
        title="crosstopic", version=version("crosstopic"), openapi_url="/v1/openapi.json", docs_url=None, redoc_url=None
    )
    app.include_router(annif.router(projects))
    app.include_router(_matcher_routes(matchers))
    for kind in (HTTPException, RequestValidationError, InputError):
        app.add_exception_handler(kind, _problem)
    guard(app, hosts)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Answers once every model is loaded and warm."""
        return {"status": "ok", "projects": list(projects), "matchers": list(matchers)}

    @app.get("/", include_in_schema=False)
    def try_it() -> HTMLResponse:
        return HTMLResponse(render("suggest.html", "suggest.js" * bool(projects), projects=projects, matchers=matchers))

    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        return HTMLResponse(render("api.html", schema=app.openapi()))

    return app
