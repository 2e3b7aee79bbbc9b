"""The language of records that do not say, from their commonest words."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import stopwordsiso

from crosstopic.keywords.records import Records
from crosstopic.models.views import Ints
from crosstopic.text.languages import UNDETERMINED
from crosstopic.text.stems import stop_words
from crosstopic.text.words import tokenise

_READ = 600  # characters of each part


def _hits(records: Records, typical: Sequence[Collection[str]]) -> tuple[Ints, Ints]:
    """The records with no language, and for each of them and each language, how many of its words are typical."""
    unknown = records.parts["language"].to_numpy() == UNDETERMINED
    tokenised = tokenise((text[:_READ] for text in records.parts["text"].to_numpy()[unknown]), UNDETERMINED)
    listed = np.array([[word in words for word in tokenised.words] for words in typical], np.int32)
    undeclared, owners = np.unique(records.parts["record"].to_numpy(int)[unknown], return_inverse=True)
    hits = np.zeros((len(undeclared), len(typical)), int)
    np.add.at(hits, owners, tokenised.counts() @ listed.T)
    return undeclared, hits


def likely_languages(records: Records) -> list[str]:
    """The languages that at least a tenth of the records with no language are clearly in, commonest first."""
    names = sorted(stopwordsiso.langs())
    hits = _hits(records, [stop_words(name) for name in names])[1]
    wins = np.bincount(hits.argmax(1)[hits.max(1) >= 3], minlength=len(names))
    return [names[place] for place in np.argsort(-wins, kind="stable") if wins[place] > 0.1 * len(hits)]


def with_languages(records: Records, typical: Mapping[str, Collection[str]]) -> Records:
    """Give each record with no language the one whose typical words it uses most, or on a tie the first."""
    languages = records.parts["language"].to_numpy(object, copy=True)
    if not (typical and (undeclared := languages == UNDETERMINED).any()):
        return records
    chosen, hits = _hits(records, list(typical.values()))
    owners = np.searchsorted(chosen, records.parts["record"].to_numpy()[undeclared])
    languages[undeclared] = np.array(list(typical), object)[hits.argmax(1)][owners]
    return records.with_languages(languages)
