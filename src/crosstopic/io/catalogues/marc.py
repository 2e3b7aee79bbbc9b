"""MARC 21: binary records through pymarc, and what their fields mean."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import IO

from pymarc import Field, Record
from pymarc.exceptions import PymarcException

from crosstopic.io.catalogues.entries import Damaged, Entry
from crosstopic.io.files import File, check_size, open_bytes
from crosstopic.io.vocabulary import heading
from crosstopic.limits import LONGEST_DOCUMENT
from crosstopic.text.uris import is_uri

NAME = "MARC 21"
FAULTS = PymarcException, ValueError, LookupError, TypeError  # that pymarc raises for a damaged record
_END, _BLANK = b"\x1d", b" \r\n\t\0\x1a"
_LEADER = re.compile(rb"(?=(\d{5})[a-z].{4}22\d{5}.{3}45)", re.S)
_UNSORTED = re.compile("[\x98\x9c\x88\x89]|<<(?=[^<>]*>>)|>>")  # marks round an article that sorting passes over
_CLOSING = re.compile(r"\s*[,;:/=]$|(?<!\b[^\W\d])\.$")  # ISBD's punctuation, but not the stop after an initial
_NO_TEXT = "uvxyz"  # types of record: holdings and authorities


def _text(field: Field, codes: str, between: str = " ") -> str:
    pieces = (_CLOSING.sub("", _UNSORTED.sub("", value).strip()) for value in field.get_subfields(*codes))
    return between.join(filter(None, pieces))


def _language(record: Record) -> str:
    """041's first, or else 008's."""
    coded = [code.strip()[:3] for field in record.get_fields("041") for code in field.get_subfields("a")]
    fixed = [(field.data or "")[35:38] for field in record.get_fields("008")]
    return next((code for code in (*coded, *fixed) if code.isalpha()), "")


def subjects(record: Record) -> Iterator[str]:
    """For each 6XX, its `$0`, a URI before any other, with its `$a` to fall back on."""
    for field in (field for field in record.fields if field.tag.startswith("6")):
        numbers = [re.sub(r"^\(uri\)\s*", "", number.strip()) for number in field.get_subfields("0")]
        numbers = sorted(filter(None, numbers), key=lambda number: not is_uri(number))
        for written in filter(None, map(str.strip, field.get_subfields("a"))):
            yield heading(*numbers, label=_CLOSING.sub("", written), written=written)
        if numbers and not _text(field, "a"):
            yield heading(*numbers)


def entry(parse: Callable[[], Record], name: str = "") -> Entry:
    """A deleted record has nothing to index, and nor has one that is not bibliographic."""
    record = parse()
    if record.leader[5] == "d" or record.leader[6] in _NO_TEXT:
        return Entry(marc=parse)
    names = record.get_fields("100", "110", "700", "710")
    return Entry(
        id=next((field.data for field in record.get_fields("001") if field.data), name),
        language=_language(record),
        title=" ".join(_text(field, "abnp", " : ") for field in record.get_fields("245")),
        abstract="\n".join(" ".join(field.get_subfields("a", "b")) for field in record.get_fields("520")),
        authors=[name for field in names if (name := _text(field, "ab" if field.tag.endswith("10") else "a"))],
        keywords=list(subjects(record)),
        marc=parse,
    )


def _parse(raw: bytes, encoding: str | None) -> Record:
    """Many exports say MARC-8 and are UTF-8, which no text in MARC-8 happens to be."""
    if int(raw[:5]) != len(raw):
        raise ValueError(f"it has {len(raw):,} bytes, and its leader says {int(raw[:5]):,}")
    is_unicode = False
    with suppress(UnicodeError):
        is_unicode = not raw.isascii() and bool(raw.decode())
    if encoding and not is_unicode:  # pymarc takes this one name for MARC-8
        return Record(raw[:9] + b" " + raw[10:], file_encoding=encoding.replace("iso8859-1", "latin-1"))
    return Record(raw, force_utf8=is_unicode, hide_utf8_warnings=True)


def _raw_records(file: File, content: IO[bytes]) -> Iterator[bytes]:
    """By their terminators, since pymarc's reader stops at a wrong length. One that is cut short ends at the next."""
    rest = b""
    for chunk in iter(partial(content.read, 1 << 20), b""):
        *whole, rest = (rest + chunk).split(_END)
        check_size(file, len(rest), LONGEST_DOCUMENT)
        for raw in (piece.lstrip(_BLANK + b"\xef\xbb\xbf") + _END for piece in whole):
            starts = (found.start() for found in _LEADER.finditer(raw) if int(found[1]) == len(raw) - found.start())
            start = next(starts, 0)
            yield from filter(None, (raw[:start], raw[start:].lstrip(_END)))
    if rest.strip(_BLANK):
        yield rest.lstrip(_BLANK)


def entries(file: File) -> Iterator[Entry | Damaged]:
    with open_bytes(file) as content:
        for raw in _raw_records(file, content):
            try:
                yield entry(partial(_parse, raw, file.encoding))
            except FAULTS as error:
                number = re.match(rb".{24}001\d+\x1e([ -~]+)\x1e", raw, re.S)
                problem = "it is not in the encoding that it names" if isinstance(error, UnicodeError) else str(error)
                yield Damaged(
                    problem if raw[:5].isdigit() else "it has no leader", number[1].decode() if number else ""
                )
