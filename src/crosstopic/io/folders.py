"""Folders and zip files: which of their files are documents, subjects or tables, and the documents as rows."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pandas as pd

from crosstopic.io import texts
from crosstopic.io.annif import read_keyword_list
from crosstopic.io.files import DamagedError, File, open_archive, read_text, split_name
from crosstopic.io.formats import TABLE_FORMATS, is_columns
from crosstopic.io.headers import Required, column_name, quick_first_line
from crosstopic.io.tables import batches
from crosstopic.io.writing import RESULT
from crosstopic.progress import counted, listed, log
from crosstopic.text.languages import language_of
from crosstopic.text.uris import is_uri

type Members = dict[str, File]  # by their paths in the folder

_AT_A_TIME = 2000  # documents


def _shown(members: Members) -> Members:
    """In order, and without what systems hide or leave behind."""
    kept = (path for path in members if not any(part.startswith((".", "~$", "__MACOSX")) for part in path.split("/")))
    return {path: members[path] for path in sorted(kept, key=PurePosixPath)}


@contextmanager
def open_folder(path: Path, file: File) -> Iterator[tuple[str, Members]]:
    """The name and the files of a folder or a zip file. A zip file of one folder is that folder."""
    if path.is_dir():
        found = (one for one in path.rglob("*") if one.is_file() or one.is_symlink())  # a link to a folder is counted
        members = {one.relative_to(path).as_posix(): File.of(one, file.encoding) for one in found}
        yield path.resolve().name if path.name in ("", "..") else path.name, _shown(members)
        return
    with file.open() as content:
        archive = open_archive(file, content, float("inf"))
        stored = {one.filename.replace("\\", "/"): one for one in archive.infolist() if not one.is_dir()}
        opened = {name: (partial(archive.open, one), one.compress_size) for name, one in stored.items()}
        members = _shown({name: File(f"{file}/{name}", *how, file.encoding) for name, how in opened.items()})
        if len(tops := {name.partition("/")[:2] for name in members}) == 1 and (top := tops.pop())[1]:
            yield top[0], {name.partition("/")[2]: member for name, member in members.items()}
        else:
            yield path.stem, members


class Contents(NamedTuple):
    documents: Members
    subjects: Members  # by the document's path without its suffix
    objects: dict[str, dict[str, Any]]  # JSON files that are one record each, as Annif's are
    tables: Members
    skipped: list[str]


def _one_record(file: File) -> dict[str, Any] | None:
    try:
        value = json.loads(read_text(file))
    except json.JSONDecodeError, RecursionError:
        return None  # and the reader of tables says what is wrong
    return value if isinstance(value, dict) and not is_columns(value) else None


def _begins_with_header(file: File, required: Required) -> bool:
    cells = quick_first_line(file).split("\t")
    return len(cells) > 1 and not is_uri(cells[0]) and bool(required.fit(cells))


def sort_out(members: Members, required: Required) -> Contents:
    """What each file is. The files of an earlier result are passed over."""
    found = Contents({}, {}, {}, {}, [])
    stems = {split_name(path)[0] for path, file in members.items() if file.format in texts.READERS}
    for path, file in members.items():
        if (name := PurePosixPath(path).name) in RESULT and path.removesuffix(name) + RESULT[-1] in members:
            found.skipped.append(path)
        elif file.format in (".txt", ".tsv") and _begins_with_header(file, required):
            found.tables[path] = file
        elif file.format in texts.READERS:
            found.documents[path] = file
        elif file.format in (".tsv", ".key") and (stem := split_name(path)[0]) in stems:
            found.subjects[stem] = file  # .tsv comes after .key, and replaces it
        elif file.format == ".json" and (record := _one_record(file)):
            found.objects[path] = {"document_id": split_name(path)[0]} | {column_name(k): v for k, v in record.items()}
        elif file.format in TABLE_FORMATS:
            found.tables[path] = file
        else:
            found.skipped.append(path)
    return found


def by_name(name: str, documents: Members, *, alone: bool) -> dict[str, tuple[str, Members]]:
    """For each prefix of the paths, a name that may be a language, and the documents under it.

    That is each inner folder, if those are named for languages, or if they hold all the documents of the only input.
    """
    groups: dict[str, Members] = defaultdict(dict)
    for path, file in documents.items():
        inner, slash, rest = path.partition("/")
        groups[inner + slash if slash else ""][rest or path] = file
    tagged = all(language_of(prefix[:-1]) for prefix in groups if prefix)
    if language_of(name) or not (tagged or (alone and "" not in groups)):
        return {"": (name, documents)}
    return {prefix: (prefix[:-1] or (name if len(groups) == 1 else ""), some) for prefix, some in groups.items()}


def document_frames(documents: Members, subjects: Members, *, forgiving: bool) -> Iterator[pd.DataFrame]:
    """`id, text, keywords`. An id is the path without its suffix, unless another file has that.

    If `forgiving`, a damaged file is named, and keeps its row.
    """
    owners = {
        split_name(path)[0]: path for path in sorted(documents, key=lambda path: documents[path].format == ".txt")
    }
    blank = []

    def row(path: str) -> tuple[str, str, list[str]]:
        file, stem, text = documents[path], split_name(path)[0], ""
        try:
            if not (text := texts.READERS[file.format](file)).strip() and file.format in (".pdf", ".docx"):
                blank.append(file)
        except DamagedError as error:
            if not forgiving:
                raise
            log.warning("%s", error)
        return (
            stem if owners[stem] == path else path,
            text,
            read_keyword_list(subjects[stem]) if stem in subjects else [],
        )

    for paths in batches(documents, _AT_A_TIME) if documents else ():
        yield pd.DataFrame(list(map(row, paths)), paths, ["id", "text", "keywords"], dtype=object)
    if blank:
        message = "There is no text in %s: %s. A scan needs OCR first."
        log.warning(message, counted(len(blank), "file"), listed(blank, len(blank)))
