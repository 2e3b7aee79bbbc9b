"""RIS, through rispy."""

import re
from collections.abc import Iterator

import rispy

from crosstopic.io.catalogues.entries import Damaged, Entry
from crosstopic.io.files import File, open_text

NAME = "RIS"
_TAG = re.compile(r"\ufeff?([A-Z][A-Z0-9])\s{1,2}[-–](?:\s|$)")


_READING = {
    "mapping": rispy.TAG_KEY_MAPPING | {"BT": "book_title"},
    "list_tags": [*rispy.LIST_TYPE_TAGS, "AB", "N2"],
}


def _entry(lines: list[str]) -> Entry | Damaged:
    if not (found := rispy.loads("\n".join([*lines, "ER  - "]), **_READING)):
        return Damaged("it has no line TY")

    def first(*names: str) -> str:
        return next((str(found[0][name]) for name in names if found[0].get(name)), "")

    return Entry(
        id=first("id"),
        language=first("language"),
        title=first("title", "primary_title", "book_title"),
        abstract="\n".join(found[0].get("abstract") or found[0].get("notes_abstract", ())),
        authors=[*found[0].get("authors", ()), *found[0].get("first_authors", ())],
        keywords=[part for keyword in found[0].get("keywords", ()) for part in keyword.split(";")],
    )


def _cut_short(lines: list[str]) -> Damaged:
    return Damaged("it has no line ER", next((line[6:] for line in lines if line.startswith("ID  - ")), ""))


def entries(file: File) -> Iterator[Entry | Damaged]:
    """A record at a time, since rispy would join one that lacks its end to the next."""
    lines = list[str]()
    with open_text(file, errors="surrogateescape") as text:
        for line in filter(None, map(str.strip, text)):
            name = tag[1] if (tag := _TAG.match(line)) else None
            if name == "TY" and lines:
                yield _cut_short(lines)
                lines = []
            if name == "ER":
                yield _entry(lines)
                lines = []
            elif tag or lines:
                lines.append(f"{name}  - {line[tag.end() :]}" if tag else line)
    if lines:
        yield _cut_short(lines)
