"""MARC records going out, with new subjects and their provenance."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from importlib.metadata import version
from typing import IO, NamedTuple
from xml.etree.ElementTree import tostring

from pymarc import Field, Record, record_to_xml_node

from crosstopic.errors import InputError
from crosstopic.io.catalogues.entries import Entry
from crosstopic.io.catalogues.marc import data_field
from crosstopic.progress import log
from crosstopic.text.languages import marc_code

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LONGEST_RECORD, _LONGEST_FIELD = 99_999, 9999  # bytes, in binary MARC
_NOTE = 2000  # characters of one 520, in a record that is made here
_VERSION = version("crosstopic")


class Subject(NamedTuple):
    """One that a person chose without a suggestion has no score."""

    keyword: str
    label: str
    score: float | None = None


def check_source_code(code: str) -> None:
    if not re.fullmatch(r"[!-~]+", code):
        raise InputError(f"The source code is {code!r}. Give one without spaces, such as gnd, yso/fin or local.")


def _field(tag: str, indicators: str, *subfields: tuple[str, str]) -> Field:
    return data_field(tag, indicators, ((code, _NOT_XML.sub(" ", value)) for code, value in subfields))


def new_record(entry: Entry) -> Record:
    """For a record that did not come as MARC. A long text is not a summary, and only its beginning is kept."""
    record, code = Record(leader="00000nam a22000005  4500"), marc_code(entry.language)
    main, *others = entry.authors or [""]
    fields = [("041", "  ", code), ("100", "1 ", main), ("245", "10" if main else "00", entry.title[:_NOTE])]
    fields += [("520", "  ", entry.abstract[:_NOTE]), *(("700", "1 ", name) for name in others)]
    record.add_field(*[Field("001", data=_NOT_XML.sub(" ", entry.id))] * bool(entry.id))
    record.add_field(
        *(_field(tag, indicators, ("a", " ".join(text.split()))) for tag, indicators, text in fields if text)
    )
    return record


def add_subjects(record: Record, subjects: Iterable[Subject], source: str, *, reviewed: bool = False) -> list[Field]:
    """A 650 for each, which an 883 that is linked to it says is a machine's. Returns the new fields."""
    links = (re.match(r"\d{1,9}", link) for field in record.fields for link in field.get_subfields("8"))
    number, added = max((int(link[0]) for link in links if link), default=0), []
    for keyword, label, score in subjects:
        link = [] if score is None else [("8", f"{(number := number + 1)}\\p")]
        added.append(_field("650", " 7", *link, ("a", label), ("0", keyword), ("2", source)))
        if link:
            made = (
                ("a", f"crosstopic {_VERSION}"),
                ("c", f"{score:.4f}"),
                ("d", f"{date.today():%Y%m%d}"),
                ("0", keyword),
            )
            added.append(_field("883", f"{int(reviewed)} ", *link, *made))
    for field in added:
        before = (at for at, one in enumerate(record.fields, 1) if one.tag.isdigit() and one.tag <= field.tag)
        record.fields.insert(max(before, default=0), field)
    return sorted(added, key=lambda field: field.tag)


def as_xml(record: Record) -> str:
    record.leader.coding_scheme = "a"
    node = record_to_xml_node(record)
    node.set("xmlns", "http://www.loc.gov/MARC21/slim")
    return _NOT_XML.sub(" ", tostring(node, "unicode")).replace("\r", "&#13;")


def as_lines(fields: Sequence[Field]) -> str:
    """In MARCMaker's form, which cataloguing clients take."""
    escaped = (
        _field(
            one.tag,
            "".join(one.indicators or ()),
            *((code, text.replace("$", "{dollar}")) for code, text in one.subfields),
        )
        for one in fields
    )
    return "".join(f"{field}\n" for field in escaped)


def _as_binary(record: Record) -> bytes | None:
    fits = all(len(field.as_marc("utf-8")) <= _LONGEST_FIELD for field in record.fields)
    return raw if fits and len(raw := record.as_marc()) <= _LONGEST_RECORD else None


def write_records(
    records: Iterable[tuple[Record, list[Subject]]], target: IO[bytes], source: str, *, xml: bool
) -> None:
    """In UTF-8. Nothing is written until the first record is ready."""
    start = '<?xml version="1.0" encoding="UTF-8"?>\n<collection xmlns="http://www.loc.gov/MARC21/slim">\n' * xml
    for number, (record, subjects) in enumerate(records, 1):
        added = add_subjects(record, subjects, source)
        if not (raw := f"{start}{as_xml(record)}\n".encode() if xml else _as_binary(record)):
            record.remove_field(*added)
            if not (raw := _as_binary(record)):
                log.warning("Record %d is too long for binary MARC, and is left out. Give --format marcxml.", number)
                continue
            log.warning("Record %d has no room for subjects in binary MARC. Give --format marcxml.", number)
        target.write(raw)
        start = ""
    target.write(f"{start}</collection>\n".encode() * xml)
