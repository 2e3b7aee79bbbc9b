"""Swap two clusters, two topics, or both, in one language alone: the way out of a wrong match."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from crosstopic.inference.matching.state import GibbsState, Tokens, recounted
from crosstopic.models.clusters import Counts, Priors, log_joint, log_rising


def _renumbered(counts: Counts, clusters: Array, topics: Array) -> Counts:
    """New cluster ℓ of chain c is the old `clusters[ℓ, c]`, and likewise for topics."""
    moved = jnp.take_along_axis(counts.cluster_topic_counts, clusters[:, None], axis=0)
    by_topic = (moved, counts.word_topic_counts, counts.view_topic_counts)
    sizes = jnp.take_along_axis(counts.cluster_sizes, clusters, axis=0)
    sums = jax.tree.map(lambda sums: jnp.take_along_axis(sums, clusters[:, None], axis=0), counts.cluster_sums)
    return Counts._make([sizes, *(jnp.take_along_axis(values, topics[None], axis=1) for values in by_topic), sums])


def _transposed(key: Array, order: Array, limit: Array | int) -> Array:
    """Each chain's order with two of its first `limit` places exchanged, which may be one and the same."""
    a, b = jax.random.randint(key, (2, order.shape[1]), 0, limit)
    places = jnp.arange(len(order))[:, None]
    return jnp.take_along_axis(order, jnp.where(places == a, b, jnp.where(places == b, a, places)), axis=0)


def log_numberings(cluster_sizes: Array, priors: Priors) -> Array:
    """The log of the ways to put a partition in the slots that there are. Eq. 2 is for all of them together."""
    used = (cluster_sizes > 0).sum(0)
    return jnp.where(priors.n_clusters > 0, 0, log_rising(len(cluster_sizes) - used + 1, used))


def swap_language(key: Array, state: GibbsState, tokens: Tokens, n_proposals: int = 16) -> GibbsState:
    """Pick a language, and make Metropolis proposals to renumber its documents' clusters and its tokens' topics.

    A document's language is the first view that it fills.
    """
    priors, (capacity, n_topics, n_chains) = state.priors, state.counts.cluster_topic_counts.shape
    language_key, key = jax.random.split(key)
    languages = tokens.word_views[tokens.words[jnp.cumsum(tokens.lengths) - tokens.lengths]]
    language = languages[jax.random.randint(language_key, (), 0, tokens.n_documents)]
    chosen = (languages == language) & (jnp.arange(len(languages)) < tokens.n_documents)
    part = recounted(state, tokens, chosen).counts
    rest = jax.tree.map(jnp.subtract, state.counts, part)

    def combined(orders: tuple[Array, Array]) -> Counts:
        counts: Counts = jax.tree.map(jnp.add, rest, _renumbered(part, *orders))
        return counts

    def log_density(orders: tuple[Array, Array]) -> Array:
        counts = combined(orders)
        joint = log_joint(counts, priors, tokens.word_views, tokens.view_sizes)
        return joint - log_numberings(counts.cluster_sizes, priors)

    def propose(carry: tuple[Array, Array, Array], key: Array) -> tuple[tuple[Array, Array, Array], Array]:
        keys, limit = jax.random.split(key, 3), jnp.where(priors.n_clusters > 0, priors.n_clusters, capacity)
        orders = _transposed(keys[0], carry[0], limit), _transposed(keys[1], carry[1], n_topics)
        density = log_density(orders)
        accepted = jnp.log(jax.random.uniform(keys[2], (n_chains,))) < density - carry[2]
        return jax.tree.map(lambda new, old: jnp.where(accepted, new, old), (*orders, density), carry), accepted

    same = jnp.tile(jnp.arange(capacity)[:, None], n_chains), jnp.tile(jnp.arange(n_topics)[:, None], n_chains)
    (clusters, topics, _), accepted = lax.scan(propose, (*same, log_density(same)), jax.random.split(key, n_proposals))

    new_clusters = jnp.take_along_axis(jnp.argsort(clusters, axis=0), state.clusters, axis=0)
    new_topics = jnp.take_along_axis(jnp.argsort(topics, axis=0), state.topics.astype(jnp.int32), axis=0)
    new_counts = jnp.take_along_axis(state.document_topic_counts, topics[None], axis=1)
    return state._replace(
        topics=jnp.where(chosen[tokens.documents, None], new_topics.astype(state.topics.dtype), state.topics),
        clusters=jnp.where(chosen[:, None], new_clusters, state.clusters),
        document_topic_counts=jnp.where(chosen[:, None, None], new_counts, state.document_topic_counts),
        counts=combined((clusters, topics)),
    ).accepted("swaps", accepted.mean(0))
