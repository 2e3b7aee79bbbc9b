"""Annif's REST API, version 1."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import JSONResponse, Response

from crosstopic.errors import InputError
from crosstopic.service import bodies, schemas
from crosstopic.service.openapi import described
from crosstopic.service.projects import Keywords, Question
from crosstopic.service.store import Projects, Served, find
from crosstopic.text.identification import identifiable, probabilities

_LEARNER = ThreadPoolExecutor(1)
_MOST_LEARNING = 16  # requests that may wait to be learned


async def _suggest(
    project: Served[Keywords], wishes: schemas.Wishes, records: Sequence[tuple[str, Mapping[str, str], Sequence[str]]]
) -> Sequence[dict[str, Any]]:
    project.now.check_language(wishes.language)
    size = bodies.size_of(text for body, metadata, _ in records for text in (body, *metadata.values()))
    wanted = wishes.limit, wishes.threshold, wishes.language, wishes.reasons, object()
    return await project.batcher.ask([Question._make([*record, *wanted]) for record in records], size)


def router(projects: Projects, check_learner: Callable[[Request], None] | None) -> APIRouter:
    """Learning is off with no `check_learner`, which refuses a request that may not teach."""
    routes, learning = APIRouter(prefix="/v1"), asyncio.Semaphore(_MOST_LEARNING)
    forms = bodies.FORM, bodies.JSON

    @routes.post(
        "/projects/{project_id}/suggest", **described(schemas.Suggestions, schemas.TextForm, *forms, errors=(404,))
    )
    async def suggest(project_id: str, request: Request) -> Response:
        """Ranked keywords for one record. Its fields may be in the address too."""
        project, form = find(projects, project_id), await bodies.form_body(request, schemas.TextForm)
        sent = (name for name in form.model_fields_set if name.startswith("metadata_"))
        metadata = {name.removeprefix("metadata_"): str(getattr(form, name)) for name in sorted(sent)}
        if "text" not in form.model_fields_set and not any(metadata.values()):
            raise InputError("The request has no `text`. Add it.")
        given = [form.given] if isinstance(form.given, str) else form.given
        return JSONResponse((await _suggest(project, form, [(form.text, metadata, given)]))[0])

    @routes.post(
        "/projects/{project_id}/suggest-batch", **described(list[schemas.Suggestions], schemas.Documents, errors=(404,))
    )
    async def suggest_batch(project_id: str, request: Request, wishes: Annotated[schemas.Wishes, Query()]) -> Response:
        """Ranked keywords for up to 32 records."""
        project, asked = find(projects, project_id), (await bodies.json_body(request, schemas.Documents)).documents
        answers = await _suggest(project, wishes, [(one.text, one.metadata, one.given) for one in asked])
        return JSONResponse(
            [answer | {"document_id": one.document_id} for answer, one in zip(answers, asked, strict=True)]
        )

    @routes.post(
        "/projects/{project_id}/learn", status_code=204, **described(None, schemas.Corrections, errors=(403, 404))
    )
    async def learn(project_id: str, request: Request) -> Response:
        """Teach the model these records' keywords, under `serve --learn`. They are on disk when the answer comes."""
        project = find(projects, project_id)
        if not check_learner:
            raise HTTPException(403, "Learning is off. Start the service with --learn, or run `crosstopic learn`.")
        check_learner(request)
        documents = (await bodies.json_body(request, schemas.Corrections)).root
        bodies.size_of(text for one in documents for text in (one.text, *one.metadata.values()))
        if learning.locked():
            raise HTTPException(503, "Other corrections are waiting. Send this one again in a moment.")
        async with learning:
            if documents:
                await asyncio.get_running_loop().run_in_executor(_LEARNER, project.learn, documents)
        return Response(status_code=204)

    @routes.get("", include_in_schema=False)
    @routes.get("/", **described(schemas.Version))
    async def about() -> dict[str, str]:
        """The service's name and version."""
        return {"title": "crosstopic", "version": version("crosstopic")}

    @routes.get("/vocabs", **described(schemas.Vocabularies))
    async def vocabularies() -> dict[str, Any]:
        """Each project's vocabulary."""
        return {"vocabs": [project.now.description["vocab"] for project in projects.values()]}

    @routes.get("/projects", **described(schemas.Projects))
    async def all_projects() -> dict[str, Any]:
        """The keyword models."""
        return {"projects": [project.now.description for project in projects.values()]}

    @routes.get("/projects/{project_id}", **described(schemas.Project, errors=(404,)))
    async def one_project(project_id: str) -> dict[str, Any]:
        """One keyword model."""
        return find(projects, project_id).now.description

    @routes.post("/detect-language", **described(schemas.Detected, schemas.Detection))
    async def detect_language(request: Request) -> dict[str, Any]:
        """The chance that the text is in each language, and under `null` that it is in none of them."""
        asked = await bodies.json_body(request, schemas.Detection)
        for language in (language for language in asked.languages if not identifiable(language)):
            raise InputError(f"The language {language[:40]!r} cannot be identified. Leave it out.")
        shares = zip(
            [*asked.languages, None], await asyncio.to_thread(probabilities, asked.text, asked.languages), strict=True
        )
        return {
            "results": sorted(
                ({"language": name, "score": share} for name, share in shares), key=lambda one: -one["score"]
            )
        }

    return routes
