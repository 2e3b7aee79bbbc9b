"""Training steps for JMVAE-RNN: Adam on the dense weights, row-wise Adagrad on the table, stepwise EM on the topics."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jax import Array

from crosstopic.inference.keywords.network.batches import LAYOUT, Batch
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.sharding import WHOLE, mesh
from crosstopic.models.jmvae import gathered
from crosstopic.models.jmvae_rnn import JMVAERNN, Architecture, Losses, Table


class Rates(NamedTuple):
    """Step sizes, and the weights of the loss's terms beside the first keyword's."""

    dense: float
    table: float
    topics: float
    topic_weight: float
    later_weight: float

    @classmethod
    def of(cls, *, paper: bool, factor: float = 1.0, topic_weight: float | None = None) -> "Rates":
        """The tuned ones, with the step sizes times `factor`. For the `paper`, both weights are 1, as in eq. 4."""
        topics, later = (1.0, 1.0) if paper else (TUNING.topic_weight, TUNING.later_weight)
        weight = topics if topic_weight is None else float(topic_weight)
        return cls(factor * TUNING.dense_rate, factor * TUNING.table_rate, TUNING.topic_rate, weight, later)


class Weights(NamedTuple):
    """A network's arrays, split by how they are trained."""

    table: Any
    dense: Any
    statistics: Any


class NetworkState(NamedTuple):
    weights: Weights
    moments: Any  # Adam's
    squares: Array  # each table row's sum of squared gradients
    steps: Array


# On one flat vector, or XLA would compile several kernels for each array.
_ADAM = optax.flatten(optax.chain(optax.clip_by_global_norm(1e4), optax.scale_by_adam()))


def _split(network: JMVAERNN) -> tuple[Any, Weights]:
    graph, *states = nnx.split(network, Table, nnx.Param, nnx.BatchStat)
    return graph, Weights(*(nnx.to_pure_dict(state) for state in states))


@lru_cache(None, typed=True)
def abstract_state(architecture: Architecture) -> tuple[Any, Weights]:
    """The network's graph and the shapes of its weights."""
    return _split(nnx.eval_shape(lambda: architecture.build(nnx.Rngs(0))))


def assemble(architecture: Architecture, weights: Weights) -> JMVAERNN:
    """The Flax module with these weights."""
    network: JMVAERNN = nnx.merge(abstract_state(architecture)[0], *weights, copy=True)
    return network


@partial(jax.jit, static_argnums=0)
def init(architecture: Architecture, topic_counts: Array, key: Array) -> NetworkState:
    """Random weights, and topics that start from these words × topics counts."""
    network = architecture.build(nnx.Rngs(key))
    network.topics.update(topic_counts, 1.0)
    weights = _split(network)[1]
    return NetworkState(weights, _ADAM.init(weights.dense), jnp.zeros(architecture.n_rows), jnp.zeros((), jnp.int32))


def _on_devices[T](function: Callable[[Batch, Any], T], axis: str | None) -> Callable[[Batch, Any], T]:
    """`function` on each device's part of a batch, and on all of its other argument. It must give the same on all."""
    on_each = partial(jax.shard_map, mesh=mesh(), in_specs=(LAYOUT, WHOLE), out_specs=WHOLE, check_vma=False)
    return on_each(function) if axis else function


def _summed[T](tree: T, axis: str | None) -> T:
    return jax.lax.psum(tree, axis) if axis else tree


@partial(jax.jit, static_argnums=(0, 5), donate_argnums=1)
def step(
    architecture: Architecture, state: NetworkState, batch: Batch, rates: Rates, key: Array, axis: str | None = None
) -> tuple[NetworkState, Losses]:
    """Lower −ELBO + L_RNN on one batch. (Eq. 4 adds the ELBO itself, which would lower the likelihood.)

    Along a mesh's `axis`, each device takes its part of the records, and all make the same update. They exchange the
    gradients of the dense weights, of the topics and of the bags' sums, and never the table's.
    """
    return _on_devices(partial(_step, architecture, axis), axis)(batch, (state, rates, key))


def _step(
    architecture: Architecture, axis: str | None, batch: Batch, given: tuple[NetworkState, Rates, Array]
) -> tuple[NetworkState, Losses]:
    state, rates, key = given
    table = state.weights.table["table"]
    beta = assemble(architecture, state.weights).topics()

    def loss(dense: Any, sums: Array, beta: Array) -> tuple[Array, tuple[Losses, Any]]:
        network = assemble(architecture, state.weights._replace(dense=dense))
        noise = jax.random.fold_in(key, state.steps)
        losses = network.losses(sums, beta, batch.parts, batch.tokens, batch.targets, noise, axis)
        total = losses.first + rates.later_weight * losses.later + weight * (losses.words + losses.divergence)
        return total, (losses, _split(network)[1].statistics)

    weight = jnp.maximum(rates.topic_weight, 1e-9)
    gradients = jax.grad(loss, (0, 1, 2), has_aux=True)
    (dense, sums, to_beta), (losses, statistics) = gradients(state.weights.dense, batch.bags.times(table), beta)
    dense, to_beta, losses = _summed((dense, to_beta, losses), axis)

    gradient = batch.transposed.times(gathered(sums, axis))
    squares = state.squares.at[batch.rows].add(jnp.sum(gradient**2, 1), mode="drop")
    rate = rates.table * jax.lax.rsqrt(squares.at[batch.rows].get(mode="clip") + TUNING.table_damping)
    table = table.at[batch.rows].add(-rate[:, None] * gradient, mode="drop")

    updates, moments = _ADAM.update(dense, state.moments)
    dense = optax.apply_updates(state.weights.dense, jax.tree.map(lambda update: -rates.dense * update, updates))

    network = assemble(architecture, Weights({"table": table}, dense, statistics))
    # β ∂ log p(x) / ∂β is the expected number of times that each topic produced each word.
    network.topics.update(-beta * to_beta / weight, rates.topics)
    return NetworkState(_split(network)[1], moments, squares, state.steps + 1), losses
