"""BibTeX and BibLaTeX, through bibtexparser and pylatexenc."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress

from bibtexparser import middlewares, model, parse_string
from pylatexenc.latex2text import LatexNodes2Text

from crosstopic.io.catalogues.entries import Damaged, Entry
from crosstopic.io.files import File, open_text

NAME = "BibTeX"
_LINES = 20_000  # that are parsed at a time
_BABEL = {"ngerman": "de", "naustrian": "de", "austrian": "de", "american": "en", "british": "en", "brazil": "pt"}
_KEPT = re.compile(
    r"\\(?:(LaTeX|TeX|textless|textgreater)\b|href\{[^{}]*\}|(?:texttt|textsf|mbox)\b)"
)  # pylatexenc drops
_SIGNS = {"textless": "<", "textgreater": ">"}
_LATEX = LatexNodes2Text()
for _library in ("bibtexparser", "pylatexenc"):  # a damaged entry is named once, by us
    logging.getLogger(_library).addHandler(logging.NullHandler())


def _plain(value: str) -> str:
    """Exports leave %, & and $ bare, and mean the signs."""
    if "\\" in value:
        value = _KEPT.sub(lambda macro: _SIGNS.get(macro[1], macro[1] or ""), value)
        with suppress(Exception):  # pylatexenc fails in many ways on a macro that lacks an argument
            value = _LATEX.latex_to_text(re.sub(r"(?<!\\)(?:[%&#]|\$(?=\d+[\s.,]))", r"\\\g<0>", value))
    return " ".join(re.sub("[{}]", "", value).split())


def _entry(block: model.Entry) -> Entry:
    fields = {field.key.lower(): str(field.value) for field in reversed(block.fields)}
    language, keywords = (
        fields.get("langid") or fields.get("language", ""),
        _plain(fields.get("keywords") or fields.get("author_keywords") or fields.get("keyword", "")),
    )
    names = middlewares.names.split_multiple_persons_names(fields.get("author") or fields.get("editor", ""))
    return Entry(
        id=block.key,
        language=_BABEL.get(language.lower(), _plain(language)),
        title=" : ".join(_plain(fields[name]) for name in ("title", "subtitle") if fields.get(name)),
        abstract=_plain(fields.get("abstract", "")),
        authors=[_plain(name) for name in names if name != "others"],
        keywords=keywords.split(";" if ";" in keywords else ","),
    )


def _chunks(file: File) -> Iterator[str]:
    lines = list[str]()
    with open_text(file, errors="surrogateescape") as text:
        for line in text:
            if len(lines) >= _LINES and line.lstrip().startswith("@"):
                yield "".join(lines)
                lines = []
            lines.append(line)
    yield "".join(lines)


def entries(file: File) -> Iterator[Entry | Damaged]:
    abbreviations = ""
    for chunk in _chunks(file):
        library = parse_string(abbreviations + chunk)
        abbreviations = "".join(f"{string.raw}\n" for string in library.strings)
        for block in library.blocks:
            if isinstance(block, model.ParsingFailedBlock) and (repeated := block.ignore_error_block):
                block = middlewares.RemoveEnclosingMiddleware().transform_block(repeated, library)  # a key or a field
            if isinstance(block, model.Entry):
                yield _entry(block)
            elif isinstance(block, model.ParsingFailedBlock):
                key = re.match(r"@\w+\s*\{([^,\n]*),", block.raw or "")
                yield Damaged("its braces, quotes or commas do not fit", key[1] if key else "")
