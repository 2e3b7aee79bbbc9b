"""What the training records say about a new one, before any network: sparse indexes and their look-ups."""

from typing import NamedTuple, Self

import numpy as np

from crosstopic.inference.keywords.bags import IN_NAMES, IN_TEXT, IN_TITLE, Bags
from crosstopic.inference.keywords.top_n import top, top_product, trimmed
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.sparse import compact, indicator, row_shares, scale_rows, unit_rows, with_values
from crosstopic.models.views import Floats, Sparse

INDEXED_WORDS = 80  # of a training record


def text_vectors(bags: Bags, n_words: int) -> Sparse:
    """Records × words: each record's heaviest words, as shares of a vector of length 1."""
    return top(unit_rows(bags.merged(bags.words, TUNING.field_weights)), n_words)


def _votes(words: Sparse, keywords: Sparse) -> Sparse:
    """Words × keywords: the share of a word's records that have the keyword, shrunk where they are few."""
    records = compact(indicator(words).T)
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
    def build(cls, bags: Bags, keywords: Sparse, n_languages: int) -> Self:
        texts = text_vectors(bags, INDEXED_WORDS)
        titles, authors = (unit_rows(bags.merged(bags.words, fields)) for fields in (IN_TITLE, IN_NAMES))
        records = compact(keywords.T)
        lengths = np.diff(keywords.indptr)
        centroids = top_product(records, scale_rows(texts, np.maximum(lengths, 1) ** -0.5), 120)
        tallies = [keywords.sum(axis=0), records @ lengths]
        for fields in (IN_TITLE, IN_TEXT):
            found = indicator(bags.merged(bags.labelled, fields))
            tallies += [found.sum(axis=0), found.multiply(keywords).sum(axis=0)]
        indexes = [
            compact(keywords),
            *(trimmed(compact(matrix.T), TUNING.postings) for matrix in (texts, titles, authors, unit_rows(centroids))),
            _votes(titles, keywords),
            _votes(top(texts, 24), keywords),
            top_product(records, keywords, 100),
            compact(bags.spoken(n_languages).T @ keywords),
        ]
        for matrix in indexes:
            matrix.sort_indices()
        return cls._make([*indexes, np.column_stack(tallies).astype(np.float32)])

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
