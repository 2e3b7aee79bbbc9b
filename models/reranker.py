"""The small network that turns the candidates' features, the RNN's included, into each keyword's probability."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from crosstopic.models.keyword_decoder import IMPOSSIBLE


class Features(NamedTuple):
    """Arrays with a row for each record. The anchors are its first few candidates.

    Attributes:
        candidates: records × candidates × features.
        pairs: records × candidates × anchors × features.
        record: records × features.
        prior: records × candidates, the log odds before any training.
        valid: records × candidates; false for padding.
    """

    candidates: Any
    pairs: Any
    record: Any
    prior: Any
    valid: Any


class Reranker(nnx.Module):
    """Two passes. The first weighs each candidate against the best of its list.

    The second also asks how the candidate goes with the keywords that the first believes in. Both correct the prior,
    and start at no correction, so that a handful of records is enough for a sensible ranking.
    """

    def __init__(self, n_features: int, n_pair: int, n_record: int, rngs: nnx.Rngs, width: int = 64) -> None:
        self.mean = nnx.BatchStat(jnp.zeros(n_features))
        self.scale = nnx.BatchStat(jnp.ones(n_features))
        self.first = nnx.Linear(n_features, width, rngs=rngs)
        self.first_context = nnx.Linear(n_features + n_record, width, rngs=rngs)
        self.first_output = nnx.Linear(width, 1, kernel_init=nnx.initializers.zeros, rngs=rngs)
        self.second = nnx.Linear(width, width, rngs=rngs)
        self.second_messages = nnx.Linear(2 * n_pair + 2, width, rngs=rngs)
        self.second_context = nnx.Linear(width + 1, width, rngs=rngs)
        self.second_output = nnx.Linear(width, 1, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def __call__(self, features: Features) -> Array:
        """Each candidate's log odds."""
        candidates, pairs, record, prior = (jnp.asarray(array, jnp.float32) for array in features[:4])
        padding = IMPOSSIBLE * ~features.valid
        candidates = jnp.clip((candidates - self.mean[...]) / self.scale[...], -12, 12)
        best = jnp.max(jnp.where(features.valid[..., None], candidates, -12), 1)
        context = self.first_context(jnp.concatenate([0.3 * best, record], -1))
        hidden = nnx.relu(self.first(candidates) + context[:, None])
        first = prior + self.first_output(hidden)[..., 0]

        belief = jax.lax.stop_gradient(first) + padding
        probability, log_share = jax.nn.sigmoid(belief), jax.nn.log_softmax(belief)
        n_candidates, n_anchors = pairs.shape[1:3]
        weights = probability[:, None, :n_anchors] * (1 - jnp.eye(n_candidates, n_anchors))
        messages = sum(pairs[:, :, anchor] * weights[:, :, anchor, None] for anchor in range(n_anchors))
        mean = messages / (weights.sum(-1, keepdims=True) + 0.05)
        standing = jnp.stack([jnp.exp(log_share), jnp.maximum(log_share, -12) / 8], -1)
        pooled = jnp.einsum("rc,rcw->rw", jnp.exp(log_share), hidden)
        context = self.second_context(jnp.concatenate([pooled, jnp.log1p(probability.sum(1, keepdims=True))], -1))
        heard = self.second_messages(4 * jnp.concatenate([messages, mean, standing], -1))
        second = first + self.second_output(nnx.relu(self.second(hidden) + heard + context[:, None]))[..., 0]
        return jnp.add(second, padding)
