"""All that comes before the posterior: one space for the documents, and level 1's start in it."""

from typing import NamedTuple

import numpy as np

from crosstopic.inference.linalg import directions, unit
from crosstopic.inference.matching.collection import Known, draw_samples
from crosstopic.inference.matching.confidence.features import PartStatistics, measure, unmatch
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.matching.embedding import joining, pretrained, subspace
from crosstopic.inference.matching.embedding.space import Space, mapped
from crosstopic.inference.matching.embedding.starts import Graph, Start, discriminating
from crosstopic.inference.matching.prediction import BARRED
from crosstopic.inference.sharding import all_rows
from crosstopic.matching.settings import MatcherSettings
from crosstopic.models.views import Bools, Floats, Ints

GRAPH = 12_000  # documents in the neighbour graph, which compares all their pairs


class Placed(NamedTuple):
    """The documents in one space."""

    space: Space
    points: Floats  # document × dimension
    tied: Bools  # language: whether shared words or an encoder put it in one space with another
    support: Floats  # document of the sample: the share of votes for its cluster's match, if structure made it
    ties: Floats  # language: how strongly shared words tie it to another


def _graph_sample(rng: np.random.Generator, languages: Ints, known: Known) -> Ints:
    """Up to `GRAPH` documents. A small language has all of its own, and the larger ones share the rest equally."""
    sizes = np.sort(np.bincount(languages))
    fair = (GRAPH - np.cumsum(sizes) + sizes) // np.arange(len(sizes), 0, -1)
    return draw_samples(rng, languages, known, int(fair.max()))


def place(rng: np.random.Generator, corpus: Corpus, settings: MatcherSettings) -> Placed:
    """Learn the space, add any encoder's vectors, and match by structure the languages that are still apart."""
    collection, sample, seen, mine = corpus.collection, corpus.sample, corpus.seen, corpus.mine
    learned = subspace.learn(rng, collection, sample, corpus.counted & corpus.solid, mine)
    if seen.vectors.any():
        learned = pretrained.join(learned, seen, learned.coordinates[sample])
    space, coordinates, families, ties = learned
    points, support = all_rows(space.points(collection, coordinates)[mine]), np.zeros(len(sample), np.float32)
    if families.any():
        some = _graph_sample(rng, seen.languages, seen.known)
        kin = families[seen.languages]
        joined = joining.join(rng, seen.rows(some), points[sample[some]], kin[some], settings.n_clusters)
        maps = joined.maps[np.r_[families, 0]]
        space, points = space.turned(maps), mapped(points, maps, corpus.languages)
        support = joined.support[kin, (points[sample] @ unit(joined.directions).T).argmax(1)]
    return Placed(space, points, np.bincount(families)[families] > 1, support, ties)


def find_start(
    rng: np.random.Generator, corpus: Corpus, placed: Placed, settings: MatcherSettings
) -> tuple[Placed, Graph, Ints, Start]:
    """Level 1 from the neighbour graph, and the space sharpened by it. Also gives the graph's documents."""
    seen = corpus.seen
    some = _graph_sample(rng, seen.languages, seen.known)
    others = np.setdiff1d(np.flatnonzero(corpus.counted), nodes := corpus.sample[some])
    known = corpus.collection.known.labels
    first = others[np.unique(known[others], return_index=True)[1]]  # every label needs a document, and every cluster
    spare = others[: max(2 * (settings.n_clusters or 0) - len(nodes), 0)]
    nodes = np.union1d(nodes, np.r_[first[known[first] >= 0], spare])
    labels = corpus.of_row(known)[corpus.rows[nodes]]
    graph = Graph(rng, placed.points[nodes], corpus.languages[nodes], labels)
    start = graph.broad(settings.n_clusters)
    sharper = discriminating(placed.points[nodes], start)
    placed = placed._replace(space=placed.space.turned(sharper), points=unit(placed.points @ sharper))
    graph.points = placed.points[nodes]
    return placed, graph, nodes, start


def measure_parts(corpus: Corpus, placed: Placed | None, clusters: Ints, n_clusters: int) -> PartStatistics:
    """What the sample shows of each part of these clusters of documents."""
    nothing = np.zeros(len(corpus.sample), np.float32)
    points, support = (placed.points[corpus.sample], placed.support) if placed else (nothing[:, None], nothing)
    ties = placed.ties if placed else np.zeros(corpus.seen.n_languages)
    return measure(corpus.seen, points, support, ties, clusters[corpus.sample], n_clusters)


def broad_rules(
    corpus: Corpus, placed: Placed, points: Floats, nodes: Ints, start: Start, settings: MatcherSettings
) -> tuple[Ints, Ints, Bools]:
    """Each row's first cluster and rule, and rule × cluster. There is a rule for each language and for each cluster."""
    held, languages = corpus.of_row(corpus.collection.known.labels), corpus.of_row(corpus.languages)
    poles = directions(placed.points[nodes], start.clusters, len(start.parents))
    allowed: Bools
    scores, allowed = points @ poles.T, np.ones((corpus.collection.n_languages, len(start.parents)), bool)
    scores[corpus.rows[nodes], start.clusters] += 2
    if settings.n_clusters:  # each cluster keeps its most typical document, so that none ends empty
        for cluster in np.setdiff1d(np.arange(len(start.parents)), held):
            held[np.where(held < 0, scores[:, cluster], -np.inf).argmax()] = cluster
    elif not settings.process:
        clusters = corpus.by_document(np.where(held < 0, scores.argmax(1), held))
        parts = measure_parts(corpus, placed, clusters, scores.shape[1])
        sources, allowed = unmatch(parts, int(held.max()) + 1)
        scores = scores[:, sources]
    rules = np.where(held < 0, languages, len(allowed) + held)
    allowed = np.vstack([allowed, np.eye(scores.shape[1], dtype=bool)])
    return (scores + BARRED * ~allowed[rules]).argmax(1), rules, allowed
