"""Lines of text as rows of cells."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec, module_from_spec
from itertools import islice, tee
from typing import Any

from crosstopic.errors import InputError
from crosstopic.io.files import File, read_text
from crosstopic.limits import LONGEST_DOCUMENT

type Rows = Iterator[tuple[int, Sequence[Any]]]  # each row's number and cells

_QUOTED = re.compile(r' *"((?:[^"]|"")*+)" *')


def _own_csv() -> Any:
    """Another instance of Python's CSV reader, so that its limit on a cell is not raised for the user's program too."""
    spec: Any = find_spec("_csv")
    spec.loader.exec_module(module := module_from_spec(spec))
    module.field_size_limit(2 * LONGEST_DOCUMENT)
    return module


_csv = _own_csv()


def filled(cells: Iterable[Any]) -> bool:
    return any(map(str.strip, map(str, cells)))


def _is_plain(row: list[str], lines: list[str], width: int | None) -> bool:
    """Whether the quotes on these lines are text, and not the quoting that made this row of them."""
    if '"' not in (text := "".join(lines)):
        return False
    quoted = all(
        '"' + cell.replace('"', '""') + '"' in text or (cell in text and not any(map(cell.__contains__, "\t\r\n")))
        for cell in row
    )
    if len(lines) == 1:
        return not quoted
    whole = all(line.count("\t") >= max((width or 0) - 1, 1) for line in lines if line.strip())
    if width and quoted == whole:
        raise _csv.Error("a quotation runs on into the next rows")
    return whole or not quoted


def _plain_cells(line: str, separator: str) -> list[str]:
    cells = line.rstrip("\r\n").split(separator)
    return [whole[1].replace('""', '"') if (whole := _QUOTED.fullmatch(cell)) else cell for cell in cells]


def split(lines: Iterable[str], file: File, separator: str, width: int | None = None, first: int = 1) -> Rows:
    """The rows that are not empty, with their lines' numbers. `width` is that of the header, if there is one.

    Spreadsheets quote cells. Programs that write tabs, or a single column, often do not, so there a quote may be text.
    """
    number, strict = first, separator in ",;|"
    lines, behind = (lines, None) if strict else tee(lines)
    reader = _csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            if behind and _is_plain(row, taken := list(islice(behind, first + reader.line_num - number)), width):
                yield from enumerate((_plain_cells(line, separator) for line in taken), number)
            elif row and row != ["```"]:  # which ends a table that was pasted from Markdown
                yield number, row
            number = first + reader.line_num
    except _csv.Error as error:
        raise InputError(f'{file}, line {number}: {error}. Quote the whole cell, and double each " in it.') from error


def tabbed_lines(file: File) -> list[tuple[int, list[str]]]:
    """A file with no header, as Annif's are: the number and the stripped cells of each row that is not blank."""
    rows = split(io.StringIO(read_text(file).replace("\0", ""), newline=""), file, "\t")
    return [(number, cells) for number, row in rows if any(cells := [cell.strip() for cell in row])]
