"""Annif's REST API, version 1."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from crosstopic.errors import InputError
from crosstopic.service.projects import Keywords, Question
from crosstopic.text.identification import identifiable, probabilities


class Wishes(BaseModel):
    limit: int = Field(10, ge=0, le=2**31 - 1, description="At most this many keywords.")
    threshold: float = Field(0.0, ge=0, le=1, description="Only keywords at least this probable.")
    language: str | None = Field(None, description="Of the labels. By default the record's own.")
    reasons: bool = Field(False, description="Add `label_found`, `words` and `similar_records`.")

    def question(self, text: str, metadata: Mapping[str, str]) -> Question:
        return Question(text, metadata, self.limit, self.threshold, self.language or None, self.reasons)


class TextForm(Wishes):
    model_config = ConfigDict(extra="allow")
    text: str = Field("", description="The record. Or give `metadata_title`, `metadata_abstract`, `metadata_authors`.")


class Document(BaseModel):
    text: str
    document_id: str | None = None
    metadata: dict[str, str] = Field({}, description="`title`, `abstract`, `authors`, `language`.")


class Documents(BaseModel):
    documents: list[Document] = Field(
        max_length=32, description="Each has `text`, and may have `document_id` and `metadata`."
    )


class Detection(BaseModel):
    text: str
    languages: list[Annotated[str, Field(min_length=2, max_length=3)]] = Field(min_length=1, max_length=5)


def find[T](models: Mapping[str, T], name: str) -> T:
    if name not in models:
        raise HTTPException(404, f"There is no {name!r}. There are: {', '.join(models) or 'none'}.")
    return models[name]


def detect_language(asked: Detection) -> dict[str, Any]:
    """The chance that the text is in each language, and under `null` that it is in none of them."""
    for language in (language for language in asked.languages if not identifiable(language)):
        raise InputError(f"The language {language!r} cannot be identified. Leave it out.")
    shares = probabilities(asked.text, asked.languages)
    results = [{"language": name, "score": share} for name, share in zip([*asked.languages, None], shares, strict=True)]
    return {"results": sorted(results, key=lambda result: -result["score"])}


def router(projects: Mapping[str, Keywords]) -> APIRouter:
    routes = APIRouter(prefix="/v1")

    @routes.get("/")
    def about() -> dict[str, str]:
        """The service's name and version."""
        return {"title": "crosstopic", "version": version("crosstopic")}

    @routes.get("/vocabs")
    def vocabularies() -> dict[str, Any]:
        """Each project's vocabulary."""
        return {"vocabs": [project.description["vocab"] for project in projects.values()]}

    @routes.get("/projects")
    def all_projects() -> dict[str, Any]:
        """The keyword models."""
        return {"projects": [project.description for project in projects.values()]}

    @routes.get("/projects/{project_id}")
    def one_project(project_id: str) -> dict[str, Any]:
        """One keyword model."""
        return find(projects, project_id).description

    @routes.post("/projects/{project_id}/suggest")
    async def suggest(project_id: str, form: Annotated[TextForm, Form()], request: Request) -> dict[str, Any]:
        """Ranked keywords for one record."""
        project, extra = find(projects, project_id), form.model_extra or {}
        metadata = {key.removeprefix("metadata_"): str(extra[key]) for key in extra if key.startswith("metadata_")}
        if "text" not in await request.form() and not metadata:
            raise InputError("The form has no `text`. Add it.")
        return {"results": (await project.suggest([form.question(form.text, metadata)]))[0]}

    @routes.post("/projects/{project_id}/suggest-batch")
    async def suggest_batch(
        project_id: str, body: Documents, wishes: Annotated[Wishes, Query()]
    ) -> list[dict[str, Any]]:
        """Ranked keywords for up to 32 records."""
        questions = [wishes.question(one.text, one.metadata) for one in body.documents]
        answers = zip(await find(projects, project_id).suggest(questions), body.documents, strict=True)
        return [{"results": some, "document_id": one.document_id} for some, one in answers]

    @routes.post("/projects/{project_id}/learn")
    def learn(project_id: str) -> None:
        """Always 403: no request changes a model."""
        find(projects, project_id)
        raise HTTPException(403, "Learning is off. Add the records to the training data, and run `crosstopic train`.")

    routes.post("/detect-language")(detect_language)
    return routes
