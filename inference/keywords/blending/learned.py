"""Records that were taken in after training, and how they change the trained model's probabilities.

They do so in two ways. Each votes on the records that are much like it, which is how one correction takes effect. And a
small model, fitted on them by cross-validation, corrects the probabilities of records of their kind. Other
records keep the probabilities that they had, so nothing is forgotten.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from crosstopic.inference.keywords.bags import LABEL_MATRICES, Bags
from crosstopic.inference.keywords.blending.correction import Correction
from crosstopic.inference.keywords.blending.evidence import WIDTH, Observer, log_score
from crosstopic.inference.keywords.blending.logistic import Evidence
from crosstopic.inference.keywords.reranking.index import Index, Tallies
from crosstopic.inference.keywords.shortlists import Scores, Shortlist, fuse, widened
from crosstopic.inference.keywords.top_n import top, top_product, trimmed
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.sparse import compact, entry_rows, group_matrix, indicator, scale_rows, unit_rows, with_values
from crosstopic.models.views import Bools, Floats, Ints, Sparse

OPINIONS = ("prior", "whole", "passages")
_LISTS = {"prior": 3.0, "votes": 1.0, "neighbours.text": 1.0, "profiles.text": 0.7, "found": 1.0}
_FOLDS, _FEWEST_FITTED, _MOST_FITTED, _CHUNK = 10, 16, 4096, 512
_VOTERS, _WORDS = 16, 80  # for a record, and its words by which they are found
_UNSEEN = 20  # records that are taken to lack every word, so that among a few no word seems common
_NEGLIGIBLE = 0.02  # a likeness
_SPREAD = 0.6  # the least standard deviation of a kind's log lengths
_TELLING = 16  # words of a record that count as independent evidence of its kind


class Seen(NamedTuple):
    """Some records as the trained model saw them.

    Attributes:
        bags: whose `words` are counts, with more columns for the words that the model lacks.
        opinions: its probabilities: its final ones, which are the "prior", and those of the "whole" and the "passages".
    """

    bags: Bags
    lengths: Ints
    opinions: Scores

    def rows(self, records: Ints) -> "Seen":
        opinions = {name: matrix[records] for name, matrix in self.opinions.items()}
        return Seen(self.bags.rows(records), self.lengths[records], opinions)

    def widened(self, n_keywords: int) -> "Seen":
        found = {name: widened(getattr(self.bags, name), n_keywords) for name in LABEL_MATRICES}
        opinions = {name: widened(matrix, n_keywords) for name, matrix in self.opinions.items()}
        return Seen(replace(self.bags, **found), self.lengths, opinions)

    @classmethod
    def joined(cls, some: Sequence["Seen"]) -> "Seen":
        opinions = {name: sparse.vstack([one.opinions[name] for one in some], format="csr") for name in OPINIONS}
        return cls(Bags.joined([one.bags for one in some]), np.concatenate([one.lengths for one in some]), opinions)


class Background(NamedTuple):
    """The training records: each word's inverse document frequency and share of all words, and the median length."""

    weights: Floats
    shares: Floats
    length: float


@dataclass(frozen=True)
class Memory:
    """The indexes of some learned records, which have these records × keywords `keywords`."""

    seen: Seen
    keywords: Sparse
    background: Background
    observer: Observer

    @cached_property
    def _frequencies(self) -> Floats:
        words = self.seen.bags.merged(self.seen.bags.words)
        return np.bincount(words.indices, minlength=words.shape[1]).astype(np.float32)

    @cached_property
    def _weights(self) -> Floats:
        """Between a word's rarity here and in training: it may be common in only one of them."""
        here = np.log((len(self.seen.lengths) + _UNSEEN) / (self._frequencies + 1))
        return np.asarray(np.sqrt(self.background.weights * here), np.float32)

    def _weighed(self, counts: Sparse) -> Sparse:
        return unit_rows(with_values(counts, np.log1p(counts.data) * self._weights[counts.indices]))

    def _texts(self, bags: Bags) -> Sparse:
        """Records × words. All fields are weighed together, or a title such as "Hello" would be half of its record."""
        return unit_rows(top(self._weighed(bags.merged(bags.words)), _WORDS))

    @cached_property
    def _own_texts(self) -> tuple[Sparse, Sparse]:
        """By record, and by word."""
        return (texts := self._texts(self.seen.bags)), trimmed(compact(texts.T), TUNING.postings)

    @cached_property
    def _index(self) -> Index:
        bags = replace(self.seen.bags, words=self._weighed(self.seen.bags.words))
        return Index.build(bags, self.keywords, bags.languages.max(initial=0) + 1)

    @cached_property
    def _histories(self) -> dict[str, Floats]:
        """Each keyword's records here and its label's worth, against what the trained model expected of them."""
        tallies = Tallies(*self._index.tallies.T)
        expected = self.seen.opinions["prior"].sum(axis=0)
        expected = (
            expected * (self.keywords.multiply(indicator(self.seen.opinions["prior"])).sum() + 1) / (expected.sum() + 1)
        )
        trained = self.observer.tallies.records
        in_title, in_text = tallies.precisions()
        return {
            "learned.records": np.log1p(tallies.records),
            "learned.unused": np.float32(tallies.records == 0),
            "learned.surprise": np.log((tallies.records + 1) / (expected + 1), dtype=np.float32),
            "learned.precision": np.log(in_text),
            "learned.title_precision": np.log(in_title),
            "learned.novelty": tallies.records / (tallies.records + trained + 1e-6),
            "trained.records": np.log1p(trained),
        }

    def _alike_in_words(self, seen: Seen) -> Floats:
        """The probability that each record is of the learned kind and not the trained one, by naive Bayes."""
        words, total = indicator(seen.bags.merged(seen.bags.words)), max(self._frequencies.sum(), 1)
        shares = self.background.shares[words.indices]
        trained = np.where(shares > self.background.shares[-1], shares, np.minimum(shares, 0.5 / total))  # unseen
        ratios = with_values(words, np.log(0.5 + 0.5 * self._frequencies[words.indices] / total / trained))
        return np.asarray(special.expit(ratios.sum(axis=1) / np.maximum(np.diff(words.indptr) / _TELLING, 1)))

    def _alike_in_length(self, seen: Seen) -> Floats:
        """1, unless a record's length is nearer to the trained records' than to the learned ones'."""
        learned, lengths = np.log(self.seen.lengths + 1.0), np.log(seen.lengths + 1.0)
        farther = (lengths - learned.mean()) ** 2 - (lengths - np.log(self.background.length)) ** 2
        return np.asarray(np.exp(-np.maximum(farther, 0) / (2 * max(learned.std(), _SPREAD) ** 2)))

    def _overlap(self, voted: Sparse) -> Floats:
        """How many keywords each record can be expected to share with a learned one."""
        return np.asarray(voted @ self.keywords.sum(axis=0) / self.keywords.shape[0])

    def likeness(self, seen: Seen, voted: Sparse, least_overlap: float) -> Floats:
        """How far the correction holds for each record: it must be like the learned ones in every way.

        Where those are all on one subject, they have a high overlap, and a record on another falls far short of it.
        """
        words = self._alike_in_words(seen) if self.observer.n_records else 1.0
        subjects = np.minimum((self._overlap(voted) + 1e-9) / (least_overlap + 1e-9), 1)
        return np.asarray(words * self._alike_in_length(seen) * subjects, np.float32)

    def voters(self, seen: Seen) -> Sparse:
        """Records × learned records: the cosines of the nearest."""
        (texts, postings), own = self._own_texts, self._texts(seen.bags)
        near = top_product(own, postings, _VOTERS)
        return with_values(near, np.minimum(own[entry_rows(near)].multiply(texts[near.indices]).sum(axis=1), 1))

    def evidence(self, seen: Seen, voters: Sparse, corrected: bool) -> tuple[Evidence, Floats, Floats]:
        """The candidates, their log odds after the votes, and how much of each record those leave to the correction.

        The trained model counts as one vote. A record with the same words has nine.
        """
        bags, allowed = replace(seen.bags, words=self._weighed(seen.bags.words)), self.observer.allowed
        strengths = with_values(voters, (powers := voters.data**TUNING.vote_power) / (10 / 9 - powers))
        scores = self._index.recall(bags)[0] if corrected else {}
        lists = scores | {"prior": seen.opinions["prior"], "votes": strengths @ self.keywords}
        if corrected:
            found = bags.merged(bags.labelled)
            lists["found"] = with_values(
                found, np.sqrt(found.data) * np.exp(self._histories["learned.precision"][found.indices])
            )
        weights = {name: weight for name, weight in _LISTS.items() if name in lists}
        shortlist = Shortlist.best(fuse(lists, weights, TUNING.candidates, allowed, bags.given)[0], WIDTH)

        histories = {name: values[shortlist.keywords] for name, values in self._histories.items()}
        prior, votes, total = shortlist.of(lists["prior"]), shortlist.of(lists["votes"]), strengths.sum(axis=1)[:, None]
        raised = votes * TUNING.new_keyword_votes ** histories["learned.novelty"]
        voted = np.clip((prior + raised) / (1 + total - votes + raised), 1e-3 if corrected else 1e-9, 0.999)
        features: dict[str, Any] = {}
        if corrected:
            features = self.observer.features(bags, seen.opinions, shortlist) | histories
            features["length"] = np.log(seen.lengths[:, None] / np.median(self.seen.lengths + 1) + 0.01)
            features |= {f"learned.{name}": np.sqrt(shortlist.of(matrix)) for name, matrix in scores.items()}
            in_title = shortlist.of(bags.merged(bags.labelled, (1, 0, 0))) > 0
            features["learned.precision"] *= features["found"]
            features["learned.title_precision"] *= in_title
            features |= {
                "in_title": np.float32(in_title),
                "voted": log_score(voted),
                "sure": voted,
                "votes": np.sqrt(votes),
            }
            features |= {"mass": np.log(voted.sum(1, keepdims=True)), "best": np.log(voted.max(1, keepdims=True))}
        return Evidence(shortlist, features), special.logit(voted), 1 / (1 + total)

    def probabilities(self, seen: Seen, correction: Correction | None) -> tuple[Sparse, Sparse]:
        """Records × keywords, and the `voters`."""
        voters, n_keywords = self.voters(seen), self.keywords.shape[1]
        evidence, odds, _ = self.evidence(seen, voters, corrected=False)
        voted = evidence.shortlist.matrix(special.expit(odds), n_keywords)
        if not correction or not len(
            rows := np.flatnonzero((likeness := self.likeness(seen, voted, correction.least_overlap)) > _NEGLIGIBLE)
        ):
            return voted, voters
        evidence, odds, left = self.evidence(seen.rows(rows), voters[rows], corrected=True)
        corrected = evidence.shortlist.matrix(special.expit(odds + left * correction(evidence)), n_keywords)
        shares = group_matrix(rows, len(likeness), likeness[rows])
        return compact(scale_rows(voted, 1 - shares.sum(axis=1)) + shares @ corrected), voters

    def _held_out(self, folds: Ints, fresh: Bools) -> Iterator[tuple["Memory", Ints]]:
        """Chunks of `fresh` records, each with the memory of the other folds, until there are enough."""
        n_fitted = 0
        for fold in np.unique(folds % _FOLDS):
            held, others = np.flatnonzero(inside := folds % _FOLDS == fold), np.flatnonzero(~inside)
            if len(held := held[fresh[held]][: _MOST_FITTED - n_fitted]) and len(others):
                rest = replace(self, seen=self.seen.rows(others), keywords=self.keywords[others])
                yield from ((rest, rows) for rows in np.split(held, range(_CHUNK, len(held), _CHUNK)))
                n_fitted += len(held)

    def correction(self, folds: Ints, fresh: Bools) -> Correction | None:
        """From the `fresh` records, which training never saw, if there are enough. Equal `folds` stay together."""
        chunks, overlaps = [], list[float]()
        for rest, rows in self._held_out(folds, fresh) if fresh.sum() >= _FEWEST_FITTED else ():
            evidence, odds, left = rest.evidence(seen := self.seen.rows(rows), rest.voters(seen), corrected=True)
            valid, names, right = (
                evidence.shortlist.valid,
                list(evidence.features),
                evidence.shortlist.of(self.keywords[rows]),
            )
            chunks.append((evidence.table(names), right[valid], odds[valid], np.broadcast_to(left, valid.shape)[valid]))
            overlaps += rest._overlap(evidence.shortlist.matrix(special.expit(odds), self.keywords.shape[1]))[
                valid.any(1)
            ].tolist()
        if not overlaps:
            return None
        table, right, odds, left = (np.concatenate(arrays, dtype=np.float32) for arrays in zip(*chunks, strict=True))
        return Correction.fit(names, table, right, odds, left, len(overlaps))._replace(
            least_overlap=float(np.quantile(overlaps, TUNING.outlying))
        )
