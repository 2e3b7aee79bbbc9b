"""Each record's candidate keywords, and their features."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crosstopic.inference.keywords.bags import IN_TEXT, IN_TITLE, Bags
from crosstopic.inference.keywords.concepts import Concepts, nearest
from crosstopic.inference.keywords.network.predictor import Encoded, Predictor
from crosstopic.inference.keywords.reranking import features
from crosstopic.inference.keywords.reranking.features import as_array, by_name, in_groups
from crosstopic.inference.keywords.reranking.index import Index, Tallies
from crosstopic.inference.keywords.shortlists import Scores, Shortlist, fuse
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.sparse import compact, entry_rows, indicator, lookup, with_values
from crosstopic.inference.xla import pad, round_up
from crosstopic.models.keyword_decoder import IMPOSSIBLE
from crosstopic.models.reranker import Features
from crosstopic.models.views import Bools, Floats, Ints, Sparse


class Candidates(NamedTuple):
    """Records × candidates keyword numbers, their features, and records × training records similarities."""

    keywords: Ints
    features: Features
    neighbours: Sparse


def _histories(tallies: Tallies, in_title: Floats, in_text: Floats) -> dict[str, Any]:
    """The features that depend on the keyword alone, given its label's two precisions."""
    return {
        "labels.title_precision": np.log(in_title),
        "labels.text_precision": np.log(in_text),
        "labels.titles": np.log1p(tallies.in_title),
        "labels.texts": np.log1p(tallies.in_text),
        "labels.title_recall": (tallies.right_in_title + 0.3) / (tallies.records + 1),
        "labels.text_recall": (tallies.right_in_text + 0.6) / (tallies.records + 1),
        "always.records": np.log1p(tallies.records),
        "always.unused": tallies.records == 0,
        "always.companions": np.log((tallies.companions + 3) / (tallies.records + 1)),
    }


class CandidateGenerator:
    """Gathers candidates and their features from a network, the training records and the vocabulary.

    Args:
        allowed: the keywords that may be suggested.
        groups: the kinds of evidence to use. The others read as zero.
    """

    def __init__(
        self, predictor: Predictor, index: Index, concepts: Concepts, allowed: Bools, groups: Collection[str]
    ) -> None:
        self.predictor, self.index, self.concepts = predictor, index, concepts
        self.labels, self.allowed, self.groups = concepts.labels, allowed, groups
        self.width = min(TUNING.candidates, round_up(int(allowed.sum()), 16))
        tallies = Tallies(*pad(index.tallies, len(allowed)).T)  # keywords that were added later have no history
        self.counts, self.language_counts = tallies.records, np.asarray(index.by_language.sum(axis=1))
        self.title_precision, self.text_precision = tallies.precisions()
        self.histories = _histories(tallies, self.title_precision, self.text_precision)
        self.histories |= by_name(features.LABEL_TRAITS, self.labels.traits)

    def _proposed(self, encoded: Encoded, n: int) -> Sparse:
        """The odds of the network's best next keywords, beside 1 for the best."""
        logits, proposed = (array[:n] for array in self.predictor.propose(encoded, self.allowed))
        odds = np.where(logits > IMPOSSIBLE / 2, np.exp(np.maximum(logits - logits[:, :1], -60)), 0)
        starts = np.arange(n + 1) * odds.shape[1]
        return compact(sparse.csr_array((odds.ravel(), proposed.ravel(), starts), (n, len(self.allowed))))

    def _label_scores(self, bags: Bags, spelled: Bags) -> Scores:
        in_title, anywhere = (bags.merged(bags.labelled, fields) for fields in (IN_TITLE, IN_TEXT))
        found = with_values(in_title, self.title_precision[in_title.indices])
        found += with_values(anywhere, self.text_precision[anywhere.indices] * np.sqrt(anywhere.data))
        return {
            "labels.found": found,
            "labels.in_title": indicator(in_title),
            "labels.own": bags.merged(bags.found),
            "labels.borrowed": bags.merged(bags.borrowed),
            "labels.early_in_title": bags.merged(bags.earliness, IN_TITLE),
            "labels.early_in_abstract": bags.merged(bags.earliness, (0, 1, 0)),
            "labels.covered": self.labels.best_covered(spelled),
        }

    def _given_scores(self, given: Sparse, neighbours: Sparse) -> Scores:
        """How often a keyword goes with the given ones: in all records, and in the nearest that have one of them."""
        given = given[:, : self.index.together.shape[0]]
        shares = with_values(given, 1 / (self.counts[given.indices] + 2))
        used = np.unique(given.indices)
        rows = self.index.together[used]
        most = with_values(shares, shares.data**4)[:, used] @ with_values(rows, rows.data**4)
        together, theirs = given[:, used] @ rows, self.index.keywords[neighbours.indices]
        agreeing = theirs.multiply(given[entry_rows(neighbours)]).sum(axis=1)
        return {
            "profiles.given": shares[:, used] @ rows,
            "profiles.given_most": with_values(most, most.data**0.25),
            "profiles.given_back": with_values(together, together.data / (self.counts[together.indices] + 2)),
            "neighbours.given": with_values(neighbours, neighbours.data**2 * agreeing) @ self.index.keywords,
        }

    def _pairs(self, keywords: Ints) -> dict[str, Floats]:
        """Records × candidates × anchors: how often the two keywords meet, and the words that their labels share."""
        n_anchors, firsts = TUNING.anchors, np.arange(len(keywords))[:, None] * self.width
        together = lookup(self.index.together, anchors := keywords[:, None, :n_anchors], keywords[:, :, None])
        # Each record gets its own words, so that one product serves the whole batch.
        stems = self.labels.stems[keywords.ravel()]
        owners = entry_rows(stems) // self.width
        words, columns = np.unique(owners * np.int64(stems.shape[1]) + stems.indices, return_inverse=True)
        stems = sparse.csr_array((stems.data, columns, stems.indptr), (keywords.size, len(words)))
        shared = (stems @ stems[(firsts + np.arange(n_anchors)).ravel()].T).tocoo()
        overlap = np.zeros(together.shape, np.float32)
        overlap[*np.divmod(shared.row, self.width), shared.col % n_anchors] = shared.data
        lengths = np.diff(stems.indptr).reshape(keywords.shape).astype(np.float32) + 1e-6
        return {
            "profiles.given_anchor": np.sqrt(together / (self.counts[anchors] + 2)),
            "profiles.given_candidate": np.sqrt(together / (self.counts[keywords][:, :, None] + 2)),
            "labels.shared": overlap / lengths[:, :, None],
            "labels.anchor_shared": overlap / lengths[:, None, :n_anchors],
        }

    def _by_language(self, bags: Bags, keywords: Ints) -> dict[str, Any]:
        """How well training knew each record's languages, and how much each candidate leans to them."""
        spoken = bags.spoken(len(self.language_counts))
        share = spoken @ self.language_counts / max(self.counts.sum(), 1)
        used = np.unique(spoken.indices)
        counts = pad(self.index.by_language[used].toarray(), (len(used), len(self.allowed)))
        in_language = np.einsum("rl,lrc->rc", spoken.toarray()[:, used], counts[:, keywords])
        return {
            "always.language_lift": np.log((in_language + 0.5) / (share[:, None] * self.counts[keywords] + 0.5)),
            "always.familiarity": np.minimum(share, 1),
            "always.foreign": share == 0,
            "always.multilingual": np.diff(spoken.indptr) > 1,
        }

    def __call__(self, bags: Bags, encoded: Encoded, spelled: Bags | None = None) -> Candidates:
        """The candidates of at most `CHUNK` records. Labels are looked for in `spelled`, if that is given."""
        n, spelled = bags.n_records, spelled or bags
        given = bags.given if bags.given is not None and bags.given.nnz else None
        scores, neighbours = self.index.recall(bags)
        scores |= self._label_scores(bags, spelled) | ({} if given is None else self._given_scores(given, neighbours))
        lists = scores | {"network.first": self._proposed(encoded, n)}
        if bags.vectors is not None:
            lists["encoder.nearest"] = nearest(similarities := self.concepts.similarities(bags))
        weights = {
            name: weight for name, weight in TUNING.list_weights if name in lists and in_groups(name, self.groups)
        }
        fused, ranks = fuse(lists, weights, TUNING.list_length, self.allowed, given)
        keywords, valid = shortlist = Shortlist.best(fused, self.width)
        scores |= {f"{name}_rank": matrix for name, matrix in ranks.items()} | {"always.fused": fused}

        found: dict[str, Any] = dict.fromkeys(features.CANDIDATE, np.zeros(keywords.shape, np.float32))
        found |= {name: values[keywords] for name, values in self.histories.items()}
        found |= {name: np.sqrt(shortlist.of(matrix)) for name, matrix in scores.items()}
        if bags.vectors is not None:
            found["encoder.similarity"] = np.take_along_axis(similarities, keywords, 1)
        found["labels.precision_if_in_title"] = self.title_precision[keywords] * found["labels.in_title"]
        found["labels.precision_if_found"] = self.text_precision[keywords] * (found["labels.found"] > 0)
        found |= by_name(features.COVERAGE, self.labels.coverage(spelled, keywords))
        single, pairs = self.predictor.relate(encoded, keywords, valid, TUNING.anchors)
        found |= by_name([*features.NETWORK, *features.GIVEN], single) | by_name(features.NETWORK_PAIR, pairs)
        found |= self._pairs(keywords) | self._by_language(bags, keywords)
        for name, fields in zip(("title_words", "abstract_words", "authors"), np.eye(3), strict=True):
            found[f"always.{name}"] = np.log1p(np.diff(bags.merged(spelled.words, fields).indptr))
        found["always.given"] = np.zeros(n) if given is None else np.log1p(np.diff(given.indptr))

        arrays = (as_array(names, found, self.groups) for names in (features.CANDIDATE, features.PAIR, features.RECORD))
        return Candidates(keywords, Features._make([*arrays, 2.5 * found["always.fused"] - 6, valid]), neighbours)
