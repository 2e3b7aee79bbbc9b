"""Which records a model holds, and which of them a new record is another version of."""

from collections import defaultdict
from hashlib import blake2b
from typing import NamedTuple, Self

import numpy as np

from crosstopic.keywords.records import Records
from crosstopic.models.views import Bools, Ints

REPLACED = -1


def digests(records: Records) -> Ints:
    """A hash of each record's texts and authors, whatever its fields and spacing."""
    texts = [""] * len(records)
    for record, text in zip(records.parts["record"].tolist(), records.parts["text"].tolist(), strict=True):
        texts[record] += " " + text
    hashes = (blake2b(" ".join(text.split()).encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(hashes), "<i8").copy()


class Holdings(NamedTuple):
    """Some records' identities.

    Attributes:
        languages: each one's, joined by +, or "" in a model from before those were kept.
        numbered: those whose id is only a row's number.
        digests: of their texts. It is 0 in such an old model, and `REPLACED` for a record that is no longer held.
    """

    ids: list[str]
    languages: list[str]
    numbered: Bools
    digests: Ints

    @classmethod
    def of(cls, records: Records) -> Self:
        return cls(records.ids, records.languages, records.numbered, digests(records))

    @classmethod
    def none(cls) -> Self:
        return cls([], [], np.zeros(0, bool), np.zeros(0, np.int64))

    def rows(self, records: Ints) -> Holdings:
        if np.array_equal(records, np.arange(len(self.ids))):
            return self
        ids, languages = (np.array(names, object)[records].tolist() for names in (self.ids, self.languages))
        return Holdings(ids, languages, self.numbered[records], self.digests[records])

    def joined(self, others: Holdings) -> Holdings:
        arrays = np.r_[self.numbered, others.numbered], np.r_[self.digests, others.digests]
        return Holdings(self.ids + others.ids, self.languages + others.languages, *arrays)

    def versions(self, new: Holdings, guessed: Bools) -> list[list[int]]:
        """For each new record, those here that it may be a version of: by the user's id, or else by the same text.

        As in any input, one id in two languages is two records, unless a language was only `guessed`. Two records with
        different ids of the user's are different records, even with one text.
        """
        by_id, by_text, wanted = defaultdict(list), defaultdict(list), set(new.ids)
        for at in (at for at, name in enumerate(self.ids) if name in wanted and not self.numbered[at]):
            by_id[self.ids[at]].append(at)
        for at in np.flatnonzero(np.isin(self.digests, new.digests)).tolist():
            by_text[int(self.digests[at])].append(at)

        def of(name: str, languages: str, numbered: bool, digest: int, unsure: bool) -> list[int]:
            named, spoken = [] if numbered else by_id.get(name, []), {*languages.split("+"), ""}
            return (
                [at for at in named if self.digests[at] == digest]
                or [at for at in named if spoken.intersection(self.languages[at].split("+"))]
                or (named if unsure and len(named) == 1 else [])
                or [at for at in by_text.get(digest, ()) if numbered or self.numbered[at]]
            )

        return list(map(of, new.ids, new.languages, new.numbered, new.digests.tolist(), guessed, strict=True))
