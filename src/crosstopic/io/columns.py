"""What each job's columns are called."""

import re
from typing import NamedTuple

import pandas as pd

from crosstopic.io.headers import column_name

SOURCE_COLUMN = re.compile(r"(title|abstract|text|authors?)(?:_([a-z]{2,3}(?:[-_][a-z0-9]+)*))?")
_SOURCES = [name for field in ("title", "abstract", "text", "authors", "author") for name in (field, f"{field}_*")]
RECORD_COLUMNS = [(name, *more) for more in ((), ("keywords",), ("id",), ("language",)) for name in _SOURCES]
KEYWORD_COLUMNS = ("keywords", "subject_uris", "subjects", "keyword")


class DocumentColumns(NamedTuple):
    """What the user's columns are called."""

    text: str = "text"
    language: str = "language"
    id: str = "id"
    labels: tuple[str, ...] = ()  # the first of these that a table has
    embedding: str | None = None

    def found_in(self, table: pd.DataFrame) -> dict[str, str]:
        """The column for each role, where the table has one."""
        given = [*self._asdict().items(), *(("label", name) for name in reversed(self.labels))]
        return {role: column_name(name) for role, name in given if isinstance(name, str) and column_name(name) in table}

    @property
    def required(self) -> list[list[str]]:
        text, language, name = map(column_name, self[:3])
        return [[text], [name, "item"], [text, language], [text, name]]
