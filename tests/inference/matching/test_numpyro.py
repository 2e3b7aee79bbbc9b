"""The NumPyro model is an independent check of the Gibbs kernel."""

import jax
import numpy as np
import pytest

from crosstopic.inference.matching import chains
from crosstopic.inference.matching.state import init, lay_out, make_priors
from crosstopic.inference.matching.stick_fits import run_nuts, run_svi, sharing
from crosstopic.models.views import Views

FIRST = np.array([[4, 1, 0], [3, 0, 0], [0, 1, 4], [0, 0, 0], [0, 0, 0], [0, 0, 0]])
SECOND = np.array([[0, 0], [0, 0], [0, 0], [4, 0], [3, 1], [0, 3]])
VIEWS = Views.stack([FIRST, SECOND])
PAIRS = np.triu_indices(6, 1)
POINTS = np.pad(np.array([[4, 0], [0, 4], [3, 2], [-4, 0], [0, 4], [3, 2]]) / 4, [(0, 0), (0, 6)])


def gibbs_sharing(gamma, kappa, n_chains=4096):
    tokens, rng = lay_out(VIEWS, POINTS), np.random.default_rng(0)
    topics = rng.integers(2, size=(VIEWS.lengths.sum(), n_chains))
    state = init(
        tokens,
        np.zeros((6, n_chains), int),
        topics,
        make_priors(2, 2, n_chains, alpha=0.7, beta=0.8, gamma=gamma, kappa=kappa),
    )
    *_, (_, draws) = chains.run(0, state, tokens, chains.Moves(blocked=True), 100)
    together = (draws.clusters[-1][:, None] == draws.clusters[-1])[PAIRS]
    return together.mean(1), together.var(1) / n_chains


@pytest.mark.usefixtures("optimised")
@pytest.mark.slow
def test_gibbs_and_nuts_agree_on_how_often_documents_share_a_cluster():
    """Within 5 standard errors, which are from independent chains: a false alarm once in about a thousand seeds."""
    values = {"alpha": 0.7, "beta": 0.8, "gamma": 1.0, "kappa": 3.0}
    draws = run_nuts(jax.random.key(0), VIEWS, 2, 300, 24, truncation=10, points=POINTS, **values)
    each = np.asarray(sharing(draws["responsibilities"]))[:, *PAIRS]

    def errors(gamma, kappa):
        mean, variance = gibbs_sharing(gamma, kappa)
        return np.abs(mean - each.mean(0)) / np.sqrt(variance + each.var(0, ddof=1) / len(each))

    assert np.ptp(each.mean(0)) > 0.15
    assert errors(1.0, 3.0).max() < 5
    assert errors(1.5, 3.0).max() > 5  # the planted bugs: a kernel with the wrong γ, or the wrong κ
    assert errors(1.0, 2.0).max() > 5


@pytest.mark.slow
def test_svi_separates_planted_clusters_and_can_infer_the_hyperparameters():
    truth = np.arange(20) % 2
    views = Views.stack([np.eye(2, dtype=int)[truth].repeat(4, axis=1) * 5])
    draws = run_svi(jax.random.key(0), views, 3, 50, 1500, truncation=5, gamma=None)
    together = np.asarray(sharing(draws["responsibilities"]))[0]
    same = truth[:, None] == truth
    assert together[same].min() > 0.6
    assert together[~same].max() < 0.05
    assert draws["gamma"].shape == (1, 50)
