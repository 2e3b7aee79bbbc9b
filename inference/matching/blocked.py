"""The blocked Gibbs sweep: a document's cluster and all its tokens' topics in one step, with θ, φ and μ collapsed.

Eq. 6 holds a document's topics, which were drawn to suit its cluster, so under it a long document never leaves. Here
the cluster is drawn by all but the words, and the topics are then drawn afresh from eq. 5, one token after another.
The product of eq. 5's normalisers is the document's likelihood with its topics summed out, except that each token's
term depends on the topics before it. Accepting by the ratio of the new product to the old makes the step exact
(Rosenbluth's weights).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from crosstopic.inference.matching.gibbs import cluster_rows, cluster_streams, count_document, overflows, race
from crosstopic.inference.matching.state import GibbsState, Tokens
from crosstopic.inference.xla import add, one_kernel, read, stream, uniform, write

type _Carry = tuple[GibbsState, Array, Array, Array]  # and the proposed topics, the next token, and the acceptances


class _Growing(NamedTuple):
    """The counts that a document's tokens change as they go in or out, with the chain as the last axis."""

    by_word: Array  # word × topic: N_mkv
    by_view: Array  # view × topic: N_mk
    by_topic: Array  # topic: the change so far


def _counted(counts: _Growing, word: Array, view: Array, topic: Array, by: int) -> _Growing:
    def in_chain(chain: Array, counts: _Growing) -> _Growing:
        k = read(topic, chain)
        by_word, by_view = add(counts.by_word, by, word, k, chain), add(counts.by_view, by, view, k, chain)
        return _Growing(by_word, by_view, add(counts.by_topic, by, k, chain))

    counted: _Growing = lax.fori_loop(0, len(topic), in_chain, counts)
    return counted


def _accumulated(weights: Array, threshold: Array) -> tuple[Array, Array]:
    """The sum of the weights, which are topic × chain, and the topic at which it passes the threshold."""

    def with_topic(k: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        return carry[0] + read(weights, k), jnp.where(carry[0] < threshold, k, carry[1])

    start = jnp.zeros_like(threshold), jnp.zeros(threshold.shape, jnp.int32)
    found: tuple[Array, Array] = lax.fori_loop(0, len(weights), with_topic, start, unroll=4)
    return found


def log_acceptance(new: Array, old: Array) -> Array:
    """From the logs of the two Rosenbluth weights."""
    return new - old


@one_kernel
def _sample_documents(seeds: tuple[Array, Array, Array], state: GibbsState, tokens: Tokens) -> tuple[GibbsState, Array]:
    old_topics, old_clusters, priors = state.topics, state.clusters, state.priors
    zeros, no_tokens = jnp.zeros_like(priors.gamma), jnp.zeros(priors.alpha.shape, jnp.int32)

    def locate(token: Array) -> tuple[Array, Array]:
        return (word := read(tokens.words, token)), read(tokens.word_views, word)

    def weights_of(counts: _Growing, in_cluster: Array, token: Array) -> Array:
        """Eq. 5, topic × chain. `in_cluster` is N_ℓk + α before any change."""
        word, view = locate(token)
        beta, size = read(priors.beta, view), read(tokens.view_sizes, view)
        in_topic = (read(counts.by_word, word) + beta) / (read(counts.by_view, view) + beta * size)
        return (in_cluster + counts.by_topic) * in_topic

    def at_document(document: Array, carry: _Carry) -> _Carry:
        state, proposals, start, n_accepted = carry
        length, old, counts = read(tokens.lengths, document), read(old_clusters, document), state.counts
        in_old = cluster_rows(counts.cluster_topic_counts, old) + priors.alpha
        old_total = _accumulated(in_old, zeros)[0]

        def take_out(done: Array, carry: tuple[_Growing, Array]) -> tuple[_Growing, Array]:
            token = start + length - 1 - done
            growing = _counted(carry[0], *locate(token), read(old_topics, token), -1)
            total = _accumulated(weights_of(growing, in_old, token), zeros)[0]
            return growing, carry[1] + jnp.log(total / (old_total - 1 - done))

        growing = _Growing(counts.word_topic_counts, counts.view_topic_counts, no_tokens)
        growing, old_weight = lax.fori_loop(0, length, take_out, (growing, zeros))
        counts = count_document(counts, tokens, document, old, -growing.by_topic, -1)

        first, odds = race(seeds[0], counts, priors, tokens, document)
        new, full = first + jnp.argmax(odds, axis=0), state.full | overflows(counts, priors, tokens)
        in_new = cluster_rows(counts.cluster_topic_counts, new) + priors.alpha
        new_total = _accumulated(in_new, zeros)[0]

        def put_in(done: Array, carry: tuple[_Growing, Array, Array]) -> tuple[_Growing, Array, Array]:
            token = start + done
            total = _accumulated(weights := weights_of(carry[0], in_new, token), zeros)[0]
            topic = _accumulated(weights, total * uniform(seeds[1], token))[1]
            weight = carry[1] + jnp.log(total / (new_total + done))
            return _counted(carry[0], *locate(token), topic, 1), weight, write(carry[2], topic, token)

        growing = growing._replace(by_topic=no_tokens)
        growing, new_weight, proposals = lax.fori_loop(0, length, put_in, (growing, zeros, proposals))
        accepted = jnp.log(uniform(seeds[2], document)) < log_acceptance(new_weight, old_weight)

        def settle(token: Array, carry: tuple[_Growing, Array]) -> tuple[_Growing, Array]:
            topic = jnp.where(accepted, proposal := read(proposals, token), read(old_topics, token))
            growing = _counted(_counted(carry[0], *locate(token), proposal, -1), *locate(token), topic, 1)
            return growing, write(carry[1], topic, token)

        growing, topics = lax.fori_loop(start, start + length, settle, (growing, state.topics))
        cluster = jnp.where(accepted, new, old)
        counts = count_document(counts, tokens, document, cluster, growing.by_topic, 1)
        state = state._replace(
            topics=topics,
            clusters=write(state.clusters, cluster, document),
            document_topic_counts=write(state.document_topic_counts, growing.by_topic, document),
            counts=counts._replace(word_topic_counts=growing.by_word, view_topic_counts=growing.by_view),
            full=full,
        )
        return state, proposals, start + length, n_accepted + accepted

    # New values go to second arrays: XLA copies an array at each step of a loop that both reads and writes it.
    blank = state._replace(topics=jnp.zeros_like(old_topics), clusters=jnp.zeros_like(old_clusters))
    carry = blank, jnp.zeros_like(old_topics), jnp.int32(0), zeros
    state, *_, n_accepted = lax.fori_loop(0, tokens.n_documents, at_document, carry)
    return state, n_accepted


def sample_documents(key: Array, state: GibbsState, tokens: Tokens) -> GibbsState:
    """Draw each document's cluster and topics together, one document after another."""
    keys, chains = jax.random.split(key, 3), state.priors.gamma.shape
    seeds = cluster_streams(keys[0], state, tokens), stream(keys[1], chains), stream(keys[2], chains)
    state, n_accepted = _sample_documents(seeds, state, tokens)
    return state.accepted("documents", n_accepted / tokens.n_documents)
