"""Where the topics start."""

import numpy as np

from crosstopic.inference.sparse import compact, indicator, unit_rows, with_values
from crosstopic.inference.top_n import top
from crosstopic.models.views import Floats, Sparse, Views

_ROUNDS = 8


def seed_topics(views: Views, keywords: Sparse, n_topics: int, rng: np.random.Generator) -> Floats:
    """Words × topics counts for an average record, from a spherical k-means of the commonest keywords' words.

    A keyword's records are in every language, so each topic starts with one meaning in all of them. From a random
    start, a topic is free to mean one thing in one language and another in the next.
    """
    records = np.asarray(keywords.sum(axis=0))
    common = np.argsort(-records, kind="stable")[: min(20 * n_topics, np.count_nonzero(records))]
    counts = compact(keywords[:, common].T) @ compact(views.counts)
    rarity = np.log((views.n_documents + 1) / (indicator(views.counts).sum(axis=0) + 0.5))
    profiles = unit_rows(top(with_values(counts, np.sqrt(counts.data) * rarity[counts.indices]), 200))
    similar = (profiles @ profiles.T).toarray()
    weights = np.sqrt(records[common])

    seeds = [0]  # k-means++, greedily: the keyword that most improves how well the seeds cover the rest
    while len(seeds) < min(n_topics, len(common)):
        gains = np.maximum(similar - similar[seeds].max(0), 0) @ weights
        gains[seeds] = -1
        seeds.append(int(gains.argmax()))
    members = np.eye(len(common))[:, np.resize(seeds, n_topics)]
    for _ in range(_ROUNDS):
        closeness = similar @ members
        closeness /= np.sqrt(np.sum(members * closeness, 0)) + 1e-9
        members = (closeness >= closeness.max(1, keepdims=True)) / weights[:, None]
    topics = counts.T @ members * rng.uniform(0.9, 1.1, (counts.shape[1], n_topics))
    seeded: Floats = (topics * views.counts.sum() / views.n_documents / (topics.sum() + 1e-9)).astype(np.float32)
    return seeded
