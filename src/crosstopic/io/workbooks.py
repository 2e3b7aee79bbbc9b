"""The tables on a workbook's sheets. openpyxl streams xlsx, and calamine reads xls, xlsb and ods."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from crosstopic.io.delimited import Rows, filled
from crosstopic.io.files import File, check_unpacked, open_archive
from crosstopic.io.headers import HEADER_ROWS, Required, find_header, no_header
from crosstopic.progress import counted, listed, log

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
# A formula's text may be empty, but then it has the type `str`.
_UNCOMPUTED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str"[^>]*><f[^/]*/f?><v)[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_ODS_CELL = re.compile(rb"<table:table-row\b([^>]*)>|<table:table-cell\b([^>]*[^/>])?>(.*?)</table:table-cell>", re.S)


class Sheet(NamedTuple):
    name: str
    rows: Rows
    merged: list[tuple[int, int, int]]  # the column from 0, and the first and last row, of each merged cell


def _filled_rows(rows: Iterable[Iterable[Any]]) -> Rows:
    for number, cells in enumerate(rows, 1):
        if filled(row := list(cells)):
            yield number, row


def _xlsx(file: File, content: IO[bytes]) -> Iterator[Sheet]:
    from openpyxl import load_workbook
    from openpyxl.cell.cell import ERROR_CODES
    from openpyxl.utils import range_boundaries
    from openpyxl.utils.escape import unescape

    def plain(cell: Any) -> Any:
        return "" if cell is None or cell in ERROR_CODES else unescape(cell) if isinstance(cell, str) else cell

    archive = open_archive(file, content)
    for sheet in load_workbook(content, read_only=True, data_only=True, keep_links=False).worksheets:
        xml = archive.read(sheet._worksheet_path)  # openpyxl tells of neither of these while it streams
        merged = [range_boundaries(cells.decode()) for cells in _MERGED.findall(xml)]
        if lost := [cell.decode() for cell in _UNCOMPUTED.findall(xml)]:
            message = "%s, sheet %s, has %s with no stored value, read as empty: %s. Save it from a spreadsheet."
            log.warning(message, file, sheet.title, counted(len(lost), "formula"), listed(lost))
        sheet.reset_dimensions()  # one stray cell far away would otherwise pad every row out to it
        rows = (map(plain, cells) for cells in sheet.iter_rows(values_only=True))
        yield Sheet(sheet.title, _filled_rows(rows), [(left - 1, top, bottom) for left, top, _, bottom in merged])


def _check_ods(file: File, xml: bytes) -> None:
    """Its cells may each stand for many, and calamine spells them all out. It does not tell of merged ones."""

    def repeats(attributes: bytes) -> int:
        return int(found[1]) if (found := re.search(rb'-repeated="(\d+)"', attributes)) else 1

    size, rows = 0, 1
    for row, cell, text in _ODS_CELL.findall(xml):
        rows = rows if text or cell else repeats(row)
        size += rows * repeats(cell) * len(text)
    check_unpacked(file, size)
    if re.search(rb'number-rows-spanned="(?!1")', xml):
        log.warning("%s has merged cells, which count for their first row only. Save it as .xlsx to fill them.", file)


def _others(file: File, content: IO[bytes]) -> Iterator[Sheet]:
    from python_calamine import CalamineError, load_workbook

    if file.format != ".xls":
        archive = open_archive(file, content)
        if file.format == ".ods":
            _check_ods(file, archive.read("content.xml"))
    content.seek(0)
    try:
        for name in (book := load_workbook(content)).sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=file.format != ".ods")
            merged = () if file.format == ".ods" else sheet.merged_cell_ranges or ()
            rows = _filled_rows(sheet.to_python(skip_empty_area=False))
            yield Sheet(name, rows, [(left, top + 1, bottom + 1) for (top, left), (bottom, _) in merged])
    except CalamineError as error:
        raise ValueError(error) from error


def _unmerged(rows: Rows, merged: Iterable[tuple[int, int, int]]) -> Rows:
    """Below the header, each row of a merged cell has its value."""
    yield next(rows)
    starts, running = defaultdict(list), list[tuple[int, int, Any]]()
    for column, top, bottom in merged:
        starts[top].append((column, bottom))
    for number, row in rows:
        running, cells = [one for one in running if one[1] >= number], list(row)
        for column, _, value in running:
            cells += [""] * (column + 1 - len(cells))
            cells[column] = value
        running += [(column, bottom, cells[column]) for column, bottom in starts[number] if column < len(cells)]
        yield number, cells


def sheet_tables(file: File, content: IO[bytes], required: Required) -> dict[str, Rows]:
    """The rows from the header on, of the sheets that best have the required columns. Others with cells are named."""
    tables, fits, firsts = {}, {}, list[Any]()
    for name, rows, merged in (_xlsx if file.format in (".xlsx", ".xlsm") else _others)(file, content):
        if head := list(islice(rows, HEADER_ROWS)):
            firsts += head[0][1]
            start = find_header([cells for _, cells in head], required)
            tables[name] = _unmerged(chain(head[start:], rows), merged)
            fits[name] = -1 if start is None else required.fit(head[start][1])[0]
    if (best := max(fits.values(), default=-1)) < 0:
        raise no_header(file, required, firsts)
    if others := [name for name in tables if fits[name] < best]:
        message = "%s: %s not read, for lack of the columns: %s. Save any that has documents as its own file."
        log.warning(message, file, counted(len(others), "sheet"), listed(others))
    return {name: rows for name, rows in tables.items() if name not in others}
