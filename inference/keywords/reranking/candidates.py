"""The shortlist of each record's candidate keywords, and the evidence for each."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crosstopic.inference.keywords.bags import Bags
from crosstopic.inference.keywords.network.predictor import PROPOSED, Encoded, Predictor
from crosstopic.inference.keywords.reranking.index import Index
from crosstopic.inference.keywords.reranking.label_bags import LabelBags, buckets
from crosstopic.inference.keywords.top_n import top
from crosstopic.inference.sparse import compact, entry_ranks, entry_rows, group_matrix, indicator, lookup, with_values
from crosstopic.inference.xla import round_up
from crosstopic.models.keyword_decoder import IMPOSSIBLE
from crosstopic.models.reranker import Features
from crosstopic.models.views import Bools, Floats, Ints

GROUPS = ("network", "rnn", "neighbours", "profiles", "labels")
WIDTH, ANCHORS = 64, 6
N_FEATURES = 58, 7, 6  # of a candidate, of a pair, and of a record
# The lists that the shortlist is drawn from, and their weights in reciprocal rank fusion (Cormack and others, 2009).
_LISTS = {
    "network.first": 3.0,
    "neighbours.text": 1.0,
    "neighbours.title": 0.4,
    "neighbours.authors": 0.4,
    "profiles.text": 0.7,
    "profiles.title_votes": 0.6,
    "labels.found": 1.5,
    "labels.covered": 0.6,
}


class Shortlist(NamedTuple):
    """Records × candidates keyword numbers, their evidence, and records × training records similarities."""

    keywords: Ints
    evidence: Features
    neighbours: sparse.csr_array


def _fit_width(array: Floats, length: int) -> Floats:
    """Keywords that were added after training have no history."""
    return np.pad(array, ((0, length - len(array)), (0, 0))) if length > len(array) else array


def label_precision(tallies: Floats) -> Floats:
    """Keywords × 2: how often a label in the title, and anywhere, has been right, shrunk towards the keywords' mean."""
    found, right = tallies[:, [2, 4]], tallies[:, [3, 5]]
    mean = (np.sum(right / np.maximum(found, 1), 0) + np.array([0.5, 0.25])) / (np.count_nonzero(found, 0) + 1)
    precision: Floats = ((right + 2 * mean) / (found + 2)).astype(np.float32)
    return precision


class CandidateGenerator:
    """Gathers evidence from a network, the training records and the labels.

    Args:
        allowed: the keywords that may be suggested.
        groups: the kinds of evidence to use, out of `GROUPS`. The others read as zero.
    """

    def __init__(
        self, predictor: Predictor, memory: Index, labels: LabelBags, allowed: Bools, groups: Collection[str]
    ) -> None:
        self.predictor, self.memory, self.labels, self.allowed = predictor, memory, labels, allowed
        self.groups = {*groups, "always"}
        self.width = min(WIDTH, round_up(int(allowed.sum()), 16))
        tallies = _fit_width(memory.tallies, len(allowed))
        self.counts, self.precision = tallies[:, 0], label_precision(tallies)
        self.language_counts = np.asarray(memory.by_language.sum(axis=1))
        self.habits = np.column_stack(
            [np.log1p(self.counts), self.counts == 0, np.log((tallies[:, 1] + 3) / (self.counts + 1))]
        )
        recall = (tallies[:, [3, 5]] + np.array([0.3, 0.6])) / (tallies[:, :1] + 1)
        self.label_habits = np.column_stack(
            [np.log(self.precision), np.log1p(tallies[:, [2, 4]]), recall, labels.traits]
        )
        self.habits, self.label_habits = self.habits.astype(np.float32), self.label_habits.astype(np.float32)

    def _uses(self, name: str) -> bool:
        return name.partition(".")[0] in self.groups

    def _label_scores(self, bags: Bags, title: sparse.csr_array, text: sparse.csr_array) -> dict[str, sparse.csr_array]:
        in_title, anywhere = (bags.merged(bags.labelled, fields) for fields in ((1, 0, 0), (1, 1, 0)))
        found = with_values(in_title, self.precision[in_title.indices, 0])
        found += with_values(anywhere, self.precision[anywhere.indices, 1] * np.sqrt(anywhere.data))
        return {
            "labels.found": found,
            "labels.in_title": indicator(in_title),
            "labels.own": bags.merged(bags.found),
            "labels.borrowed": bags.merged(bags.borrowed),
            "labels.early_in_title": bags.merged(bags.earliness, (1, 0, 0)),
            "labels.early_in_abstract": bags.merged(bags.earliness, (0, 1, 0)),
            "labels.covered": self.labels.best_covered(indicator(title) + 2 * top(text, 32), 64),
        }

    def _fuse(
        self, scores: dict[str, sparse.csr_array], n_records: int
    ) -> tuple[Ints, Bools, dict[str, sparse.csr_array]]:
        """The shortlist, best first, and each list's reciprocal ranks."""
        ranks, shape = {}, (n_records, len(self.allowed))
        fused = sparse.csr_array(shape, dtype=np.float32)
        for name, weight in _LISTS.items():
            listed = with_values(
                scores[name], scores[name].data * self.allowed[scores[name].indices] * self._uses(name)
            )
            listed = top(listed, PROPOSED if name == "network.first" else 48)
            ranks[f"{name}_rank"] = with_values(listed, 4 / (4 + entry_ranks(listed)))
            ranks[f"{name}_rank"].resize(shape)
            ranks[f"{name}_rank"].sort_indices()
            fused += with_values(ranks[f"{name}_rank"], weight * ranks[f"{name}_rank"].data)
        best = top(fused, self.width)
        shortlist, valid = np.zeros((n_records, self.width), np.int32), np.zeros((n_records, self.width), bool)
        shortlist[entry_rows(best), entry_ranks(best)] = best.indices
        valid[entry_rows(best), entry_ranks(best)] = True
        return shortlist, valid, ranks | {"always.fused": fused}

    def _pairs(self, shortlist: Ints, network: Floats) -> Floats:
        """Records × candidates × anchors × 7."""
        n_records, anchors = len(shortlist), shortlist[:, :ANCHORS]
        together = lookup(self.memory.together, anchors[:, None, :], shortlist[:, :, None])
        given_anchor = together / (self.counts[anchors][:, None, :] + 2)
        given_candidate = together / (self.counts[shortlist][:, :, None] + 2)
        # Words shared by two labels: give each record its own words, so that one product serves the whole batch.
        stems = self.labels.stems[shortlist.ravel()]
        owners = entry_rows(stems)
        words, columns = np.unique(owners // self.width * np.int64(stems.shape[1]) + stems.indices, return_inverse=True)
        stems = sparse.csr_array((stems.data, columns, stems.indptr), (shortlist.size, len(words)))
        shared = (stems @ stems[(np.arange(n_records)[:, None] * self.width + np.arange(ANCHORS)).ravel()].T).tocoo()
        overlap = np.zeros(together.shape, np.float32)
        overlap[*np.divmod(shared.row, self.width), shared.col % ANCHORS] = shared.data * self._uses("labels")
        lengths = np.diff(stems.indptr).reshape(shortlist.shape).astype(np.float32) + 1e-6
        counted = np.sqrt([given_anchor, given_candidate]) * self._uses("profiles")
        worded = overlap / lengths[:, :, None], overlap / lengths[:, None, :ANCHORS]
        used = np.array([self._uses(group) for group in ("network", "rnn", "rnn")], np.float32)
        return np.concatenate([network * used, np.stack([*counted, *worded], -1)], -1)

    def __call__(self, bags: Bags, encoded: Encoded, spelled: Bags | None = None) -> Shortlist:
        """The shortlists of at most `CHUNK` records. Labels are looked for in `spelled`, if that is given."""
        spelled = spelled or bags
        n, rows = bags.n_records, np.arange(bags.n_records)[:, None]
        logits, proposed = (array[:n] for array in self.predictor.propose(encoded, self.allowed))
        odds = np.where(logits > IMPOSSIBLE / 2, np.exp(np.maximum(logits - logits[:, :1], -60)), 0)
        first = sparse.csr_array(
            (odds.ravel(), proposed.ravel(), np.arange(n + 1) * odds.shape[1]), (n, len(self.allowed))
        )
        title, text = (bags.merged(spelled.words, fields) for fields in ((1, 0, 0), (1, 1, 0)))
        scores, neighbours = self.memory.recall(bags)
        scores |= self._label_scores(bags, title, text)
        shortlist, valid, ranks = self._fuse(scores | {"network.first": compact(first)}, n)

        features = {}
        for name, matrix in (scores | ranks).items():
            matrix.sum_duplicates()
            features[name] = np.sqrt(lookup(matrix, rows, shortlist))[..., None]
        features["network.candidate"], pairs = self.predictor.relate(encoded, shortlist, valid, ANCHORS)
        everywhere = buckets(text, bags.merged(bags.grams, (1, 1, 0)))
        in_title = buckets(title, bags.merged(bags.grams, (1, 0, 0)))
        features["labels.coverage"] = self.labels.coverage(everywhere, in_title, shortlist)
        features["labels.habits"] = self.label_habits[shortlist]
        features["labels.precision"] = self.precision[shortlist] * np.concatenate(
            [features["labels.in_title"], features["labels.found"] > 0], -1
        )
        features["always.habits"] = self.habits[shortlist]
        spoken = compact(
            group_matrix(bags.records, n)
            @ group_matrix(bags.languages, len(self.language_counts), bags.languages >= 0).T
        )
        spoken = indicator(spoken)
        familiar = spoken @ self.language_counts / max(self.counts.sum(), 1)
        in_language = sum(
            spoken[:, [language]].toarray() * lookup(self.memory.by_language, np.array(language), shortlist)
            for language in np.unique(spoken.indices)
        )
        features["always.language"] = np.log((in_language + 0.5) / (familiar[:, None] * self.counts[shortlist] + 0.5))[
            ..., None
        ]
        candidates = np.concatenate(
            [values * self._uses(name) for name, values in features.items()], -1, dtype=np.float32
        )

        sizes = [np.diff(bags.merged(spelled.words, fields).indptr) for fields in np.eye(3)]
        spoken_count = np.diff(spoken.indptr)
        record = np.column_stack([*np.log1p(sizes), np.minimum(familiar, 1), familiar == 0, spoken_count > 1])
        prior = 2.5 * features["always.fused"][..., 0] - 6
        evidence = Features(candidates, self._pairs(shortlist, pairs), record.astype(np.float32), prior, valid)
        return Shortlist(shortlist, evidence, neighbours)
