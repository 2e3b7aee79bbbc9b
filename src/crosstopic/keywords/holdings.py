"""Which records a model holds, and which of them a new record is another version of."""

from collections import defaultdict
from hashlib import blake2b
from typing import NamedTuple, Self

import numpy as np

from crosstopic.keywords.records import Records
from crosstopic.models.views import Bools, Ints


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
        numbered: those whose id is only a row's number.
        digests: of their texts. It is 0 in a model from before those were kept.
    """

    ids: list[str]
    numbered: Bools
    digests: Ints

    @classmethod
    def of(cls, records: Records) -> Self:
        return cls(records.ids, records.numbered, digests(records))

    @classmethod
    def none(cls) -> Self:
        return cls([], np.zeros(0, bool), np.zeros(0, np.int64))

    def rows(self, records: Ints) -> Holdings:
        return Holdings([self.ids[at] for at in records], self.numbered[records], self.digests[records])

    def joined(self, others: Holdings) -> Holdings:
        return Holdings(self.ids + others.ids, *map(np.concatenate, zip(self[1:], others[1:], strict=True)))

    def versions(self, new: Holdings) -> list[list[int]]:
        """For each new record, those here that it is a version of: by the user's id, or else by the same text.

        Two records with different ids of the user's are different records, even with one text. Of several with one id,
        as its languages are, the one with the same text is meant, if there is one.
        """
        by_id, by_text, wanted = defaultdict(list), defaultdict(list), set(new.ids)
        for at in (at for at, name in enumerate(self.ids) if name in wanted and not self.numbered[at]):
            by_id[self.ids[at]].append(at)
        for at in np.flatnonzero(np.isin(self.digests, new.digests)).tolist():
            by_text[int(self.digests[at])].append(at)
        found = []
        for name, numbered, digest in zip(new.ids, new.numbered, new.digests.tolist(), strict=True):
            named = [] if numbered else by_id.get(name, [])
            alike = [at for at in by_text.get(digest, ()) if numbered or self.numbered[at]]
            found.append([at for at in named if self.digests[at] == digest] or named or alike)
        return found
