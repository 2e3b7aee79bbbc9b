"""Requests' bodies, read and checked. A large one is parsed away from the event loop."""

import asyncio
import json
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
from pydantic import BaseModel, ValidationError

from crosstopic.errors import InputError
from crosstopic.io.tables import cell_text
from crosstopic.limits import LARGEST_REQUEST, LARGEST_TEXT
from crosstopic.service.batching import LARGE, slowly

JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
_PATIENCE = 120  # seconds for a body to arrive
_MOST_FIELDS = 1000


def _whole(value: Any) -> Any:
    """Without the half of a surrogate pair that JSON can spell."""
    if isinstance(value, dict):
        return {cell_text(name): _whole(part) for name, part in value.items()}
    if isinstance(value, list):
        return list(map(_whole, value))
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return cell_text(value) if isinstance(value, str) else value


def checked[T: BaseModel](kind: type[T], value: Any, *, strict: bool = False) -> T:
    try:
        return kind.model_validate(value, strict=strict)
    except ValidationError as error:
        raise InputError(faults(error.errors())) from None


def faults(errors: Iterable[Any]) -> str:
    return "; ".join(f"{'.'.join(map(str, one['loc'])) or 'The body'}: {one['msg']}" for one in list(errors)[:5])


def _from_json(body: bytes) -> Any:
    try:
        return _whole(json.loads(body))
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is not JSON in UTF-8 ({getattr(error, 'msg', 'it cannot be read')}).") from None


def _from_form(body: bytes, charset: str) -> list[tuple[str, str]]:
    """Letters that are not percent-encoded, as curl sends them, count as if they were."""
    try:
        return parse_qsl(body.decode(charset), True, encoding=charset, errors="strict", max_num_fields=_MOST_FIELDS)
    except LookupError, ValueError:
        raise InputError(
            f"The form is not in {charset}, or has over {_MOST_FIELDS} fields. Send it in UTF-8."
        ) from None


def as_fields(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """The last of each name, but all that are `given`. A field that was left blank has its default."""
    pairs = [(name, value) for name, value in pairs if value or name == "text"]
    return dict(pairs) | {"given": [value for name, value in pairs if name == "given"]}


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def content(request: Request) -> bytes:
    try:
        async with asyncio.timeout(_PATIENCE):
            return await request.body()
    except TimeoutError:
        raise HTTPException(408, f"The request did not arrive within {_PATIENCE} seconds. Send it again.") from None


async def json_body[T: BaseModel](request: Request, kind: type[T]) -> T:
    def read() -> T:
        return checked(kind, _from_json(body), strict=True)

    body = await content(request)
    if media_type(request) != JSON:
        raise InputError(f"The body must be JSON, under `Content-Type: {JSON}`.")
    return await slowly(read) if len(body) > LARGE else read()


async def form_body[T: BaseModel](request: Request, kind: type[T]) -> T:
    """A form, or the same fields as JSON. The address may have some of them too."""

    def read() -> T:
        if media != JSON:
            return checked(kind, as_fields([*query, *(parts or _from_form(body, charset))]))
        if not isinstance(value := _from_json(body), dict):
            raise InputError('The body must be a JSON object, such as {"text": "…"}.')
        metadata = value["metadata"] if isinstance(value.get("metadata"), dict) else {}
        fields = checked(kind, as_fields(query)).model_dump(exclude_unset=True) | value
        return checked(kind, fields | {f"metadata_{name}": cell for name, cell in metadata.items()}, strict=True)

    body, media, query, parts = await content(request), media_type(request), request.query_params.multi_items(), []
    charset = request.headers.get("content-type", "").lower().partition("charset=")[2].strip('" ') or "utf-8"
    if media == MULTIPART:
        async with request.form(max_part_size=LARGEST_REQUEST, max_files=0) as form:
            body, parts = b"", [(name, str(value)) for name, value in form.multi_items()]
    elif media not in (FORM, JSON) and body:
        raise InputError(f"The body is {media or 'of no type'}. Send a form with `text`, or the same as JSON.")
    return await slowly(read) if len(body) > LARGE else read()


def size_of(texts: Iterable[str]) -> int:
    """Of all the texts of a request, if it is within the limit."""
    if (size := sum(len(text.encode()) for text in texts)) > LARGEST_TEXT:
        raise HTTPException(413, f"The text is over {LARGEST_TEXT:,} bytes, which is the limit. Send less at a time.")
    return size
