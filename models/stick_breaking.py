"""The cluster model in NumPyro, with a truncated stick. It shares no code with the collapsed model, which it checks."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import logsumexp


def break_stick(fractions: Array) -> Array:
    """Cluster proportions π, from the fraction of what is left that each takes. The last cluster takes the rest."""
    left = jnp.cumprod(jnp.concatenate([jnp.ones(1), 1 - fractions]))
    return jnp.concatenate([fractions, jnp.ones(1)]) * left


def cluster_model(
    counts: Sequence[Array],
    n_topics: int,
    truncation: int = 10,
    alpha: float | None = 0.1,
    beta: float | None = 1.0,
    gamma: float | None = 1.0,
    points: Array | None = None,
    kappa: float = 0.0,
) -> None:
    """The generative story of the paper's section 3, with each document's cluster and each token's topic summed out.

    Args:
        counts: documents × words for each view, dense or as `jax.experimental.sparse` arrays.
        truncation: the most clusters. The stick left beyond them averages (γ / (1 + γ)) ** truncation.
        alpha, beta, gamma: None infers one, under a Gamma(1, 1) prior.
        points: document × dimension, of length 1: von Mises-Fisher about their cluster's direction, with `kappa`.

    The site `responsibilities` is document × cluster: p(s_d | π, θ, φ, μ, the document).
    """

    def given(name: str, value: float | None) -> Array:
        return jnp.asarray(numpyro.sample(name, dist.Gamma(1.0, 1.0)) if value is None else value)

    concentration, smoothing = given("gamma", gamma), given("alpha", alpha)
    with numpyro.plate("breaks", truncation - 1):
        fractions = numpyro.sample("fractions", dist.Beta(1.0, concentration))
    pi = numpyro.deterministic("pi", break_stick(fractions))
    with numpyro.plate("clusters", truncation):
        theta = numpyro.sample("theta", dist.Dirichlet(jnp.full(n_topics, smoothing)))

    log_odds = jnp.log(pi)
    if points is not None:
        with numpyro.plate("directions", truncation):  # a normal vector's direction is uniform
            normal = numpyro.sample("normal", dist.Normal(jnp.zeros(points.shape[1]), 1.0).to_event(1))
        mu = numpyro.deterministic("mu", normal / jnp.linalg.norm(normal, axis=1, keepdims=True))
        log_odds = log_odds + kappa * points @ mu.T
    for view, view_counts in enumerate(counts):
        word_prior = dist.Dirichlet(jnp.full(view_counts.shape[1], given(f"beta_{view}", beta)))
        with numpyro.plate(f"topics_{view}", n_topics):
            phi = numpyro.sample(f"phi_{view}", word_prior)
        log_odds = log_odds + view_counts @ jnp.log(theta @ phi).T

    log_likelihood = logsumexp(log_odds, axis=1, keepdims=True)
    numpyro.deterministic("responsibilities", jnp.exp(log_odds - log_likelihood))
    numpyro.factor("words", log_likelihood.sum())
