"""Records: their ids, their keywords, and their texts by field and language."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from sys import intern
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.errors import InputError
from crosstopic.inference.keywords.bags import ABSTRACT, TITLE
from crosstopic.inference.sparse import spans
from crosstopic.models.views import Bools, Ints
from crosstopic.text.languages import UNDETERMINED, folded, spell_languages
from crosstopic.text.passages import AUTHORS


@dataclass(frozen=True)
class Records:
    """Some records.

    Attributes:
        parts: `record, field, language, text`, in order of record. The text of authors has one name on each line.
        keywords: each record's known keywords. Where suggestions are wanted, those are the ones given so far.
        places: each record's file and row.
        numbered: the records that came with no id, and have their number for one.
        width: the number of columns, if they came as a count matrix.
        label_languages: in which each record's labels are shown, once a model has read them.
        guessed: those that the model had to find a language for.
        marc: for each one that is to get suggestions, a function that gives its MARC record, or None.
    """

    ids: list[str]
    parts: pd.DataFrame
    keywords: list[list[str]]
    places: list[tuple[str, object]]
    numbered: Bools
    width: int | None = None
    label_languages: list[str] = field(default_factory=list)
    guessed: Ints | None = None
    marc: list[Any] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.ids)

    def with_languages(self, languages: Any) -> Records:
        """The same records, with another language for each part."""
        return replace(self, parts=self.parts.assign(language=pd.Series(languages, self.parts.index, object)))

    def have_text(self) -> Bools:
        """Those with a text or an author."""
        return np.bincount(self.parts["record"], minlength=len(self)) > 0

    def undeclared(self) -> Ints:
        """The records that have a text with no language."""
        return np.unique(self.parts["record"].to_numpy()[self.parts["language"].to_numpy() == UNDETERMINED])

    def undeclared_texts(self) -> list[str]:
        """For each of those, all such text."""
        texts: dict[int, str] = {}
        parts = self.parts[self.parts["language"].to_numpy() == UNDETERMINED]
        for record, text in zip(parts["record"].tolist(), parts["text"].tolist(), strict=True):
            texts[record] = f"{texts[record]}\n{text}" if record in texts else text
        return list(texts.values())

    def identified(self, identify: Callable[[list[str]], list[str]]) -> Records:
        """With a language for each record that has none, from a function of their texts."""
        languages = self.parts["language"].to_numpy(object, copy=True)
        if not (missing := languages == UNDETERMINED).any():
            return self
        owners = np.unique(self.parts["record"].to_numpy()[missing], return_inverse=True)[1]
        languages[missing] = np.array(identify(self.undeclared_texts()), object)[owners]
        return self.with_languages(languages)

    def spelled(self, known: Sequence[str]) -> Records:
        """With one name for each language, which is a `known` one where there is such."""
        spelled = spellings_of(names := list(dict.fromkeys(given := self.parts["language"].tolist())), known)
        return self if list(spelled.values()) == names else self.with_languages(list(map(spelled.get, given)))

    def guesses(self) -> Counter[str]:
        """How many records the model found to be in each language."""
        return Counter(self.label_languages[record] for record in ([] if self.guessed is None else self.guessed))

    def labelled_alike(self, groups: Sequence[object], chosen: dict[object, str]) -> Records:
        """With one language for the labels of each group's records that named none.

        It is the `chosen` one, or else the commonest of theirs, which is then chosen.
        """
        guessed, languages = [] if self.guessed is None else self.guessed.tolist(), list(self.label_languages)
        for (group, language), _ in Counter((groups[record], languages[record]) for record in guessed).most_common():
            chosen.setdefault(group, language)
        for record in guessed:
            languages[record] = chosen[groups[record]]
        return replace(self, label_languages=languages)

    def rows(self, records: Ints) -> Records:
        if np.array_equal(records, np.arange(len(self))):
            return self
        kept, owners = spans(np.searchsorted(self.parts["record"], np.arange(len(self) + 1)), records)
        ids, keywords, places = (
            [items[at] for at in records.tolist()] for items in (self.ids, self.keywords, self.places)
        )
        parts = self.parts.iloc[kept].assign(record=owners)
        return Records(ids, parts, keywords, places, self.numbered[records], self.width)  # type: ignore[arg-type]

    @property
    def languages(self) -> list[str]:
        """Each record's languages, joined by +."""
        found = [UNDETERMINED] * len(self)
        spoken = self.parts[self.parts["language"].to_numpy() != AUTHORS]
        last = -1
        for record, language in dict.fromkeys(zip(spoken["record"].tolist(), spoken["language"].tolist(), strict=True)):
            found[record], last = intern(f"{found[record]}+{language}") if record == last else language, record
        return found

    def check_ids(self) -> None:
        first: dict[tuple[str, str], int] = {}
        for record, name in enumerate(zip(self.ids, self.languages, strict=True)):
            if not self.numbered[record] and first.setdefault(name, record) != record:
                both = " and ".join("{}, row {}".format(*self.places[at]) for at in (first[name], record))
                raise InputError(f"The id {name[0]!r} is used twice: {both}. Give each its own, or see --id-column.")

    def lengths(self, fields: Sequence[int] = (TITLE, ABSTRACT)) -> Ints:
        """Each record's characters in these fields, in the language that has most."""
        parts = self.parts[self.parts["field"].isin(fields)]
        sizes = np.fromiter(map(len, parts["text"]), int, len(parts))
        languages, names = pd.factorize(parts["language"])
        shape, places = (len(self), max(len(names), 1)), (parts["record"].to_numpy(), languages)
        return (
            np.asarray(sparse.coo_array((sizes, places), shape).tocsr().max(axis=1).toarray()) if len(self) else sizes
        )


def spellings_of(languages: list[str], known: Sequence[str]) -> dict[str, str]:
    return dict(zip(languages, map(folded, spell_languages(languages, known)), strict=True))


def parts_table(records: Any, fields: Any, languages: Any, texts: Any) -> pd.DataFrame:
    words = {"language": pd.Series(languages, dtype=object), "text": pd.Series(texts, dtype=object)}
    return pd.DataFrame({"record": records.astype(int), "field": fields.astype(int)} | words, copy=False)
