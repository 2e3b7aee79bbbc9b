"""What the training records say about a new one, before any network: sparse indexes and their look-ups."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from crosstopic.inference.keywords.bags import IN_NAMES, IN_TEXT, IN_TITLE, Bags
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.parallel import in_chunks, n_cores, on_all_cores
from crosstopic.inference.sharding import all_sparse_columns, all_sparse_rows, summed
from crosstopic.inference.sparse import compact, indicator, row_shares, scale_rows, unit_rows, with_values
from crosstopic.inference.top_n import top, top_product, trimmed
from crosstopic.models.views import Floats, Ints, Sparse

INDEXED_WORDS = 80  # of a training record
_PROFILED_WORDS = 120  # of a keyword's centroid
_CHUNK, _BLOCK = 1 << 14, 1 << 21  # records, and entries, that are worked on at a time


def text_vectors(bags: Bags, n_words: int) -> Sparse:
    """Records × words: each record's heaviest words, as shares of a vector of length 1."""
    return top(unit_rows(bags.merged(bags.words, TUNING.field_weights)), n_words)


def _by_word(vectors: Sparse, *functions: Callable[[Sparse], Sparse], all_hosts: bool) -> list[Sparse]:
    """Each function of words × records, a block of words at a time, from this host's records × words."""
    own, found = compact(vectors.T), list[list[Sparse]]()
    del vectors
    entries = np.cumsum(summed(np.diff(own.indptr)) if all_hosts else np.diff(own.indptr))
    ends = np.unique([0, *np.searchsorted(entries, np.arange(0, entries[-1], _BLOCK)), len(entries)])
    for spans in np.array_split(np.c_[ends[:-1], ends[1:]], -(-(len(ends) - 1) // n_cores())):
        blocks = [all_sparse_columns(own[first:last]) if all_hosts else own[first:last] for first, last in spans]
        found += on_all_cores(lambda block: [function(block) for function in functions], blocks)
    return [compact(sparse.vstack(blocks, "csr")) for blocks in zip(*found, strict=True)]


def _votes(words: Sparse, keywords: Sparse) -> Sparse:
    """From words × records: the share of a word's records that have each keyword, shrunk where they are few."""
    records = indicator(words)
    votes = scale_rows(top_product(records, keywords, 16), 1 / (np.diff(records.indptr) + 2))
    return compact(scale_rows(votes, np.diff(records.indptr) > 1))


def _relative(similarities: Sparse, power: int) -> Sparse:
    """Weights that sum to 1, and favour the nearest more as the power grows."""
    return row_shares(with_values(similarities, (4 * similarities.data) ** power), 1e-20)


def _shrunk(right: Floats, found: Floats, prior: float) -> Floats:
    """Each keyword's share, shrunk towards the keywords' mean."""
    mean = (np.sum(right / np.maximum(found, 1), dtype=float) + prior) / (np.count_nonzero(found) + 1)
    return np.asarray((right + 2 * mean) / (found + 2), np.float32)


class Tallies(NamedTuple):
    """Counts for each keyword."""

    records: Floats
    companions: Floats  # the keywords of those records
    in_title: Floats  # the titles that have its label
    right_in_title: Floats  # those of its own records
    in_text: Floats
    right_in_text: Floats

    def precisions(self) -> tuple[Floats, Floats]:
        """How often each keyword's label has been right when it was found: in a title, and anywhere."""
        return _shrunk(self.right_in_title, self.in_title, 0.5), _shrunk(self.right_in_text, self.in_text, 0.25)


class Index(NamedTuple):
    """Indexes of some training records.

    Attributes:
        keywords: records × keywords.
        texts, titles, authors: words × records, for finding the nearest records.
        profiles: words × keywords, the heaviest words of each keyword's centroid.
        title_votes, text_votes: words × keywords, the share of a word's records that have the keyword.
        together: keywords × keywords, the number of records with both.
        by_language: languages × keywords, the number of records.
        tallies: keywords × the fields of `Tallies`.
    """

    keywords: Sparse
    texts: Sparse
    titles: Sparse
    authors: Sparse
    profiles: Sparse
    title_votes: Sparse
    text_votes: Sparse
    together: Sparse
    by_language: Sparse
    tallies: Floats

    @classmethod
    def build(cls, bags: Bags, rows: Ints, keywords: Sparse, n_languages: int, *, all_hosts: bool = False) -> Self:
        """From the `rows` of the `bags`, which have these keywords. With `all_hosts`, each gives its own share."""
        by_word = partial(_by_word, all_hosts=all_hosts)

        def vectors(fields: tuple[float, ...], *sizes: int) -> Sparse:
            def of_chunk(some: Ints) -> Sparse:
                chosen = bags.rows(rows[some])
                return reduce(trimmed, sizes, unit_rows(chosen.merged(chosen.words, fields)))

            return sparse.vstack(in_chunks(of_chunk, len(rows), _CHUNK), "csr")

        def tallied(some: Ints) -> Floats:
            chosen, known = bags.rows(rows[some]), keywords[some]
            columns = [known.sum(axis=0), np.diff(known.indptr) @ known]
            for found in (indicator(chosen.merged(chosen.labelled, fields)) for fields in (IN_TITLE, IN_TEXT)):
                columns += [found.sum(axis=0), found.multiply(known).sum(axis=0)]
            return np.vstack([*columns, (chosen.spoken(n_languages).T @ known).toarray()], dtype=float)

        tallies, every = reduce(np.add, in_chunks(tallied, len(rows), 8 * _CHUNK)), compact(keywords)
        if all_hosts:
            tallies, every = summed(tallies), compact(all_sparse_rows(every))
        shares = scale_rows(every, np.maximum(np.diff(every.indptr), 1) ** -0.5)
        postings, votes = partial(trimmed, n=TUNING.postings), partial(_votes, keywords=every)

        def sums(block: Sparse) -> Sparse:
            return compact(trimmed(compact((block @ shares).T), _PROFILED_WORDS).T)

        texts, centroids = by_word(vectors(TUNING.field_weights, INDEXED_WORDS), postings, sums)
        (text_votes,) = by_word(vectors(TUNING.field_weights, INDEXED_WORDS, 24), votes)
        titles, title_votes = by_word(vectors(IN_TITLE), postings, votes)
        (authors,) = by_word(vectors(IN_NAMES), postings)
        profiles = postings(compact(unit_rows(trimmed(compact(centroids.T), _PROFILED_WORDS)).T))
        together, by_language = top_product(compact(every.T), every, 100), compact(tallies[len(Tallies._fields) :])
        indexes = [every, texts, titles, authors, profiles, title_votes, text_votes, together, by_language]
        for matrix in indexes:
            matrix.sort_indices()
        return cls._make([*indexes, np.ascontiguousarray(tallies[: len(Tallies._fields)].T, np.float32)])

    def recall(self, bags: Bags) -> tuple[dict[str, Sparse], Sparse]:
        """Records × keywords scores by feature, and records × training records similarities."""
        texts = text_vectors(bags, 40)
        titles, authors = (unit_rows(bags.merged(bags.words, fields)) for fields in (IN_TITLE, IN_NAMES))
        in_title = top(titles, 16)
        near = {
            "text": top_product(texts, self.texts, 40),
            "title": top_product(in_title, self.titles, 20),
            "authors": top_product(authors, self.authors, 24),
        }
        scores = {}
        for name, similarities in near.items():
            scores[f"neighbours.{name}"] = _relative(similarities, 2) @ self.keywords
            # A sum of eighth powers is close to the maximum, and is a matrix product.
            nearest = with_values(similarities, similarities.data**8) @ self.keywords
            scores[f"neighbours.{name}_nearest"] = with_values(nearest, nearest.data**0.125)
        scores["neighbours.sharp"] = _relative(near["text"], 6) @ self.keywords
        scores["neighbours.mass"] = with_values(near["text"], near["text"].data ** 2) @ self.keywords
        scores["neighbours.same_authors"] = compact(near["authors"].multiply(near["text"])) @ self.keywords
        scores["profiles.text"] = top_product(texts, self.profiles, 100)
        scores["profiles.title"] = top_product(in_title, self.profiles, 50)
        scores["profiles.title_votes"] = titles @ self.title_votes
        scores["profiles.text_votes"] = top(texts, 24) @ self.text_votes
        used = np.unique(titles.indices)
        votes = self.title_votes[used]
        strongest = indicator(titles)[:, used] @ with_values(votes, votes.data**4)
        scores["profiles.strongest_vote"] = with_values(strongest, strongest.data**0.25)
        return scores, near["text"]
