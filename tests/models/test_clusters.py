"""The model's densities, estimates and ancestral sampler, and the choice of the number of topics."""

import jax
import numpy as np
import pytest
from scipy import special, stats

from crosstopic.inference.matching.state import init, lay_out, make_priors
from crosstopic.inference.xla import round_up, stream, uniform
from crosstopic.models import clusters as model
from crosstopic.models.views import Views
from tests.inference.matching.exact import ALARM


def test_log_rising_is_accurate_from_tiny_to_huge():
    x, n = np.meshgrid([1e-6, 0.01, 1, 37.5, 1e4, 3e7], [0, 1, 2, 50, 1e5])
    np.testing.assert_allclose(
        model.log_rising(x, n), special.gammaln(x + n) - special.gammaln(x), rtol=2e-6, atol=1e-4
    )


@pytest.mark.parametrize("length", [0, 0.5, 3, 400, 60_000])
def test_a_points_predictive_density_is_the_ratio_of_bessel_functions(length):
    def log_mean(length, order=23):
        radius = max(20 * length, 1e-3)
        return np.log(special.ive(order, radius)) + radius - order * np.log(radius)

    gain = model.log_direction_gain(float(length) ** 2, 1.2 * length + 0.36, np.float32(20), 48)
    assert gain == pytest.approx(log_mean(length + 0.6) - log_mean(length), abs=2e-4)


def test_the_kernels_random_numbers_are_uniform_and_uncorrelated():
    numbers = np.asarray(uniform(stream(jax.random.key(0), (4, 1)), np.arange(50_000)))
    assert stats.kstest(numbers.ravel(), "uniform").pvalue > ALARM
    assert stats.pearsonr(numbers[0, 1:], numbers[0, :-1]).pvalue > ALARM
    assert stats.pearsonr(numbers[0], numbers[1]).pvalue > ALARM


def test_the_process_opens_as_many_clusters_as_it_should():
    rng = np.random.default_rng(0)
    opened = [model.sample_clusters(rng, 30, 2.0).max() + 1 for _ in range(2000)]
    assert stats.ttest_1samp(opened, sum(2 / (2 + seen) for seen in range(30))).pvalue > ALARM


def test_point_estimates_recover_what_was_sampled_over_views_of_any_sizes():
    lengths = np.random.default_rng(0).integers(0, 600, (90, 3))
    corpus = model.sample_corpus(
        np.random.default_rng(1), lengths, [7, 2, 19], 3, alpha=2.0, clusters=np.arange(90) % 3
    )
    np.testing.assert_array_equal([corpus.views.view(view).sum(1) for view in range(3)], lengths.T)
    tokens = lay_out(corpus.views)
    state = init(tokens, corpus.clusters[:, None], corpus.topics[:, None], make_priors(3, 3, 1, n_clusters=3))
    phi = model.word_distributions(state.counts, state.priors, tokens.word_views, tokens.view_sizes)
    np.testing.assert_allclose(model.topic_proportions(state.counts, state.priors)[:3, :, 0], corpus.theta, atol=0.02)
    np.testing.assert_allclose(phi[:28, :, 0].T, corpus.phi, atol=0.04)


def test_no_document_is_padded_to_the_longest():
    counts = np.ones((1000, 1), int)
    counts[0] = 1_000_000
    assert len(lay_out(Views.stack([counts])).words) == round_up(1_000_999) < 1.5 * 1_000_999


def test_views_check_their_sizes():
    with pytest.raises(ValueError, match="3 columns"):
        Views(Views.stack([np.ones((2, 3))]).counts, (2, 2))
