"""What is added to a candidate's log odds: a logistic regression, and one hidden layer for what that leaves."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from scipy import special

from crosstopic.inference.keywords.blending import logistic
from crosstopic.inference.keywords.blending.logistic import Evidence
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.models.views import Floats

_BATCH = 1024  # candidates
_OPTIMISER = optax.chain(optax.scale_by_adam(), optax.add_decayed_weights(0.1))


def _hidden(layers: tuple[Any, Any], table: Any) -> Any:
    return (table @ layers[0]).clip(0) @ layers[1]


@jax.jit
def _step(layers: Any, moments: Any, batch: tuple[Array, ...], rate: float) -> tuple[Any, Any]:
    def loss(layers: Any) -> Array:
        table, right, offset, share, importance = batch
        return jnp.mean(importance * optax.sigmoid_binary_cross_entropy(offset + share * _hidden(layers, table), right))

    updates, moments = _OPTIMISER.update(jax.grad(loss)(layers), moments, layers)
    return jax.tree.map(lambda layer, update: layer - rate * update, layers, updates), moments


class Correction(NamedTuple):
    """Its weights are for the features `names`, less their `mean` and over their `scale`.

    It holds for records whose overlap in keywords with the learned ones is at least `least_overlap`.
    """

    names: list[str]
    mean: Floats
    scale: Floats
    linear: Floats
    inner: Floats
    outer: Floats
    least_overlap: float = 0.0

    @classmethod
    def fit(cls, names: list[str], table: Floats, right: Floats, offset: Floats, share: Floats, n_records: int) -> Self:
        """For log odds of `offset + share × correction`. Both parts stay near zero where the records are few."""
        varies = (spread := table.std(0)) > 1e-6
        mean, scale = table.mean(0) * varies, spread + np.where(varies, 0.05, 1).astype(np.float32)
        table, rng = (table - mean) / scale, np.random.default_rng(0)
        linear = logistic.fit(table * share[:, None], right, offset, TUNING.ridge).astype(np.float32)
        offset = offset + share * (table @ linear)

        # Most candidates are plainly wrong. Those are drawn less often, and count for more.
        chances = np.minimum(np.maximum(right, 20 * special.expit(offset, dtype=float) + 0.02), 1)
        arrays = table, right, offset, share, np.float32(chances.mean() / chances)
        inner = rng.standard_normal((len(names), TUNING.hidden_units), np.float32) * np.float32(len(names) ** -0.5)
        layers, n_steps = (inner, np.zeros(TUNING.hidden_units, np.float32)), n_records // 2
        moments = _OPTIMISER.init(layers)
        for done, rows in enumerate(rng.choice(len(right), (n_steps, _BATCH), p=chances / chances.sum())):
            layers, moments = _step(
                layers, moments, tuple(array[rows] for array in arrays), 0.01 * (1 - done / n_steps)
            )
        return cls(names, mean, scale, linear, np.asarray(layers[0]), np.asarray(layers[1]))

    def __call__(self, evidence: Evidence) -> Floats:
        """Records × candidates."""
        table, added = (evidence.table(self.names) - self.mean) / self.scale, np.zeros(evidence.shortlist.valid.shape)
        added[evidence.shortlist.valid] = table @ self.linear + _hidden((self.inner, self.outer), table)
        return added
