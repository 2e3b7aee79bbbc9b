"""Metropolis updates of α, β and γ, each under a Gamma(1, 1) prior: the paper's future work."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from crosstopic.inference.matching.state import GibbsState, Tokens
from crosstopic.models.clusters import Priors, log_cluster_prior, log_topic_likelihood, log_word_likelihood

STEPS = 2


class Learned(NamedTuple):
    """Which hyperparameters are inferred. The others keep their values."""

    alpha: bool = True
    beta: bool = True
    gamma: bool = True


def log_hyperprior(value: Array) -> Array:
    """The Gamma(1, 1) density of a value, as a density of its logarithm."""
    return jnp.log(value) - value


def metropolis(key: Array, log_likelihood: Callable[[Array], Array], value: Array, scale: Array) -> tuple[Array, Array]:
    """Random walks on the logarithms of independent values, and the share of each one's steps that were accepted.

    Cauchy steps also cross a wide gap quickly.
    """

    def step(carry: tuple[Array, Array], chance: Array) -> tuple[tuple[Array, Array], Array]:
        current, density = carry
        # The first step stays where it is, and so finds the density there.
        proposal = current * jnp.exp(jnp.isfinite(density) * scale * jnp.tan(jnp.pi * (chance[0] - 0.5)))
        proposed = log_likelihood(proposal) + log_hyperprior(proposal)
        # Beyond 1e±9 the prior has no mass that matters, and float32 no precision.
        accepted = (jnp.log(chance[1]) < proposed - density) & (proposal > 1e-9) & (proposal < 1e9)
        return (jnp.where(accepted, proposal, current), jnp.where(accepted, proposed, density)), accepted

    chances = jax.random.uniform(key, (1 + STEPS, 2, *value.shape))
    (value, _), accepted = lax.scan(step, (value, jnp.full_like(value, -jnp.inf)), chances)
    return value, accepted[1:].mean(0)


def sample_hyperparameters(key: Array, state: GibbsState, tokens: Tokens, learned: Learned) -> GibbsState:
    """Update each chain's α (one for all topics), γ and β (one for each view). The counts make them independent."""
    counts, priors = state.counts, state.priors
    if not any(learned):
        return state

    def unpacked(values: Array) -> Priors:
        alpha = jnp.broadcast_to(values[0], priors.alpha.shape) if learned.alpha else priors.alpha
        return priors._replace(alpha=alpha, gamma=values[1], beta=values[2:])

    def log_likelihood(values: Array) -> Array:
        proposed = unpacked(values)
        topics = log_topic_likelihood(counts.cluster_topic_counts, proposed.alpha)
        words = jnp.zeros_like(proposed.beta)
        if learned.beta:
            words = log_word_likelihood(counts, proposed.beta, tokens.word_views, tokens.view_sizes)
        return jnp.vstack([topics, log_cluster_prior(counts.cluster_sizes, proposed), words])

    # A value's posterior is about as narrow as one over the root of the counts that are in use.
    word_cells = jnp.minimum(tokens.view_sizes[:, None, None], counts.view_topic_counts).sum(1)
    cells = jnp.vstack([(counts.cluster_topic_counts > 0).sum((0, 1)), (counts.cluster_sizes > 0).sum(0), word_cells])
    free = jnp.array([learned.alpha, learned.gamma, *[learned.beta] * len(priors.beta)])[:, None]
    values = jnp.vstack([priors.alpha[0], priors.gamma, priors.beta])
    values, accepted = metropolis(key, log_likelihood, values, free * 1.5 / jnp.sqrt(1 + cells))
    return state._replace(priors=unpacked(values)).accepted("hyperparameters", (accepted * free).sum(0) / free.sum())
