"""What a cataloguer's client needs beside suggestions: records read, the vocabulary searched, and MARC written."""

import io
from asyncio import to_thread
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request

from crosstopic.errors import InputError
from crosstopic.io import catalogues, texts
from crosstopic.io.catalogues import enriching, marc, markup
from crosstopic.io.catalogues.entries import Damaged, Entry
from crosstopic.io.cells import cell_items
from crosstopic.io.files import File, split_name
from crosstopic.io.vocabulary import Vocabulary
from crosstopic.service import bodies, schemas
from crosstopic.service.batching import LARGE, slowly
from crosstopic.service.openapi import described
from crosstopic.service.store import Projects, find

_MOST_RECORDS = 100
Language = Annotated[str, Query(description="Of the labels.")]


def _entries(content: bytes, name: str) -> list[Entry | Damaged]:
    suffix = ".pdf" if content.startswith(b"%PDF") else split_name(name)[1]
    packing = name[-3:] if name.endswith(".gz") else ""
    file = catalogues.recognised(
        File(f"The file{packing}", lambda: io.BytesIO(content), len(content), kind=suffix or ".txt")
    )
    if file.format in catalogues.FORMATS:
        return list(islice(catalogues.entries(file), _MOST_RECORDS + 1))
    if file.format not in texts.READERS:
        raise InputError("The file is of no kind that is read here. Give MARC, BibTeX, RIS, a PDF, docx or a text.")
    if not (text := texts.READERS[file.format](file)).strip():
        raise InputError("The file has no text. A scan needs OCR first.")
    return [Entry(abstract=text)]


def _shown(entry: Entry, vocabulary: Vocabulary, language: str) -> dict[str, Any]:
    *fields, authors, _, given, _ = entry.cells()
    numbers = dict.fromkeys(vocabulary.numbers.get(vocabulary.resolve(name)) for name in given)
    return dict(zip(("id", "language", "title", "abstract"), fields, strict=True)) | {
        "authors": "; ".join(authors),
        "subjects": [vocabulary.described(one, language or entry.language) for one in numbers if one is not None],
        "marcxml": enriching.as_xml(entry.marc()) if entry.marc else "",
    }


def _read(content: bytes, name: str, vocabulary: Vocabulary, language: str) -> dict[str, Any]:
    try:
        found = _entries(content, name)
    except InputError as error:
        return {"records": [], "problems": [str(error)]}
    problems = [f"The {one.said(at)}." for at, one in enumerate(found, 1) if isinstance(one, Damaged)]
    problems += [f"Only the first {_MOST_RECORDS} records were read."] * (len(found) > _MOST_RECORDS)
    records = [_shown(one, vocabulary, language) for one in found[:_MOST_RECORDS] if isinstance(one, Entry)]
    return {"records": records, "problems": problems if found else ["There is no record in it."]}


def _marc(chosen: schemas.Chosen, vocabulary: Vocabulary, source: str) -> dict[str, str]:
    def label(uri: str) -> str:
        return vocabulary.label(vocabulary.numbers[uri], chosen.language) if uri in vocabulary.numbers else uri

    brief = Entry(chosen.id, chosen.language, chosen.title, chosen.abstract, cell_items(chosen.authors))
    record, whole = enriching.new_record(brief), not chosen.marcxml
    with suppress(*marc.FAULTS):
        record, whole = markup.parse_marc(chosen.marcxml), True
    had = set(map(vocabulary.resolve, marc.subjects(record)))
    new = {one.uri: enriching.Subject(one.uri, one.label or label(one.uri), one.score) for one in chosen.subjects}
    added = enriching.add_subjects(record, (new[uri] for uri in new if uri not in had), source, reviewed=True)
    return {"fields": enriching.as_lines(added), "marcxml": enriching.as_xml(record) if whole else ""}


def router(projects: Projects, source_code: str) -> APIRouter:
    routes = APIRouter(prefix="/v1/projects/{project_id}")

    @routes.post("/records", **described(schemas.ReadRecords, None, "application/octet-stream", errors=(404,)))
    async def read_records(
        project_id: str,
        request: Request,
        name: Annotated[str, Query(description="The file's name, for its suffix.")] = "",
        language: Language = "",
    ) -> dict[str, Any]:
        """The fields of the records in a file: MARC, MARCXML, OAI-PMH, BibTeX, RIS, or a document such as a PDF."""
        (project := find(projects, project_id).now).check_language(language)
        arguments = (content := await bodies.content(request)), name, project.model.vocabulary, language
        return await slowly(_read, *arguments) if len(content) > LARGE else await to_thread(_read, *arguments)

    @routes.get("/subjects", **described(list[schemas.Concept], errors=(400, 404)))
    def subjects(
        project_id: str,
        words: Annotated[
            str, Query(description="Parts of a label or notation, or a keyword.", max_length=500, examples=["jazz"])
        ],
        language: Language = "",
        limit: Annotated[int, Query(description="At most this many.", ge=1, le=100)] = 10,
    ) -> list[dict[str, Any]]:
        """Search the vocabulary, whatever the case and the accents."""
        (project := find(projects, project_id).now).check_language(language)
        return project.browser.search(words, language or project.description["language"], limit)

    @routes.post("/marc", **described(schemas.Marc, schemas.Chosen, errors=(404,)))
    async def as_marc(project_id: str, request: Request) -> dict[str, str]:
        """Accepted keywords as MARC. One that the record has is not added again."""
        vocabulary = find(projects, project_id).now.model.vocabulary
        return await to_thread(_marc, await bodies.json_body(request, schemas.Chosen), vocabulary, source_code)

    return routes
