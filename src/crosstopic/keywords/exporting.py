"""Suggestions in the forms that libraries take them back in: MARC, and Annif's own."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import pandas as pd

from crosstopic.inference.keywords.bags import ABSTRACT, NAMES, TITLE
from crosstopic.io.catalogues import enriching
from crosstopic.io.catalogues.entries import Entry
from crosstopic.io.files import split_name
from crosstopic.io.texts import READERS
from crosstopic.keywords.records import Records

type Batch = tuple[Records, pd.DataFrame]  # some records, and their table from `suggest`


def _entries(records: Records) -> list[Entry]:
    """The records' fields, each in its first language."""
    fields = [dict[int, str]() for _ in records.ids]
    for record, field, _, text in records.parts[["record", "field", "language", "text"]].itertuples(index=False):
        fields[record].setdefault(field, text)
    return [
        Entry(
            name,
            language.partition("+")[0],
            own.get(TITLE, ""),
            own.get(ABSTRACT, ""),
            own.get(NAMES, "").splitlines(),
            keywords,
            marc,
        )
        for name, language, own, keywords, marc in zip(
            records.ids,
            records.languages,
            fields,
            records.keywords,
            records.marc or [None] * len(records),
            strict=True,
        )
    ]


def _by_record(table: pd.DataFrame) -> dict[int, list[Any]]:
    found = defaultdict(list)
    for row in table.assign(notation=table.get("notation", "")).itertuples():
        found[row.Index].append(row)
    return found


def write_marc(batches: Iterable[Batch], target: IO[bytes], source: str, *, xml: bool) -> None:
    """Every record, whether or not it has a suggestion. One that was no MARC record becomes a brief one."""

    def enriched() -> Iterator[tuple[Any, list[enriching.Subject]]]:
        for records, table in batches:
            suggested = _by_record(table)
            for at, entry in enumerate(_entries(records)):
                record = entry.marc() if entry.marc else enriching.new_record(entry)
                yield record, [enriching.Subject(one.keyword, one.label, one.score) for one in suggested[at]]

    enriching.check_source_code(source)
    enriching.write_records(enriched(), target, source, xml=xml)


def _lines(suggested: list[Any]) -> str:
    cells = ([f"<{one.keyword}>", one.label, one.notation, f"{one.score:.4f}"] for one in suggested)
    return "".join("\t".join(filter(None, row)) + "\n" for row in cells)


def write_annif(batches: Iterable[Batch], target: IO[bytes], paths: Sequence[Path], *, one_text: bool) -> None:
    """As `annif suggest` prints for a text or for documents, and as `annif index` writes for a table's rows."""
    given = {name: path for path in paths for name in (path.name, path.as_posix())}
    for records, table in batches:
        suggested = _by_record(table)
        for at, (source, row) in enumerate(records.places):
            if one_text or row == "-":
                text = _lines(suggested[at])
            elif isinstance(row, str) and split_name(row)[1] in (*READERS, ".json"):
                path = given[row] if source == "The input" else Path(source, row)
                text = f"Suggestions for {path}\n{_lines(suggested[at])}"
            else:
                results = [
                    {"uri": one.keyword, "label": one.label, "notation": one.notation or None, "score": one.score}
                    for one in suggested[at]
                ]
                text = json.dumps({"document_id": records.ids[at], "results": results}) + "\n"
            target.write(text.encode())
