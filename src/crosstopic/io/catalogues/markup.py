"""Records in XML: MARCXML, and the responses of OAI-PMH and SRU, in MARC or Dublin Core.

The text is cut at its `record` tags before it is parsed, so that a fault in one record does not end the file.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from xml.etree.ElementTree import Element, fromstring

from pymarc import Record

from crosstopic.io.catalogues import marc
from crosstopic.io.catalogues.entries import UNDECODED, Damaged, Entry
from crosstopic.io.files import File, check_encoding, check_size, open_bytes, open_text
from crosstopic.io.headers import NoHeaderError
from crosstopic.limits import LONGEST_DOCUMENT
from crosstopic.progress import counted, log
from crosstopic.text.languages import language_key

NAME = "MARCXML or OAI-PMH"
_RECORD_TAG = re.compile(r"<!--.*?-->|<!\[CDATA\[.*?]]>|(<(/?)(?:[\w.-]+:)?record(?:\s[^<>]*)?(?<!/)>)", re.S)
_PREFIX = re.compile(r"[<\s](?!xml:|xmlns:)([A-Za-z_][\w.-]*):[A-Za-z_][\w.-]*[\s=/>]")
_MARC = re.compile(r"<(?:[\w.-]+:)?(?:leader|controlfield|datafield)\b")
_ID = re.compile(r"""(?:<(?:\w+:)?identifier|tag=["']001["'])>([^<]*)""")
_DELETED = re.compile(r"""<(?:\w+:)?header\s[^>]*status=["']deleted""")
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def _pieces(file: File) -> Iterator[tuple[str, bool]]:
    """The text from each opening `record` tag to the next such tag, and whether that one closes it."""
    with open_bytes(file) as content:
        declared = re.match(rb"""<\?xml[^>]*encoding=["'](?!(?i:utf))([\w-]+)""", content.read(200))
    check_encoding(encoding := file.encoding or (declared[1].decode() if declared else None))
    with open_text(replace(file, encoding=encoding), errors="surrogateescape") as text:
        held, start = "", None
        for chunk in iter(partial(text.read, 1 << 20), ""):
            held, done, start = held + chunk, 0, None
            for tag in (tag for tag in _RECORD_TAG.finditer(held) if tag[1]):
                if start is not None:
                    yield held[start : tag.end() if tag[2] else tag.start()], bool(tag[2])
                start, done = (None, tag.end()) if tag[2] else (tag.start(), tag.start())
            held = held[done:]
            check_size(file, len(held), LONGEST_DOCUMENT)
        if start is not None:
            yield held, False
        elif refusal := re.search(r"""<error\s+code=["'](\w+)""", held):
            raise NoHeaderError(f"{file} is the OAI-PMH error {refusal[1]}, and has no records. Harvest it again.")


def _document(piece: str) -> str:
    """Under a root that declares the prefixes, which the file may have done far above."""
    prefixes = "".join(f' xmlns:{prefix}="{prefix}"' for prefix in set(_PREFIX.findall(piece)))
    return f"<piece{prefixes}>{piece}</piece>"


def parse_marc(piece: str) -> Record:
    """Leniently, where pymarc's own reader would refuse a trimmed leader, or empty a field whose tag is unusual."""
    if (element := fromstring(_document(re.sub(r"^\s*<\?xml.*?\?>", "", piece))).find(".//{*}record")) is None:
        raise ValueError("it is no record")
    leader = element.findtext("{*}leader", "").replace("\xa0", " ").encode("ascii", "replace").decode()
    if len(leader) != 24:  # its length and its end may have been blanks, and are written afresh
        leader = leader.strip() if leader.strip()[:1].isdigit() else f"00000{leader.strip()}"
    record = Record(leader=leader.ljust(24))
    for one in element:
        kind, tag = one.tag.rpartition("}")[2], one.get("tag", "")
        if kind.endswith("field") and not re.fullmatch(r"[!-~]{3}", tag):
            raise ValueError(f"it has the tag {tag[:9]!r}")
        if kind == "controlfield":
            record.add_field(marc.plain_field(tag, one.text or ""))
        elif kind == "datafield":
            subfields = ((part.get("code") or " ", part.text or "") for part in one.iterfind("{*}subfield"))
            record.add_field(marc.data_field(tag, (one.get("ind1", ""), one.get("ind2", "")), subfields))
    return record


def _dublin_core(record: Element) -> Entry | Damaged:
    """Of titles and descriptions in several languages, those in the record's own."""
    header, metadata = record.find(".//{*}header"), record.find(".//{*}dc")
    name = "" if header is None else header.findtext("{*}identifier", "")
    if metadata is None:
        return Damaged("it is in neither MARC nor Dublin Core", name)

    def values(*tags: str, language: str = "") -> list[str]:
        found = [one for tag in tags for one in metadata.iterfind(f"{{*}}{tag}") if (one.text or "").strip()]
        own = [one for one in found if language and language_key(one.get(_LANGUAGE, "")) == language_key(language)]
        return ["".join(one.itertext()).strip() for one in own or found]

    language = next(iter(values("language")), "")
    return Entry(
        id=name or next(iter(values("identifier")), ""),
        language=language,
        title=" : ".join(values("title", language=language)),
        abstract="\n".join(values("abstract", "description", language=language)),
        authors=values("creator", "contributor"),
        keywords=[part for subject in values("subject") for part in subject.split(";")],
    )


def entries(file: File) -> Iterator[Entry | Damaged]:
    wrapper, deleted = "", 0
    for piece, closed in _pieces(file):
        name, is_marc = found[1].strip() if (found := _ID.search(piece)) else "", _MARC.search(piece)
        if _DELETED.search(piece):
            deleted += closed
        elif (
            not closed
            and not is_marc
            and re.search(r"(metadata|recordData)>(\s|<!--[^>]*>|<[^>]*collection[^>]*>)*$", piece)
        ):
            wrapper = name  # of the MARC record that follows
        elif not closed:
            yield Damaged("it is cut short", name)
        else:
            try:
                yield (
                    marc.entry(partial(parse_marc, piece), wrapper)
                    if is_marc
                    else _dublin_core(fromstring(_document(piece)))
                )
            except marc.FAULTS as error:
                problem = UNDECODED if isinstance(error, UnicodeError) else str(error).partition(": line ")[0]
                yield Damaged(problem, name)
            wrapper = ""
    if deleted:
        log.info("%s: passed over %s.", file, counted(deleted, "deleted record"))
