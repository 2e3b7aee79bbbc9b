"""Which column is which, for both jobs: by the user's word, or else by the names that the usual exports have."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from logging import INFO, WARNING
from typing import NamedTuple

import pandas as pd

from crosstopic.errors import InputError
from crosstopic.io.headers import Required, column_name
from crosstopic.progress import listed
from crosstopic.text.identification import identifiable, identify_named
from crosstopic.text.languages import language_of
from crosstopic.text.uris import is_uri

type Notes = list[tuple[int, str]]  # messages, each after its level in the log

TEXTS = ("title", "abstract", "text")
# Each role's names, in ranks. The first rank that a table has is read. Two names of one rank are an ambiguity.
_NAMES = {
    "id": "id > document_id > doc_id record_id > comment_id commentid > id_str > tweet_id post_id status_id "
    "> video_id > key eid ut_unique_wos_id > identifier_uri > identifier",
    "language": "language > lang > language_iso > language_code lang_code language_of_original_document sprache langue "
    "idioma lingua",
    "title": "title > article_title document_title > headline titel titre título titulo titolo",
    "abstract": "abstract > abstract_note description_abstract zusammenfassung résumé resumen resumo",
    "text": "text > full_text fulltext > rawcontent raw_content textoriginal > textdisplay > body content selftext "
    "article_text tweet_text post_text review_text comment_text review_body texte texto testo inhalt "
    "> message tweet caption comment review",
    "summary": "description summary beschreibung",  # an abstract, in a table that has no abstract or text
    "authors": "authors author > contributor_author > creator creators autor autoren auteur auteurs",
    "keywords": "subject_uris > keywords > subjects > keyword > author_keywords manual_tags > subject tags "
    "schlagwörter schlagworte mots_clés palabras_clave > index_keywords indexed_keywords automatic_tags keywords_plus "
    "> subject_lcsh > subject_mesh > subject_other",
    "given": "given",
}
_RANKS = {
    name: (role, rank)
    for role, ranks in _NAMES.items()
    for rank, names in enumerate(ranks.split(">"))
    for name in names.split()
}
_WEB_OF_SCIENCE = {"ti": "title", "ab": "abstract", "au": "authors", "la": "language", "ut": "id"}
_WEB_OF_SCIENCE |= {"de": "author_keywords", "id": "keywords_plus"}
_ANNIF = ("document_id", "subject_uris", "subjects")
_DUBLIN_CORE = re.compile(r"(?:dc|dcterms|oai_dc)[.:_]")
_BRACKETED = re.compile(r"(.*?)\s*[\[(@]([\w -]*)[\])]?")  # DSpace's `dc.title[en_US]`, and `Title (en)`
_TAG = re.compile(r"[a-z]{2,3}(?:[-_][a-z0-9]+)*")
_CODE = re.compile(r"\S*[\d_/@-]\S*|(?i:true|false)", re.A)
_LOOKED_AT = 200  # filled cells of a column


class Column(NamedTuple):
    """What a column's name says."""

    name: str
    role: str
    rank: int
    spelling: str  # the name without its prefix or language
    language: str  # or ""

    @property
    def stamped(self) -> bool:
        """Whether its language may be only DSpace's default, which the record's own language overrules."""
        return "[" in self.name


def _column(name: str, meant: str) -> Column | None:
    bare = meant[prefix.end() :] if (prefix := _DUBLIN_CORE.match(meant)) else meant
    choices = [(bare, "")]
    choices += [(bracketed[1], bracketed[2])] if (bracketed := _BRACKETED.fullmatch(bare)) else []
    choices += [(bare[: cut.start()], bare[cut.end() :]) for cut in re.finditer(r"[_. ]", bare)]
    for head, language in choices:
        role, rank = _RANKS.get(spelling := "_".join(re.findall(r"[^\W_]+", head)), ("", 0))
        marked = language_of(language) if role and language and (bracketed or role not in ("id", "language")) else None
        if role and (not language or marked or (role in TEXTS and _TAG.fullmatch(language))):
            return Column(name, role, rank, spelling, language)
    return None


def recognised(names: Collection[str]) -> list[Column]:
    """The columns whose names say what they are."""
    tags = _WEB_OF_SCIENCE if "ti" in names and {"ab", "pt", "ut"} & set(names) else {}
    return [column for name in names if (column := _column(name, tags.get(name, name)))]


def _filled(cells: pd.Series) -> list[str]:
    return [cell for cell in islice(filter(None, cells), _LOOKED_AT) if isinstance(cell, str)]


def _suffix_is_language(column: Column, cells: pd.Series, *, beside_bare: bool) -> bool:
    """`title_id` may hold ids or numbers, and not Indonesian. Beside `title`, `title_new` is seldom in Newari."""
    filled = _filled(cells)
    if 2 * sum(bool(cell.isascii() and _CODE.fullmatch(cell)) or is_uri(cell) for cell in filled) > len(filled):
        return False
    if not beside_bare or identifiable(column.language):
        return True
    return bool(language_of(column.language)) and identify_named(filled, column.language) is None


def _has_running_text(cells: pd.Series) -> bool:
    """Whether at least a fifth of the filled cells are different texts of five words or more."""

    def n_words(cell: str) -> int:
        return max(sum(word[:1].isalpha() for word in cell.split()), _unspaced(cell))

    filled = _filled(cells)
    return 5 * sum(n_words(cell[:500]) >= 5 for cell in set(filled)) >= len(filled) > 0


def _unspaced(cell: str) -> int:
    return len(re.findall(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]", cell)) // 3


class Roles(NamedTuple):
    """A table's columns by role, and what the user should be told of them."""

    columns: dict[str, list[Column]]
    notes: Notes

    def name(self, role: str) -> str | None:
        return next((column.name for column in self.columns.get(role, ())), None)

    @property
    def texts(self) -> list[Column]:
        return [column for role in TEXTS for column in self.columns.get(role, ())]


@dataclass(frozen=True)
class Columns:
    """What is wanted of a table.

    Attributes:
        roles: those that the job reads.
        given: the user's names for some of them, which a table must have.
        preferred: names that are read where a table has them, such as those that a model was fitted with.
        others: for each of the job's own roles, names of which the first that a table has is read.
        kept: whether a table's other columns are passed on as they are, so that it needs no text beside its ids.
    """

    roles: Collection[str]
    given: Mapping[str, str] = field(default_factory=dict)
    preferred: Mapping[str, str] = field(default_factory=dict)
    others: Mapping[str, Sequence[str]] = field(default_factory=dict)
    kept: bool = field(default=False, kw_only=True)

    @property
    def of_records(self) -> bool:
        """Whether fields are read apart, as for keywords, and not joined into a document."""
        return "authors" in self.roles

    @property
    def _options(self) -> str:
        return "--title-column, --abstract-column or --text-column" if self.of_records else "--text-column"

    def names_an_id(self, names: Iterable[object]) -> bool:
        return "id" in self._meanings(list(map(column_name, names)))

    def _meanings(self, names: list[str]) -> Iterable[str]:
        yield from ("abstract" if column.role == "summary" else column.role for column in recognised(names))
        yield from (role for role, name in {**self.preferred, **self.given}.items() if column_name(name) in names)

    @property
    def required(self) -> Required:
        sources = [role for role in (*reversed(TEXTS), "authors") if role in self.roles]
        sources = [column_name(self.given[role]) for role in sources if role in self.given] or sources
        groups = [(role, *more) for more in ((), ("id",), ("language",), ("keywords",)) for role in sources]
        groups += [("title", "abstract"), ("title", "text")] if "title" in sources and "text" in sources else []
        groups += [("id", "item")] if "item" in self.others else []
        groups += [("id",), ("id", "language")] * self.kept
        return Required(groups, self._meanings, f"Name the right one with {self._options}.")

    def _fits(self, column: Column, table: pd.DataFrame, *, beside_bare: bool) -> bool:
        """Whether the cells bear out the name. A `key` or `post_id` that repeats is not the row's own id."""
        if column.role == "id" and column.spelling not in ("id", *_ANNIF) and "item" not in table:
            return len(set(map(str, table[column.name]))) == len(table)
        if column.role in (*TEXTS, "authors") and column.language:
            return _suffix_is_language(column, table[column.name], beside_bare=beside_bare)
        return True

    def _chosen(self, role: str, found: list[Column], table: pd.DataFrame, source: object) -> list[Column]:
        """The columns of the best rank, which may be several if they are for several languages.

        An export's other columns of keywords follow those, for the rows that have none.
        """
        filled = [column for column in found if any(table[column.name])] or found
        best = [column for column in filled if column.rank == min(column.rank for column in filled)]
        if role != "authors" and len({column.spelling for column in best}) > 1:
            names, option = " and ".join(f"`{column.name}`" for column in best), role.replace("summary", "abstract")
            option = "text" if option in TEXTS and not self.of_records else option
            raise InputError(f"{source} has {names}, and either could be the {option}. Choose with --{option}-column.")
        if role == "keywords" and best[0].spelling not in (role, *_ANNIF):
            return sorted(filled, key=lambda column: column.rank)
        return best

    def find(self, table: pd.DataFrame, source: object) -> Roles:
        """`table` has plain column names and text cells."""
        named = {role: name for role, given in self.preferred.items() if (name := column_name(given)) in table}
        for role, given in self.given.items():
            named[role] = column_name(given)
            if named[role] not in table:
                raise InputError(
                    f"{source} has no column `{given}`, but has {listed(table, 20)}. Check --{role}-column."
                )
        taken, found = {*named.values(), *chain(*self.others.values())}, defaultdict(list)
        known = recognised(list(table))
        bare = any(column.role in TEXTS and not column.language for column in known)
        for column in known:
            if column.name not in taken and self._fits(column, table, beside_bare=bare):
                found[column.role].append(column)
        said = {column.name: column.language for column in known}
        columns = {role: [Column(name, role, 0, role, said.get(name, ""))] for role, name in named.items()}
        # To the matcher, the user's text column is the whole document.
        closed = TEXTS if "text" in named and not self.of_records else ()
        for role in (role for role in self.roles if role not in (*columns, *closed) and found[role]):
            columns[role] = self._chosen(role, found[role], table, source)
        bodies = [column for role in TEXTS[1:] for column in columns.get(role, ()) if any(table[column.name])]
        if found["summary"] and not (bodies or closed or "abstract" in named):
            summaries = self._chosen("summary", found["summary"], table, source)
            columns["abstract"] = [column._replace(role="abstract") for column in summaries]
        return Roles(_without_stamp(columns), [] if self.kept else self._notes(table, columns, known))

    def _notes(self, table: pd.DataFrame, columns: dict[str, list[Column]], known: list[Column]) -> Notes:
        read = [column for some in columns.values() for column in some if column.role in self.roles]
        guessed = [one for one in read if one.role not in self.given and one.spelling not in (one.role, *_ANNIF)]
        notes = [(INFO, "Read " + ", ".join(f"`{one.name}` as the {one.role}" for one in guessed) + ".")] * bool(
            guessed
        )
        no_text = {column.name for column in known if column.role in ("id", "authors", "keywords", "given")} - {
            "subject"
        }
        used = {column.name for column in read} | no_text | set(chain(*self.others.values()))
        if unread := [f"`{name}`" for name in table if name not in used and _has_running_text(table[name])]:
            notes.append((WARNING, f"The text in {', '.join(unread)} is not read. Choose with {self._options}."))
        return notes


def _without_stamp(columns: dict[str, list[Column]]) -> dict[str, list[Column]]:
    """DSpace stamps a default language on every field, as in `dc.title[en_US]`. So a lone one says nothing."""
    texts = [column for role in TEXTS for column in columns.get(role, ()) if column.language]
    if len({language_of(column.language) for column in texts}) > 1 or not all(column.stamped for column in texts):
        return columns
    return {role: [column._replace(language="") for column in some] for role, some in columns.items()}
