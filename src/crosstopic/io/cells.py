"""Cells that hold more than a text: lists, keywords and vectors."""

import re
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.io.documents import place
from crosstopic.io.tables import cell_text
from crosstopic.io.vocabulary import keyword_name
from crosstopic.models.views import Floats

_QUOTED = r"""(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")"""


def cell_items(cell: Any) -> list[str]:
    """A list, a list that was written out as text, or a cell separated by `;`."""
    if isinstance(cell, str):
        if re.fullmatch(rf"\s*\[\s*(?:{_QUOTED}[\s,]*)*\]\s*", cell):
            cell = [_unescape(single or double) for single, double in re.findall(_QUOTED, cell)]
        else:
            cell = re.split("[;；]", cell)
    items = (one.get("uri") or one.get("label") or one.get("name") if isinstance(one, dict) else one for one in cell)
    return [text for item in items if (text := " ".join(str(cell_text(item)).split()))]


def _unescape(text: str) -> str:
    return text.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")


def cell_keywords(cell: Any, spaced: bool) -> list[str]:
    """Annif separates URIs by spaces."""
    items = cell_items([cell] if isinstance(cell, dict) else cell)
    names = (name for item in items for name in (item.split() if spaced or "> <" in item else [item]))
    return list(dict.fromkeys(map(keyword_name, names)))


def embeddings(rows: pd.DataFrame) -> Floats:
    """Row × dimension, from the column `embedding`, whose cells are lists of numbers or such lists written out."""
    cells, parsed = rows["embedding"].to_numpy(), dict[int, Floats]()
    for position in np.flatnonzero(cells != ""):
        cell = cells[position]
        try:
            vector = np.array(re.findall(r"[^\s,;()\[\]]+", cell) if isinstance(cell, str) else cell, np.float32)
        except ValueError, TypeError:
            vector = np.full(1, np.nan, np.float32)
        if vector.size:
            parsed[int(position)] = vector
            if vector.ndim > 1 or not np.isfinite(vector).all() or vector.size != next(iter(parsed.values())).size:
                raise InputError(
                    f"{place(rows.iloc[position])}: the embedding is not a list of numbers as long as the others. "
                    "Write each like [0.1, -0.2], or leave it empty."
                )
    vectors = np.zeros((len(rows), max(map(len, parsed.values()), default=0)), np.float32)
    vectors[list(parsed)] = list(parsed.values()) or 0
    return vectors
