"""The OpenAPI document, with the served models' ids and languages in it."""

from collections.abc import Iterator
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from crosstopic.service import schemas
from crosstopic.service.bodies import JSON
from crosstopic.service.store import Matchers, Projects
from crosstopic.service.traffic import PROBLEM
from crosstopic.text.identification import known_languages

_REFERENCE = "#/components/schemas/{model}"
_BODIES = (schemas.TextForm, schemas.Documents, schemas.Corrections, schemas.Detection, schemas.Chosen, schemas.Texts)
_ERRORS = {
    400: "The request is not valid.",
    403: "Learning is off, or the page that sent this may not.",
    404: "There is no such model.",
    408: "The request arrived too slowly.",
    413: "The request is too large.",
    503: "The service is overloaded. Try again after `Retry-After` seconds.",
}


def _reference(kind: type[BaseModel]) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=kind.__name__)}


def described(
    answer: Any, body: type[BaseModel] | None = None, *media: str, errors: tuple[int, ...] = ()
) -> dict[str, Any]:
    """A route's arguments. Bodies are read by `bodies.py`, and answers are not checked again, which saves time."""
    responses: dict[int, Any] = {200: {"model": answer, "description": "The answer."}} if answer else {}
    for status in (*errors, *((400, 408, 413, 503) if body or media else ())):
        content = (
            {"text/plain": {"schema": {"type": "string"}}}
            if status == 413
            else {PROBLEM: {"schema": _reference(schemas.Problem)}}
        )
        responses[status] = {"description": _ERRORS[status], "content": content}
    schema = (
        _reference(body) if body else {"type": "string", "format": "binary", "examples": ["@book{a1, title={Jazz}}"]}
    )
    request = {"required": bool(body), "content": {name: {"schema": schema} for name in media or [JSON]}}
    return {
        "responses": responses,
        "response_model": None,
        "openapi_extra": {"requestBody": request} if body or media else {},
    }


def resolved(document: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    return dict(document["components"]["schemas"][schema["$ref"].split("/")[-1]]) if "$ref" in schema else schema


def example(document: dict[str, Any], schema: dict[str, Any]) -> Any:
    """From the examples of its fields."""
    if "examples" in (schema := resolved(document, schema)):
        return schema["examples"][0]
    if "items" in schema:
        return [example(document, schema["items"])]
    fields = schema.get("properties", {}).items()
    return {
        name: example(document, one) for name, one in fields if "examples" in one or name in schema.get("required", ())
    }


def fields(
    document: dict[str, Any], schema: dict[str, Any], prefix: str = ""
) -> Iterator[tuple[str, bool, dict[str, Any]]]:
    """Every field at any depth: its path, whether it is required, and its schema."""
    if "items" in (schema := resolved(document, schema)):
        yield from fields(document, schema["items"], prefix.removesuffix(".") + "[].")
    for name, one in schema.get("properties", {}).items():
        yield prefix + name, name in schema.get("required", ()), one
        yield from fields(document, one, f"{prefix}{name}.")


def document(app: FastAPI, projects: Projects, matchers: Matchers) -> dict[str, Any]:
    """Its server is relative, so it is right under any prefix."""
    found = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes, servers=[{"url": ".."}]
    )
    own = models_json_schema([(kind, "validation") for kind in (*_BODIES, schemas.Problem)], ref_template=_REFERENCE)[1]
    kinds = {name: one for name, one in found["components"]["schemas"].items() if "ValidationError" not in name}
    found["components"]["schemas"] = kinds = kinds | own["$defs"]
    each = [set(one.now.languages) for one in projects.values()] or [set()]
    languages = ["", *sorted(set.intersection(*each))]  # one schema serves all projects
    kinds["TextForm"]["properties"]["language"]["enum"] = languages
    kinds["Detection"]["properties"]["languages"]["items"]["enum"] = known_languages()
    if len(forms := {one.now.counts for one in matchers.values()}) == 1:
        field, text = "items" if forms.pop() else "text", kinds["Text"]
        text["required"], text["properties"][field]["type"] = [field], text["properties"][field]["anyOf"][0]["type"]
    choices = {"project_id": list(projects), "matcher_id": list(matchers), "language": languages}
    for operation in (operation for methods in found["paths"].values() for operation in methods.values()):
        operation["responses"].pop("422", None)
        for parameter in operation.get("parameters", ()):
            if names := choices.get(parameter["name"]):
                parameter["schema"] |= {"enum": names, "examples": [names[0]]}
            if parameter["in"] == "path":
                parameter["description"] = "The model's id."
        for content in operation.get("requestBody", {}).get("content", {}).values():
            content["example"] = example(found, content["schema"])
    return found
