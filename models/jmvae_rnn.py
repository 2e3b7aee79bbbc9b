"""JMVAE-RNN: the topic model and the keyword decoder as one network, and its loss."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from crosstopic.models import jmvae
from crosstopic.models.jmvae import Encoder, Gaussian, Parts, TopicDecoder, WordCounts, gathered, own_rows, unit
from crosstopic.models.keyword_decoder import IMPOSSIBLE, KeywordDecoder


class Architecture(NamedTuple):
    """What fixes the network's shapes.

    Attributes:
        n_rows: rows of the table of vectors, which has words, authors and keywords.
        view_sizes: the number of words that each view's topics cover.
        theta_only: the keyword decoder sees θ alone, as in the paper, and not the encoder's hidden layer too.
        log_theta: it sees the logarithm of θ, in which the weak topics count too.
    """

    n_rows: int
    n_sources: int
    view_sizes: tuple[int, ...]
    n_topics: int
    theta_only: bool = False
    width: int = 256
    memory: int = 64
    alpha: float = 0.2
    log_theta: bool = False

    def build(self, rngs: nnx.Rngs) -> "JMVAERNN":
        """The network. A subclass that builds another, with a part replaced, is trained by the same code."""
        return JMVAERNN(self, rngs)


class Targets(NamedTuple):
    """Two steps of each record's keyword sequence, the first and a random later one, over a sample of the keywords.

    Attributes:
        log_shares: for each sampled keyword, its log share of the training records.
        log_inclusion: its log probability of being in the sample. Padding has a large value.
        chosen: records × steps, the keywords before the later step, as places in the sample, or -1.
        records, places: the batch's (record, keyword) pairs.
        first, later: each pair's weight as a target of either step. `later` is -1 for a keyword already chosen.
        takers: for each pair, its record's place in `continuing`.
        continuing: the records whose later step has a keyword to find. The others need no softmax for it.
        ends: each record's weight for the end mark as the later step's target.
    """

    log_shares: Array
    log_inclusion: Array
    chosen: Array
    records: Array
    places: Array
    first: Array
    later: Array
    takers: Array
    continuing: Array
    ends: Array


class Losses(NamedTuple):
    """Sums over a batch, in nats."""

    first: Array
    later: Array
    words: Array
    divergence: Array


class Table(nnx.Param[Array]):
    """A parameter of which one step changes only a few rows."""


class JMVAERNN(nnx.Module):
    """The paper's figure 2. Parts and keywords both enter as weighted sums of rows of `table`."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        self.architecture = architecture
        width, n_topics = architecture.width, architecture.n_topics
        self.table = Table(jax.random.uniform(rngs(), (architecture.n_rows, width), minval=-1) * 0.5 * width**-0.5)
        self.encoder = Encoder(architecture.n_sources, width, n_topics, architecture.alpha, rngs)
        self.topics = TopicDecoder(architecture.view_sizes, n_topics)
        self.from_theta = nnx.Linear(n_topics, width, rngs=rngs)
        self.decoder = KeywordDecoder(width, architecture.memory, rngs)

    def record_vectors(self, hidden: Array, z: Array) -> Array:
        """What the keyword decoder sees of each record, whose θ is the softmax of z.

        It is given q's mean, in training too. A draw is mostly the prior's noise wherever a topic is weak.
        """
        topics = self.from_theta(z - z.mean(-1, keepdims=True) if self.architecture.log_theta else jax.nn.softmax(z))
        return unit(topics if self.architecture.theta_only else hidden + 0.1 * topics)

    def encode(self, sums: Array, parts: Parts, n_records: int) -> tuple[Array, Gaussian]:
        """Each record's vector and q(z), with no noise. θ is the softmax of q's mean."""
        hidden, posterior = self.encoder(sums, parts, n_records, training=False)
        return self.record_vectors(hidden, posterior.mean), posterior

    def losses(
        self,
        sums: Array,
        beta: Array,
        parts: Parts,
        tokens: WordCounts,
        targets: Targets,
        key: Array | None,
        axis: str | None = None,
    ) -> Losses:
        """The terms of eq. 4, as losses: −ELBO is `words + divergence`, and L_RNN is `first + later`.

        `sums` has a row for each part and then for each sampled keyword. Without a key there is no noise.
        Along a mesh's `axis`, each device has some of the records and of the sample, and gives its own records' losses.
        """
        n_records, n_parts = len(targets.ends), len(parts.records)
        hidden, posterior = self.encoder(sums[:n_parts], parts, n_records, training=key is not None, axis=axis)
        theta, divergences = self.proportions(hidden, posterior, key, axis)
        keywords, shares, inclusion = (gathered(array, axis) for array in (unit(sums[n_parts:]), *targets[:2]))
        targets = targets._replace(log_shares=shares, log_inclusion=inclusion)
        first, later = self.keyword_losses(self.record_vectors(hidden, posterior.mean), keywords, targets)
        present = jnp.zeros(n_records).at[parts.records].max(parts.records >= 0)
        return Losses(first, later, self.word_loss(theta, beta, tokens, key), jnp.sum(present * divergences))

    def proportions(
        self, hidden: Array, posterior: Gaussian, key: Array | None, axis: str | None
    ) -> tuple[Array, Array]:
        """Each record's θ, which is a draw if there is a key, and its divergence from the prior, eq. 2."""
        z = posterior.mean
        if key is not None:
            z += jnp.sqrt(posterior.variance) * own_rows(jax.random.normal(key, gathered(z, axis).shape), axis)
        return jax.nn.softmax(z), jmvae.kl_divergence(posterior, self.encoder.prior)

    def word_loss(self, theta: Array, beta: Array, tokens: WordCounts, key: Array | None) -> Array:
        """The negative of eq. 3. The key is for decoders that have noise of their own."""
        return -jmvae.log_likelihood(theta, beta, tokens)

    def keyword_losses(self, records: Array, keywords: Array, targets: Targets) -> tuple[Array, Array]:
        """Sampled softmax cross-entropy of both steps. Dividing by the inclusion probability undoes the sampling."""
        decoder, takers = self.decoder, targets.takers
        bias = decoder.bias(targets.log_shares) - targets.log_inclusion

        def cross_entropy(query: Array, owners: Array, weights: Array, mask: Array | float) -> Array:
            logits = query @ keywords.T + bias
            return jnp.sum(weights * (jax.nn.logsumexp(logits + mask, -1)[owners] - logits[owners, targets.places]))

        first, _ = decoder.query(records, decoder.start(len(records)))
        state = decoder.read(decoder.inputs(keywords)[targets.chosen], targets.chosen >= 0)
        later, end = decoder.query(records, state)
        later = later[targets.continuing]
        mask = jnp.zeros((len(later), len(keywords))).at[takers, targets.places].add(IMPOSSIBLE * (targets.later < 0))
        going_on = jnp.maximum(targets.later, 0)
        stopping = targets.ends @ jax.nn.softplus(-end) + going_on @ jax.nn.softplus(end)[targets.records]
        later_loss = cross_entropy(later, takers, going_on, mask) + stopping
        return cross_entropy(first, targets.records, targets.first, 0.0), later_loss
