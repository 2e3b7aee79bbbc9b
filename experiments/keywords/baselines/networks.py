"""JMVAE, ProdLDA and SB-VAE, as JMVAE-RNN without its RNN and with one part changed. LDA-VAE is JMVAE of one source."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jax.scipy.special import digamma

from crosstopic.models.jmvae import Gaussian, Parts, WordCounts
from crosstopic.models.jmvae_rnn import JMVAERNN, Architecture, Targets

_NODES = 32


class JMVAE(JMVAERNN):
    """Keywords are only the last of the views that the topics reconstruct."""

    def keyword_losses(self, records: Array, keywords: Array, targets: Targets) -> tuple[Array, Array]:
        return jnp.zeros(()), jnp.zeros(())

    def word_probabilities(self, theta: Array) -> Array:
        """Records × the words of all views."""
        return theta @ self.topic_words().T

    def topic_words(self) -> Array:
        """Words × topics."""
        return self.topics()


class ProdLDA(JMVAE):
    """Srivastava and Sutton, 2017: softmax(θβ) in place of θ softmax(β), with batch norm and with dropout on θ."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        super().__init__(architecture, rngs)
        n_words = sum(architecture.view_sizes)
        small = nnx.initializers.normal(0.02)  # or chance would outweigh what is learned in a topic's top words
        self.product = nnx.Linear(architecture.n_topics, n_words, use_bias=False, kernel_init=small, rngs=rngs)
        self.norm = nnx.BatchNorm(n_words, momentum=0.9, use_scale=False, rngs=rngs)

    def _log_probabilities(self, theta: Array, *, training: bool) -> Array:
        # Adam moves a weight by its rate in a step, so the shift is scaled up to reach the words' log frequencies.
        logits = self.norm(self.product(theta), use_running_average=not training) + 9 * self.norm.bias[...]  # type: ignore[index]
        views = jnp.split(logits, np.cumsum(self.architecture.view_sizes)[:-1], 1)
        return jnp.concatenate([jax.nn.log_softmax(view) for view in views], 1)

    def word_loss(self, theta: Array, beta: Array, tokens: WordCounts, key: Array | None) -> Array:
        if key is not None:
            theta *= jax.random.bernoulli(jax.random.fold_in(key, 1), 0.8, theta.shape) / 0.8
        return -tokens.counts @ self._log_probabilities(theta, training=key is not None)[tokens.records, tokens.words]

    def word_probabilities(self, theta: Array) -> Array:
        return jnp.exp(self._log_probabilities(theta, training=False))

    def topic_words(self) -> Array:
        """Those of a record that has one topic alone. Under batch norm, the weights' own sizes mean nothing."""
        return self.word_probabilities(jnp.eye(self.architecture.n_topics)).T


def kumaraswamy(a: Array, b: Array, u: Array) -> Array:
    """The log of v = (1 − u^(1/b))^(1/a), which is a draw if u is uniform."""
    return jax.nn.log1mexp(-jnp.log(u) / b) / a


def kumaraswamy_divergence(a: Array, b: Array, concentration: float, u: Array) -> Array:
    """KL from Beta(1, α₀). E log(1 − v) is a mean over the first axis of `u`, since its series is off for small b."""
    rest = jax.nn.log1mexp(jnp.maximum(-kumaraswamy(a, b, u), 1e-30)).mean(0)
    own = (1 - 1 / a) * (-np.euler_gamma - digamma(b) - 1 / b) + jnp.log(a * b) - (b - 1) / b
    return own - jnp.log(concentration) - (concentration - 1) * rest


class SBVAE(JMVAE):
    """Nalisnick and Smyth, 2017: θ from stick-breaking with Kumaraswamy fractions. α₀ is a fifth of the topics."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        super().__init__(architecture, rngs)
        self.layer = nnx.Linear(architecture.width, architecture.width, rngs=rngs)
        self.head = nnx.Linear(architecture.width, 2 * architecture.n_topics - 2, rngs=rngs)

    def proportions(
        self, hidden: Array, posterior: Gaussian, key: Array | None, axis: str | None
    ) -> tuple[Array, Array]:
        concentration = max(self.architecture.n_topics / 5, 1)
        logs = self.head(nnx.relu(self.layer(hidden * hidden.shape[1] ** 0.5)))
        a, b = jnp.split(jnp.exp(4 * jnp.tanh(logs / 16)), 2, -1)
        b *= concentration
        nodes = (jnp.arange(_NODES)[:, None, None] + 0.5) / _NODES
        u = nodes if key is None else jax.random.uniform(key, (1, *a.shape), minval=1e-4, maxval=1 - 1e-4)
        fractions = jnp.clip(jnp.exp(kumaraswamy(a, b, u)).mean(0), 1e-12, 1 - 1e-6)
        left = jnp.exp(jnp.cumsum(jnp.log1p(-jnp.pad(fractions, [(0, 0), (1, 0)])), 1))
        theta = left * jnp.pad(fractions, [(0, 0), (0, 1)], constant_values=1)
        return theta, kumaraswamy_divergence(a, b, concentration, u).sum(1)

    def encode(self, sums: Array, parts: Parts, n_records: int) -> tuple[Array, Gaussian]:
        hidden, posterior = self.encoder(sums, parts, n_records, training=False)
        return hidden, posterior._replace(mean=jnp.log(self.proportions(hidden, posterior, None, None)[0] + 1e-30))


@cache
def variant(network: type[JMVAE]) -> type[Architecture]:
    """Architectures that the product's training builds as this network."""
    return type(network.__name__, (Architecture,), {"build": lambda self, rngs: network(self, rngs)})
