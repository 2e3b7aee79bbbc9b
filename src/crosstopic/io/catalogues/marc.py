"""MARC 21: binary records through pymarc, and what their fields mean."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import IO, Any, cast

from pymarc import Field, Indicators, MARC8ToUnicode, Record, Subfield
from pymarc.exceptions import PymarcException

from crosstopic.io.catalogues.entries import UNDECODED, Damaged, Entry
from crosstopic.io.files import File, check_size, open_bytes
from crosstopic.io.vocabulary import heading
from crosstopic.limits import LONGEST_DOCUMENT
from crosstopic.text.uris import is_uri

NAME = "MARC 21"
FAULTS = PymarcException, ValueError, LookupError, TypeError, SyntaxError  # of a damaged record
_END, _BLANK = b"\x1d", b" \r\n\t\0\x1a"
_LEADER = re.compile(rb"(?=(\d{5})[a-z].{4}22\d{5}.{3}45)", re.S)
_UNSORTED = re.compile("[\x98\x9c\x88\x89]|<<(?=[^<>]*>>)|>>")  # marks round an article that sorting passes over
_CLOSING = re.compile(r"\s*[,;:/=]$|(?<!\b[^\W\d])\.$")  # ISBD's punctuation, but not the stop after an initial
_NO_TEXT = "uvxyz"  # types of record: holdings and authorities
logging.getLogger("pymarc").addHandler(logging.NullHandler())  # it logs whole fields that it finds odd


def _text(field: Field, codes: str, between: str = " ") -> str:
    pieces = (_CLOSING.sub("", _UNSORTED.sub("", value).strip()) for value in field.get_subfields(*codes))
    return between.join(filter(None, pieces))


def _in_all_scripts(record: Record, tag: str) -> list[Field]:
    """An 880 has the original of a field that is romanised."""
    return [*(one for one in record.get_fields("880") if (one.get("6") or "").startswith(tag)), *record.get_fields(tag)]


def plain_field(tag: str, data: str) -> Field:
    """One with no subfields, whatever its tag. pymarc would empty a local one such as Aleph's SYS."""
    field = Field("001", data=data)
    field.tag = tag
    return field


def data_field(tag: str, indicators: Iterable[str], subfields: Iterable[tuple[str, str]]) -> Field:
    """One with subfields, whatever its tag."""
    field = Field("500", Indicators(*((one + " ")[0] for one in indicators)), [Subfield(*one) for one in subfields])
    field.tag = tag
    return field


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
            label = _CLOSING.sub("", written) if re.search(r"[.,].", written) else written.rstrip(" ,;:/.")
            yield heading(*numbers, label, written, label=label)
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
        title=" ".join(_text(field, "abnp", " : ") for field in _in_all_scripts(record, "245")),
        abstract="\n".join(" ".join(field.get_subfields("a", "b")) for field in _in_all_scripts(record, "520")),
        authors=[name for field in names if (name := _text(field, "ab" if field.tag.endswith("10") else "a"))],
        keywords=list(subjects(record)),
        marc=parse,
    )


class _Marc8(MARC8ToUnicode):
    """pymarc asks whether to be quiet when it meets a byte that is no MARC-8, and then makes a space of it."""

    def __getattribute__(self, name: str) -> Any:
        if name == "quiet":
            raise UnicodeError
        return super().__getattribute__(name)


def _from_marc_8(raw: bytes) -> str:
    """With the marks round an article, which pymarc drops."""
    if raw.isascii() and b"\x1b" not in raw:
        return raw.decode()
    converter: Any = _Marc8()
    marks = {b"\x88": "\x98", b"\x89": "\x9c"}
    return "".join(marks.get(piece) or converter.translate(piece) for piece in re.split(rb"([\x88\x89])", raw))


def _decoder(raw: bytes, encoding: str | None) -> Callable[[bytes], str]:
    """Many exports say MARC-8 and are UTF-8, which no text in MARC-8 happens to be."""
    with suppress(UnicodeError):
        if not raw.isascii() and raw.decode():
            return bytes.decode
    if encoding:
        return partial(bytes.decode, encoding=encoding)
    return bytes.decode if raw[9:10] == b"a" else _from_marc_8


def _parse(raw: bytes, encoding: str | None) -> Record:
    if int(raw[:5]) != len(raw):
        raise ValueError(f"it has {len(raw):,} bytes, and its leader says {int(raw[:5]):,}")
    read, decode, base, record = Record(raw, to_unicode=False), _decoder(raw, encoding), int(raw[12:17]), Record()
    record.leader = read.leader
    for place, field in zip(range(24, base - 1, 12), read.fields, strict=True):
        data = raw[(start := base + int(raw[place + 7 : place + 12])) : start + int(raw[place + 3 : place + 7]) - 1]
        if field.control_field or b"\x1f" not in data[:3]:
            record.add_field(plain_field(field.tag, decode(data)))
        else:
            subfields = ((code, decode(cast(bytes, value))) for code, value in field.subfields)
            record.add_field(data_field(field.tag, field.indicators or "  ", subfields))
    return record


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
                problem = UNDECODED if isinstance(error, UnicodeError) else str(error)
                yield Damaged(
                    problem if raw[:5].isdigit() else "it has no leader", number[1].decode() if number else ""
                )
