"""Cells that hold more than a text: lists, keywords and vectors."""

import re
from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.io.documents import place
from crosstopic.io.tables import cell_text
from crosstopic.io.vocabulary import heading, heading_label, keyword_name
from crosstopic.models.views import Floats
from crosstopic.text.uris import is_uri

_ITEM = re.compile(r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|(\d++(?:\.\d+)?+)""")
_LIST = re.compile(rf"\s*\[\s*(?:(?:{_ITEM.pattern})[\s,]*+)*+\]\s*")
_BARE_LIST = re.compile(r"\[[^\[\];|]*,[^\[\];|]*\]")
_SEPARATOR = re.compile(r"(?<!&amp);|[；|\n\r]")
_NAMING = ("uri", "label", "name", "tag")  # the fields of an object that may name it


def cell_items(cell: Any) -> list[str]:
    """A list, a list that was written out as text, or a cell separated by `;`, `|`, `||` or line ends."""
    if isinstance(cell, str):
        if "[" in cell and _LIST.fullmatch(cell):
            cell = [_unescape("".join(groups)) for groups in _ITEM.findall(cell)]
        else:
            items = cell[1:-1].split(",") if _BARE_LIST.fullmatch(cell) else _SEPARATOR.split(cell)
            return [text for item in items if (text := _unquoted(" ".join(item.split())))]
    names = (next(filter(None, map(one.get, _NAMING)), None) if isinstance(one, dict) else one for one in cell)
    return [text for name in names if (text := " ".join(str(cell_text(name)).split()))]


def _unquoted(text: str) -> str:
    return text[1:-1] if text[:1] == text[-1:] == '"' and text.count('"') == 2 else text


def _unescape(text: str) -> str:
    return text.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")


def cell_keywords(cell: Any, spaced: bool) -> list[str]:
    """Spaces separate URIs, and in a `spaced` column, as Annif's is, anything."""
    if isinstance(cell, list):
        with suppress(TypeError):  # objects cannot be remembered
            return list(dict.fromkeys([name for item in cell for name in _listed_names(item, spaced)]))
    items = cell if isinstance(cell, str) else list(map(_labelled, [cell] if isinstance(cell, dict) else cell))
    return list(dict.fromkeys(name for item in cell_items(items) for name in _names(item, spaced)))


@lru_cache(1 << 17, typed=True)
def _listed_names(item: Hashable, spaced: bool) -> tuple[str, ...]:
    return tuple(name for text in cell_items([item]) for name in _names(text, spaced))


def _labelled(item: Any) -> Any:
    """One of Annif's subjects keeps its label, for a vocabulary that lacks it."""
    if isinstance(item, dict) and item.get("uri") and item.get("label"):
        return heading(keyword_name(item["uri"]), label=str(item["label"]))
    return item


@lru_cache(1 << 17)
def _names(item: str, spaced: bool) -> tuple[str, ...]:
    if heading_label(item) is not None:
        return (keyword_name(item),)
    spaced = spaced or "> <" in item or all(map(is_uri, item.split()))
    return tuple(map(keyword_name, [name.rstrip(",") for name in item.split()] if spaced else [item]))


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
