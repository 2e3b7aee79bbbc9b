"""Training and running the reranker. Its loss is the log loss, so its outputs are probabilities."""

from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax import Array

from crosstopic.inference.keywords.early_stopping import Row
from crosstopic.inference.keywords.network.predictor import batch_size
from crosstopic.inference.keywords.reranking.features import CANDIDATE, PAIR, RECORD
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.models.reranker import Features, Reranker
from crosstopic.models.views import Bools, Floats, Ints

BATCH = 32
_SIZES = len(CANDIDATE), len(PAIR), len(RECORD)


class RerankerState(NamedTuple):
    """`average` is a running average of the parameters. It is what gets used."""

    parameters: Any
    average: Any
    statistics: Any
    moments: Any
    steps: Array


def _optimiser() -> Any:
    return optax.flatten(optax.chain(optax.clip_by_global_norm(5.0), optax.adam(TUNING.reranker_rate)))


@cache
def abstract_state() -> tuple[Any, Any, Any]:
    """The reranker's graph, and the shapes of its parameters and of its statistics."""
    reranker = nnx.eval_shape(lambda: Reranker(*_SIZES, nnx.Rngs(0)))
    graph, *states = nnx.split(reranker, nnx.Param, nnx.BatchStat)
    return graph, nnx.to_pure_dict(states[0]), nnx.to_pure_dict(states[1])


@jax.jit
def _log_odds(parameters: Any, statistics: Any, features: Features) -> Array:
    reranker: Reranker = nnx.merge(abstract_state()[0], parameters, statistics, copy=True)
    return reranker(features)


@jax.jit
def _init(mean: Array, scale: Array, key: Array) -> RerankerState:
    parameters = nnx.to_pure_dict(nnx.state(Reranker(*_SIZES, nnx.Rngs(key)), nnx.Param))
    statistics = {"mean": mean, "scale": scale}
    return RerankerState(parameters, parameters, statistics, _optimiser().init(parameters), jnp.zeros((), jnp.int32))


def init(features: Features, key: Array) -> RerankerState:
    every = slice(None, None, len(features.valid) // 2000 + 1)
    sample = features.candidates[every][features.valid[every]].astype(np.float32)
    sample = sample if len(sample) else np.zeros((1, sample.shape[1]), np.float32)
    state: RerankerState = _init(sample.mean(0), sample.std(0) + 0.05, key)
    return state


@jax.jit
def step(state: RerankerState, features: Features, right: Array) -> tuple[RerankerState, Array]:
    def loss(parameters: Any) -> Array:
        losses = optax.sigmoid_binary_cross_entropy(_log_odds(parameters, state.statistics, features), right)
        return jnp.sum(losses * features.valid) / len(right)

    value, gradient = jax.value_and_grad(loss)(state.parameters)
    updates, moments = _optimiser().update(gradient, state.moments, state.parameters)
    parameters = optax.apply_updates(state.parameters, updates)
    average = optax.incremental_update(parameters, state.average, jnp.maximum(5 / (state.steps + 5), 0.002))
    return RerankerState(parameters, average, state.statistics, moments, state.steps + 1), value


def log_odds(parameters: Any, statistics: Any, features: Features) -> Floats:
    """Records × candidates, for at most `CHUNK` records."""
    n = len(features.valid)
    rows = slice(None) if n == batch_size(n) else np.arange(batch_size(n)) % n
    single = [np.asarray(array[rows], np.float32) for array in features[:-1]]  # or halves would compile it again
    return np.asarray(_log_odds(parameters, statistics, Features._make([*single, features.valid[rows]])))[:n]


def train_epoch(state: RerankerState, features: Features, right: Bools, order: Ints) -> tuple[RerankerState, Row]:
    """A step for each `BATCH` of the records in `order`."""
    losses = []
    for rows in np.resize(order, (-(-len(order) // BATCH), BATCH)):
        state, loss = step(state, Features(*(array[rows] for array in features)), right[rows].astype(np.float32))
        losses.append(loss)
    return state, {"training": float(np.mean(jax.device_get(losses), dtype=float))}


def validate(state: RerankerState, features: Features, right: Bools, records: Ints) -> Row:
    total = 0.0
    for rows in np.array_split(records, -(-len(records) // BATCH)):
        odds = log_odds(state.average, state.statistics, Features(*(array[rows] for array in features)))
        total += float(np.sum(np.logaddexp(0, np.where(right[rows], -odds, odds)) * features.valid[rows]))
    return {"validation": total / len(records), "loss": total / len(records)}
