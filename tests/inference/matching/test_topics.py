"""Topics, given clusters."""

import numpy as np
import pytest

from crosstopic.inference.matching.topics import count_topics
from crosstopic.models.clusters import sample_corpus


@pytest.mark.parametrize(("n_topics", "n_clusters"), [(2, 5), (3, 3), (4, 6), (6, 6)])
def test_the_number_of_well_separated_topics_is_recovered(n_topics, n_clusters):
    rng, clusters = np.random.default_rng(0), np.arange(600) // 2 % n_clusters
    own = sample_corpus(rng, np.tile([[80, 0], [0, 80]], (300, 1)), [300, 300], n_topics, beta=0.05, clusters=clusters)
    theta = np.vstack([np.eye(n_topics), rng.dirichlet(np.ones(n_topics), n_clusters - n_topics)])
    words = (theta @ own.phi)[clusters].reshape(600, 2, 300)
    counts = rng.multinomial(np.tile([[80, 0], [0, 80]], (300, 1)), words)
    views = own.views.stack([counts[:, 0], counts[:, 1]])
    assert count_topics(rng, views, clusters, n_clusters) == n_topics
