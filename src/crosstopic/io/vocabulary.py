"""Keywords and their labels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from crosstopic.inference.sparse import compact
from crosstopic.models.views import Sparse
from crosstopic.text.languages import UNDETERMINED, closest
from crosstopic.text.words import column_matrix

_ALIKE = str.maketrans("’‘ʼ`´‐‑–", "'''''---")
_OR = "\u2063"  # the invisible separator, between the names of a heading
_closest = lru_cache(4096)(closest)

type Label = tuple[str, str]  # language, text


def plain_text(text: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def keyword_name(text: object) -> str:
    """A keyword without the spaces or the angle brackets round it."""
    name = plain_text(text)
    return name[1:-1] if re.fullmatch(r"<[^<>\s]+>", name) else name


def heading(*names: str, label: str = "") -> str:
    """A subject under several names at once, of which `resolve` takes the first that it knows, and with a label."""
    return _OR.join([*names, label])


def heading_label(name: str) -> str | None:
    """None for a name that is no `heading`."""
    return name.rpartition(_OR)[2] if _OR in name else None


def spelling_key(name: str) -> str:
    """What spellings of one name share, whatever their letter case, apostrophes and hyphens."""
    return unicodedata.normalize("NFKC", name.translate(_ALIKE)).casefold()


@dataclass
class Vocabulary:
    """Keywords with their labels. A keyword's first label in a language is the preferred one.

    `deprecated` keywords are retired, and `successors` has the one that replaces each, where there is just one.
    `broader` and `related` have each keyword's relatives. A narrower concept is one that has it among its broader ones.
    """

    keywords: list[str] = field(default_factory=list)
    labels: list[list[Label]] = field(default_factory=list)
    notations: list[str] = field(default_factory=list)
    deprecated: list[str] = field(default_factory=list)
    successors: dict[str, str] = field(default_factory=dict)
    broader: dict[str, list[str]] = field(default_factory=dict)
    related: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {keyword: number for number, keyword in enumerate(self.keywords)}

    @cached_property
    def languages(self) -> list[str]:
        return sorted({language for labels in self.labels for language, _ in labels} - {UNDETERMINED})

    @cached_property
    def _by_label(self) -> dict[str, list[tuple[bool, str, str]]]:
        """Under each spelling's key: whether it is only an alternative label, the spelling, and its keyword."""
        owners = defaultdict(list)
        for keyword, labels in zip(self.keywords, self.labels, strict=True):
            preferred = dict(reversed(labels))
            for language, label in labels or [("", keyword)]:
                owners[spelling_key(label)].append((preferred.get(language, label) != label, label, keyword))
        return dict(owners)

    def resolve(self, name: str) -> str:
        """The keyword that a name stands for, or its successor: itself, or the one that has it as a label.

        A preferred label comes before an alternative one, and the exact spelling before another.
        """
        if _OR in name:
            names = [self.resolve(one) for one in name.split(_OR)[:-1] if one] or [""]
            return next((one for one in names if one in self.numbers or one in self.deprecated), names[0])
        if name not in self.numbers and (owners := self._by_label.get(spelling_key(name))):
            ranks = [((label != name, alternative), keyword) for alternative, label, keyword in owners]
            best = {self.successors.get(keyword, keyword) for rank, keyword in ranks if rank == min(ranks)[0]}
            name = best.pop() if len(best) == 1 else name
        return self.successors.get(name, name)

    def _label(self, number: int, language: str) -> Label:
        labels = self.labels[number]
        found = _closest(language, tuple(name for name, _ in labels))
        return next((one for one in labels if found in (one[0], None)), (UNDETERMINED, self.keywords[number]))

    def label(self, number: int, language: str) -> str:
        """The label in this language, else in a variety of it, else the first, else the keyword itself."""
        return self._label(number, language)[1]

    def described(self, number: int, language: str) -> dict[str, Any]:
        """As Annif gives a subject. `label_language` is there if the label had to be in another language."""
        found, label = self._label(number, language)
        fallen = {} if found == UNDETERMINED or _closest(language, (found,)) else {"label_language": found}
        return {"uri": self.keywords[number], "label": label, "notation": self.notations[number] or None} | fallen

    def with_labels(self, names: Iterable[str]) -> Vocabulary:
        """A keyword that has no label gets the commonest of its `heading`s among these names, or their counts."""
        labels = list(self.labels)
        for name in (name for name, _ in Counter(names).most_common() if _OR in name):
            number, label = self.numbers.get(keyword := self.resolve(name)), heading_label(name)
            if number is not None and not labels[number] and label and label != keyword:
                labels[number] = [(UNDETERMINED, label)]
        return replace(self, labels=labels) if labels != self.labels else self

    def matrix(self, keywords: Sequence[Sequence[str]]) -> Sparse:
        """Records × keywords, from each record's different keywords. Those that the vocabulary lacks are left out."""
        return compact(column_matrix(keywords, self.numbers).sorted_indices())

    def with_keywords(self, keywords: Iterable[str]) -> Vocabulary:
        """These keywords in this order, with what is known of each, and then the vocabulary's others."""
        ordered = list(dict.fromkeys([*keywords, *self.keywords]))
        places = [self.numbers.get(keyword) for keyword in ordered]
        labels = [[] if place is None else self.labels[place] for place in places]
        notations = ["" if place is None else self.notations[place] for place in places]
        return replace(self, keywords=ordered, labels=labels, notations=notations)
