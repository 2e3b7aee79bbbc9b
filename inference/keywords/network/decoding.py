"""From the RNN to keywords: each keyword's probability over sampled paths, and the most probable set by beam search."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from crosstopic.inference.keywords.network.steps import Weights, assemble
from crosstopic.models.jmvae_rnn import Architecture
from crosstopic.models.keyword_decoder import IMPOSSIBLE, next_log_probabilities

_PATH_STEPS = 12


@partial(jax.jit, static_argnums=(0, 6))
def path_probabilities(
    architecture: Architecture,
    weights: Weights,
    records: Array,
    given: Array,
    keywords: Array,
    shares: Array,
    n_paths: int,
) -> Array:
    """Records × keywords: the probability that the RNN's sequence has the keyword, after those `given`, or -1.

    Each path adds up the probabilities of its steps, and not only what it drew. Every record gets the same random
    numbers, so that its result does not depend on its batch.
    """
    decoder = assemble(architecture, weights).decoder
    inputs, bias, shape = decoder.inputs(keywords), decoder.bias(shares), (len(records), n_paths)

    def step(carry: tuple[Array, Array, Array, Array], key: Array) -> tuple[Any, None]:
        state, chosen, alive, total = carry
        query, end = decoder.query(records[:, None], state)
        log_next, log_end = next_log_probabilities(query @ keywords.T + bias + IMPOSSIBLE * chosen, end)
        first = ~chosen.any(-1)  # a record has at least one keyword
        log_next = jnp.where(first[..., None], jax.nn.log_softmax(log_next), log_next)
        total += jnp.mean(alive[..., None] * jnp.exp(log_next) * ~chosen, 1)
        drawn = jnp.argmax(log_next + jax.random.gumbel(key, log_next.shape[1:]), -1)
        chosen |= drawn[..., None] == jnp.arange(len(keywords))
        return (decoder.step(state, inputs[drawn]), chosen, alive * (1 - jnp.exp(log_end) * ~first), total), None

    present = (given >= 0) & (given < len(keywords))
    state, chosen = decoder.read(inputs[given], present), (given[..., None] == jnp.arange(len(keywords))).any(1)
    state, chosen = (jnp.repeat(array[:, None], n_paths, 1) for array in (state, chosen))
    start = state, chosen, jnp.ones(shape), jnp.zeros((len(records), len(keywords)))
    return jnp.minimum(jax.lax.scan(step, start, jax.random.split(jax.random.key(0), _PATH_STEPS))[0][3], 1)


def beam_search(
    gains: Callable[..., tuple[Array, Array]],
    advance: Callable[..., Array],
    state: Array,
    n_candidates: int,
    width: int,
) -> Array:
    """One record's non-empty set of candidates with the highest score, as a mask.

    A set is spelled in the candidates' order, so that no two beams hold the same one.

    Args:
        gains: from beams' states and masks to the log probabilities of adding each candidate, and of stopping.
        advance: from beams' states and the candidates added to their next states.
    """
    places = jnp.arange(n_candidates)

    def hopeful(carry: tuple[Array, ...]) -> Array:
        _, _, _, scores, _, best_score, n_steps = carry
        return (n_steps <= n_candidates) & (scores > best_score).any()

    def step(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        states, chosen, last, scores, best, best_score, n_steps = carry
        adding, stopping = gains(states, chosen)
        finished = scores + stopping + IMPOSSIBLE * (last < 0)
        best = jnp.where(finished.max() > best_score, chosen[finished.argmax()], best)
        extended = scores[:, None] + adding + IMPOSSIBLE * (places <= last[:, None])
        scores, kept = jax.lax.top_k(extended.ravel(), width)
        beams, last = jnp.divmod(kept, n_candidates)
        chosen = chosen[beams] | (places == last[:, None])
        best_score = jnp.maximum(best_score, finished.max())
        return advance(states[beams], last), chosen, last, scores, best, best_score, n_steps + 1

    none = jnp.zeros((width, n_candidates), bool)
    scores = IMPOSSIBLE * (jnp.arange(width) > 0)
    start = jnp.tile(state, (width, 1)), none, jnp.full(width, -1), scores, none[0], jnp.float32(IMPOSSIBLE / 2)
    first: tuple[Array, ...] = (*start, jnp.int32(0))
    return jax.lax.while_loop(hopeful, step, first)[4]


@partial(jax.jit, static_argnums=0)
def best_sets(
    architecture: Architecture, weights: Weights, records: Array, keywords: Array, shares: Array, valid: Array
) -> Array:
    """Records × candidates: the RNN's most probable sequence. The candidates must come most frequent first."""
    decoder = assemble(architecture, weights).decoder

    def search(record: Array, candidates: Array, shares: Array, valid: Array) -> Array:
        inputs, padding = decoder.inputs(candidates), IMPOSSIBLE * ~valid

        def gains(states: Array, chosen: Array) -> tuple[Array, Array]:
            query, end = decoder.query(record, states)
            logits = query @ candidates.T + decoder.bias(shares) + padding + IMPOSSIBLE * chosen
            log_next, log_end = next_log_probabilities(logits, end)
            return log_next + padding, log_end

        return beam_search(gains, lambda states, at: decoder.step(states, inputs[at]), decoder.start(), len(valid), 4)

    return jax.vmap(search)(records, keywords, shares, valid)
