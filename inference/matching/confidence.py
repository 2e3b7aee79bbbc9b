"""The measurements that say whether one language's part of a cluster belongs with the rest of it.

The space is learned from the words that the model then sees, so the posterior is too sure of its matches. Confidence
is a logistic regression on these measurements instead.
"""

from typing import NamedTuple

import numpy as np

from crosstopic.inference.matching.collection import TRUSTED, Collection
from crosstopic.inference.matching.evidence import Leanings, weigh_evidence
from crosstopic.inference.matching.points import adding, unit
from crosstopic.models.views import Floats, Ints

ESTRANGED = 0.25  # of its language's usual correlation. A part with less has no partner
STRAY = -1.0  # a part with a lower `gap` is only some strays
_CLEAR = 4.0  # standard deviations that a language's usual part needs for any part to be called estranged


class Parts(NamedTuple):
    """Each array is language × cluster. The rest is the cluster's documents in the other languages."""

    sizes: Floats
    correlation: Floats  # of the shared words' leanings to the part and to the rest
    significance: Floats  # of that correlation, in standard deviations of a permutation test
    rival: Floats  # the part's highest correlation with the rest of another cluster, or the rest's with another part
    cosine: Floats  # between the mean directions of the part and of the rest
    cohesion: Floats  # the mean cosine of two documents of the part, or of the rest if that is less
    support: Floats  # the share of votes for the match, where it was made by structure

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
    def estranged(self) -> Floats:
        """The parts that shared words fail to tie to their rest, though they do tie that language's other parts."""
        clear = self._usual(self.significance) > _CLEAR
        return np.asarray(clear & (self.correlation < ESTRANGED * self._usual(self.correlation)))

    def features(self) -> dict[str, Floats]:
        """What confidence is a regression on."""
        fewest = np.maximum(np.minimum(self.sizes, self.others), 1)
        return {
            "correlation": self.correlation,
            "margin": self.correlation - self.rival,
            "significance": np.arcsinh(self.significance),
            "usual_correlation": self._usual(self.correlation),
            "usual_margin": self._usual(self.correlation - self.rival),
            "cosine": self.cosine,
            "cohesion": self.cohesion,
            "support": self.support,
            "gap": np.abs(self.gap),
            "smallness": fewest**-0.5,
            "clusters": np.full(fewest.shape, np.log(fewest.shape[1])),
            "coarseness": np.full(fewest.shape, 1 / fewest.shape[1]),
        }


def _cohesion(sums: Floats, sizes: Floats) -> Floats:
    return np.asarray(((sums**2).sum(-1) - sizes) / np.maximum(sizes * (sizes - 1), 1))


def measure(seen: Collection, points: Floats, support: Floats, clusters: Ints, n_clusters: int) -> Parts:
    """The parts of the `seen` documents, of which each has a point, a support and a cluster."""
    shape, shared = (seen.n_languages, n_clusters), seen.shared_counts
    members = adding(np.where(clusters < 0, -1, seen.languages * n_clusters + clusters), shape[0] * n_clusters)
    sizes, sums = members.sum(1).reshape(shape).astype(float), (members @ points).reshape(*shape, -1)
    rest, trusted = sums.sum(0) - sums, seen.columns(TRUSTED)[seen.first_shared :]

    def leanings(language: int) -> tuple[Ints, Leanings]:
        counts = shared[rows := seen.languages == language]
        return (words := np.unique(counts.indices)), Leanings.of(counts[:, words], clusters[rows], n_clusters)

    excess, documents = np.zeros((shared.shape[1], n_clusters), np.float32), np.zeros(shared.shape[1], np.float32)
    for words, own in map(leanings, range(shape[0])):
        excess[words] += own.excess
        documents[words] += own.documents
    found = []
    for words, own in map(leanings, range(shape[0])):
        others = Leanings(excess[words] - own.excess, documents[words] - own.documents, len(clusters) - own.n_documents)
        evidence = weigh_evidence(own, others, trusted[words])
        rivals = evidence.correlation * (1 - np.eye(n_clusters))
        found.append(
            [np.diag(evidence.correlation), np.diag(evidence.significance), np.maximum(rivals, rivals.T).max(1)]
        )
    return Parts._make(
        [
            sizes,
            *np.swapaxes(found, 0, 1),
            (unit(sums) * unit(rest)).sum(2),
            np.minimum(_cohesion(sums, sizes), _cohesion(rest, sizes.sum(0) - sizes)).clip(0),
            (members @ support).reshape(shape) / np.maximum(sizes, 1),
        ]
    )


def unmatch(parts: Parts, n_held: int) -> tuple[Ints, Ints]:
    """Take estranged parts out of their clusters: strays go elsewhere, and a larger part becomes a cluster of its own.

    Returns the old number of each new cluster, and language × new cluster: whether it may have documents there. The
    first `n_held` clusters are the user's, and stay whole.
    """
    present, gap = parts.sizes > 0, parts.gap
    sources, allowed = list(range(present.shape[1])), list(np.ones_like(present).T)
    for language, cluster in sorted(np.argwhere(parts.estranged), key=lambda part: gap[tuple(part)]):
        if cluster >= n_held and present[:, cluster].sum() > present[language, cluster]:
            allowed[cluster][language] = present[language, cluster] = False
            if gap[language, cluster] > STRAY:
                sources.append(cluster)
                allowed.append(np.arange(len(present)) == language)
    return np.array(sources), np.array(allowed).T
