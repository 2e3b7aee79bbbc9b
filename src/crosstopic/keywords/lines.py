"""Annif's files with no header: a line for each item, and tabs between its cells."""

import io
from collections.abc import Iterator


def _unquoted(cell: str) -> str:
    """A spreadsheet quotes whole cells, and doubles the quotation marks inside. Any other mark belongs to the text."""
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")
    return cell[1:-1].replace('""', '"').strip() if quoted else cell


def tabbed_lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line that is not blank."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if any(cells := [_unquoted(cell.strip()) for cell in line.replace("\0", "").split("\t")]):
            yield number, cells
