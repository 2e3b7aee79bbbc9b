"""The measurements that say whether one language's part of a cluster belongs with the rest of it.

The space is learned from the words that the model then sees, so the posterior is too sure of its matches. Confidence
is a regression on these measurements instead.
"""

from typing import NamedTuple

import numpy as np

from crosstopic.inference.linalg import principal_axes, unit
from crosstopic.inference.matching.collection import TRUSTED
from crosstopic.inference.matching.embedding.association import Association, compare_associations
from crosstopic.inference.matching.evidence import Evidence
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.sparse import group_matrix
from crosstopic.models.views import Bools, Floats, Ints


class PartStatistics(NamedTuple):
    """Each array is language × cluster. The rest is the cluster's documents in the other languages."""

    sizes: Floats
    correlation: Floats  # of the shared words' association to the part and to the rest
    significance: Floats  # of that correlation, in standard deviations of a permutation test
    leading: Floats  # the product of the two mean points, in the space's leading dimensions
    kinship: Floats  # the cosine between the two's nearness to all the other clusters
    support: Floats  # the share of votes for the match, where it was made by structure
    ties: Floats  # how strongly shared words tie the part's language to another

    @property
    def others(self) -> Floats:
        return np.asarray(self.sizes.sum(0) - self.sizes)

    @property
    def gap(self) -> Floats:
        """The log of the ratio of the part's share of its language to the rest's."""
        own, rest = ((some + 0.5) / (some + 0.5).sum(1, keepdims=True) for some in (self.sizes, self.others))
        return np.asarray(np.log(own / rest))

    def _usual(self, values: Floats) -> Floats:
        """The mean over the documents of each language."""
        means = (values * self.sizes).sum(1, keepdims=True) / np.maximum(self.sizes.sum(1, keepdims=True), 1)
        return np.broadcast_to(means, values.shape)

    @property
    def unsupported(self) -> Bools:
        """The parts that shared words fail to tie to their rest, though they do tie that language's other parts."""
        clear = self._usual(self.significance) > TUNING.significant
        return np.asarray(clear & (self.correlation < TUNING.unsupported * self._usual(self.correlation)))

    def features(self) -> dict[str, Floats]:
        """What confidence is a regression on."""
        measured = {name: getattr(self, name) for name in ("leading", "kinship", "support", "ties")}
        return measured | {
            "significance": np.arcsinh(self.significance),
            "smallness": np.maximum(np.minimum(self.sizes, self.others), 1) ** -0.5,
            "clusters": np.full(self.sizes.shape, np.log(self.sizes.shape[1])),
        }


def measure(evidence: Evidence, clusters: Ints, n_clusters: int) -> PartStatistics:
    """What the sample shows of each part of these clusters of documents."""
    seen, clusters, points = evidence.seen, clusters[evidence.sample], evidence.points[evidence.sample]
    support, ties = evidence.support, evidence.ties
    shape, shared = (seen.n_languages, n_clusters), seen.shared_counts
    members = group_matrix(np.where(clusters < 0, -1, seen.languages * n_clusters + clusters), shape[0] * n_clusters)
    sizes, sums = members.sum(1).reshape(shape).astype(float), (members @ points).reshape(*shape, -1)
    sides = (sums, sizes), (sums.sum(0) - sums, sizes.sum(0) - sizes)
    means = [some / np.maximum(n, 1)[..., None] for some, n in sides]
    axes, centroids = principal_axes(points)[1][:, : TUNING.leading], unit(sums.sum(0))
    trusted = seen.columns(TRUSTED)[seen.first_shared :]

    def association(language: int) -> tuple[Ints, Association]:
        counts = shared[rows := seen.languages == language]
        return (words := np.unique(counts.indices)), Association.of(counts[:, words], clusters[rows], n_clusters)

    excess, documents = np.zeros((shared.shape[1], n_clusters), np.float32), np.zeros(shared.shape[1], np.float32)
    for words, own in map(association, range(shape[0])):
        excess[words] += own.excess
        documents[words] += own.documents
    found = []
    for language, (words, own) in enumerate(map(association, range(shape[0]))):
        n_others = len(clusters) - own.n_documents
        others = Association(excess[words] - own.excess, documents[words] - own.documents, n_others)
        agreement, (part, rest) = compare_associations(own, others, trusted[words]), (some[language] for some in means)
        nearness = [unit(some @ centroids.T * (1 - np.eye(n_clusters))) for some in (part, rest)]
        products = ((part @ axes) * (rest @ axes)).sum(1), (nearness[0] * nearness[1]).sum(1)
        found.append([np.diag(agreement.correlation), np.diag(agreement.significance), *products])
    votes = (members @ support).reshape(shape) / np.maximum(sizes, 1)
    return PartStatistics._make([sizes, *np.swapaxes(found, 0, 1), votes, ties[:, None].repeat(n_clusters, 1)])


def unmatch(parts: PartStatistics, n_held: int) -> tuple[Ints, Bools]:
    """Make each unsupported part a cluster of its own, the relatively smallest first.

    Returns the old number of each new cluster, and language × new cluster: whether it may have documents there. The
    first `n_held` clusters are the user's, and stay whole.
    """
    present, gap = parts.sizes > 0, parts.gap
    sources, allowed = list(range(present.shape[1])), list(np.ones_like(present).T)
    for language, cluster in sorted(np.argwhere(parts.unsupported), key=lambda part: gap[tuple(part)]):
        if cluster >= n_held and present[:, cluster].sum() > present[language, cluster]:
            allowed[cluster][language] = present[language, cluster] = False
            sources.append(int(cluster))
            allowed.append(np.arange(len(present)) == language)
    return np.array(sources), np.array(allowed).T
