"""Documents to views, the same way for those that a model is fitted on and for new ones."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.errors import InputError
from crosstopic.inference.matching.collection import Collection, Known
from crosstopic.inference.parallel import in_chunks, on_all_cores
from crosstopic.matching.cleaning import Bags, find_boilerplate, make_bags
from crosstopic.matching.documents import Documents, word_hashes
from crosstopic.matching.lexicon import Dictionary, Lexicon
from crosstopic.matching.supervision import link_counts
from crosstopic.models.views import Bools, Ints, Sparse, Views
from crosstopic.progress import log
from crosstopic.text.identification import LanguageCheck
from crosstopic.text.languages import UNDETERMINED


def _codes(names: list[str], known: list[str]) -> Ints:
    """Each name's place among the known ones, or −1."""
    return np.asarray(pd.Index(known, dtype=object).get_indexer(pd.Index(names, dtype=object)))


@dataclass
class Vectoriser:
    """All that turns documents into views.

    Attributes:
        boilerplate: hashes of the passages to leave out.
        n_links: the width of the view of links, which new documents leave empty, as they do that of labels.
        widths: each language's columns, if the model was fitted on count matrices.
    """

    lexicon: Lexicon
    boilerplate: Ints
    labels: list[str] = field(default_factory=list)
    n_links: int = 0
    widths: dict[str, int] | None = None

    @property
    def languages(self) -> list[str]:
        return list(self.lexicon.own)

    @property
    def shared_sizes(self) -> dict[str, int]:
        sizes = {name: len(vocabulary.keys) for name, vocabulary in self.lexicon.shared.items()}
        sizes |= {"links": self.n_links, "labels": len(self.labels)}
        return {name: size for name, size in sizes.items() if size}

    @property
    def sizes(self) -> tuple[int, ...]:
        """Of all the views."""
        return *(len(own.keys) for own in self.lexicon.own.values()), *self.shared_sizes.values()

    @classmethod
    def fit(
        cls, documents: Documents, sample: Ints, links: Ints, empty: Lexicon, blind: bool, entries: Dictionary
    ) -> tuple[Self, LanguageCheck | None]:
        """Fill the `empty` lexicon from the `sample`. Also returns any check on the documents' languages."""
        names, seen, analysis = sorted(set(documents.languages)), documents.rows(sample), empty.analysis
        boilerplate = find_boilerplate(seen) if analysis == "roots" else np.zeros(0, np.int64)
        bags, codes = make_bags(seen, boilerplate, word_hashes(seen.content.words)), _codes(seen.languages, names)
        check = LanguageCheck(bags.counts, codes, len(names)) if analysis == "roots" and not blind else None
        codes = check.written_in(bags.counts, codes) if check else codes
        shared = [] if blind or documents.widths else ["strings", "cognates"][: 1 + (analysis == "roots")]
        shared += ["dictionary"] * bool(entries)
        lexicon = empty.fit(bags, [names[code] for code in codes], shared, entries)
        if entries and "dictionary" not in lexicon.shared:
            log.warning("No entry of the dictionary has words in the documents of two languages, so it is not used.")
        labels = sorted(set(documents.table["label"]) - {""})
        return cls(lexicon, boilerplate, labels, int((np.bincount(links) > 1).sum()), documents.widths), check

    def known(self, documents: Documents, links: Ints) -> Known:
        return Known(_codes(list(documents.table["label"]), self.labels), links)

    def _languages_of(self, documents: Documents) -> list[str]:
        """Each document's language. With none, it is the one that knows most words."""
        languages = np.array(documents.languages, object)
        if UNDETERMINED not in self.languages and (rows := np.flatnonzero(languages == UNDETERMINED)).size:
            knows = np.array([self.lexicon.knows(documents.content.words, name) for name in self.languages], np.int32)
            languages[rows] = np.array(self.languages, object)[(documents.entries[rows] @ knows.T).argmax(1)]
        return list(languages)

    def _check_form(self, documents: Documents) -> None:
        if (documents.amounts is not None) != (self.lexicon.analysis == "items"):
            forms = ("texts", "counts of items") if documents.amounts is None else ("counts of items", "texts")
            raise InputError("The input has {}, and the model was fitted on {}. Give it those.".format(*forms))
        for language, width in (documents.widths or {}).items():
            if (fitted := (self.widths or {}).get(language)) != width:
                had = f"had {fitted}" if fitted else "had no matrix for it"
                raise InputError(f"The matrix for {language} has {width} columns, and the model {had}. Use those.")

    def _word_counts(self, chunks: list[Bags], names: list[str], codes: Ints) -> Sparse:
        """The language views and the lexicon's shared views, in which a word counts once. It empties `chunks`."""
        words, first_shared = chunks[0].words, sum(len(own.keys) for own in self.lexicon.own.values())
        split = np.split(codes, np.cumsum([len(bags.hollow) for bags in chunks])[:-1])
        # Each language gets its own copy of the list of words, so that one product maps a whole chunk.
        used = np.zeros(len(names) * len(words), bool)

        def placed(bags: Bags, languages: Ints) -> Sparse:
            raw = bags.counts
            columns = raw.indices + np.repeat(languages * len(words), np.diff(raw.indptr))
            return sparse.csr_array((raw.data, columns, raw.indptr), (raw.shape[0], len(used)))

        on_all_cores(lambda *chunk: used.put(placed(*chunk).indices, True), chunks, split)
        each = zip(names, used.reshape(len(names), -1), strict=True)
        mapping = sparse.vstack([self.lexicon.mapping(words, np.flatnonzero(some), name) for name, some in each], "csr")

        def mapped(chunk: int, languages: Ints) -> Sparse:
            counts = placed(waiting.pop(chunk), languages) @ mapping
            counts.sort_indices()  # so that sums round alike, in whichever order a host met the words
            np.copyto(counts.data, 1, where=counts.indices >= first_shared)
            return sparse.csr_array((counts.data, *sparse.safely_cast_index_arrays(counts)), counts.shape)

        waiting = dict(enumerate(chunks))
        chunks.clear()
        return sparse.vstack(on_all_cores(mapped, range(len(split)), split), "csr")

    def encode(
        self, documents: Documents, known: Known | None = None, check: LanguageCheck | None = None
    ) -> tuple[Collection, Bools]:
        """The documents' views, and which documents are boilerplate almost throughout."""
        self._check_form(documents)
        given = self._languages_of(documents)
        names = list(dict.fromkeys([*self.languages, *given]))
        filed, hashes = _codes(given, names), word_hashes(documents.content.words)

        def cleaned(rows: Ints) -> tuple[Bags, Ints]:
            bags = make_bags(documents.rows(rows), self.boilerplate, hashes)
            return bags, check.written_in(bags.counts, filed[rows]) if check else filed[rows]

        chunks, codes = map(list, zip(*in_chunks(cleaned, len(documents)), strict=True))
        written = np.concatenate(codes, dtype=np.int32)
        languages, n = np.where(written < len(self.languages), written, -1), len(documents)
        hollow = np.concatenate([bags.hollow for bags in chunks])
        counts = [self._word_counts(chunks, names, written)]
        if known is None:
            known = Known(np.full(n, -1), np.arange(n))
            counts.append(sparse.csr_array((n, self.n_links + len(self.labels)), dtype=np.int32))
        else:
            labelled = np.flatnonzero(known.labels >= 0)
            marks = np.ones(len(labelled), np.int32), (labelled, known.labels[labelled])
            counts += [link_counts(known.links), sparse.csr_array(marks, (n, len(self.labels)))]
        sizes = self.sizes
        views = Views(counts[0] if counts[0].shape[1] == sum(sizes) else sparse.hstack(counts, "csr"), sizes)
        return Collection(views, tuple(self.shared_sizes), languages, known, documents.vectors), hollow
