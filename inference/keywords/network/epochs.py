"""The network's epochs over one split of the training records."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import jax
import jax.numpy as jnp
import numpy as np

from crosstopic.inference.keywords.bags import Bags
from crosstopic.inference.keywords.early_stopping import Patience, Row
from crosstopic.inference.keywords.metrics import ranking_scores
from crosstopic.inference.keywords.network import steps
from crosstopic.inference.keywords.network.batches import LAYOUT, Batcher, Examples
from crosstopic.inference.keywords.network.predictor import CHUNK, Predictor, table_descriptions, table_inputs
from crosstopic.inference.keywords.network.seeding import seed_topics
from crosstopic.inference.keywords.network.steps import NetworkState
from crosstopic.inference.sharding import AXIS, WHOLE, all_values, local, shard
from crosstopic.inference.sparse import lookup
from crosstopic.models.jmvae_rnn import Architecture, Losses
from crosstopic.models.views import Floats, Ints, Sparse, Views

_LEAST_STEPS = 16  # a small collection is gone through several times in one epoch
_MOST_VALIDATION = 3072
_MOST_SHOWN = 3_000_000  # records, over all epochs
LEAST_SHARED = 256  # a smaller batch takes longer to share among devices than to work through on one


@dataclass(frozen=True)
class TrainingSet:
    """The training records, and the network that is to learn from them.

    Attributes:
        keywords: records × keywords. Those that have records come first.
        labels: keywords × words.
        embedded: the words that have a row in the network's table.
    """

    bags: Bags
    views: Views
    keywords: Sparse
    labels: Sparse
    embedded: Ints
    architecture: Architecture

    @cached_property
    def inputs(self) -> Sparse:
        return table_inputs(self.bags.words, self.embedded, self.architecture.n_rows)

    @cached_property
    def batch_size(self) -> int:
        shown = min(self.bags.n_records, 2 * int(np.count_nonzero(np.diff(self.keywords.indptr))))
        return next((size for size in (512, 256, 128, 64) if shown >= 48 * size), 32)

    def counts(self, records: Ints) -> Floats:
        """How many of these records have each keyword that has a row in the table."""
        n_keywords = self.architecture.n_rows - len(self.embedded)
        return np.bincount(self.keywords[records].indices, minlength=n_keywords).astype(np.float32)


class Epochs:
    """Trains on the records `fitted`, and in each epoch on up to as many again that have no keywords.

    All randomness follows from `seed` and the epoch's number, so runs can resume.
    """

    def __init__(
        self, corpus: TrainingSet, fitted: Ints, rates: steps.Rates, seed: int, capacity: dict[str, int] | None = None
    ) -> None:
        self.corpus, self.fitted, self.rates, self.seed = corpus, fitted, rates, seed
        self.architecture, self.counts = corpus.architecture, corpus.counts(fitted)
        bags, self.unindexed = corpus.bags, np.flatnonzero(np.diff(corpus.keywords.indptr) == 0)
        descriptions = table_descriptions(corpus.labels, corpus.embedded, self.counts, self.architecture.n_rows)
        arrays = corpus.inputs, bags.starts, bags.sources, bags.languages, corpus.views, corpus.keywords, descriptions
        size, ordered = corpus.batch_size, self.architecture.theta_only
        n_devices = jax.device_count() if size >= LEAST_SHARED else 1
        self.axis = AXIS if n_devices > 1 else None
        self.batcher = Batcher(Examples(*arrays), self.counts, size, ordered, capacity, n_devices)

    @property
    def patience(self) -> Patience:
        """About a hundred steps without gain. θ alone is a narrow channel, which takes longer to learn.

        A very large collection gets fewer epochs: with many near copies, its held-out records would go on gaining.
        """
        steps = max(len(self.fitted) // self.corpus.batch_size, _LEAST_STEPS)
        epochs = 1 if steps > 100 else 2
        most = int(np.clip(_MOST_SHOWN // len(self.fitted), 3, 30))
        return Patience(2 * epochs, 0.003, 2 * most) if self.architecture.theta_only else Patience(epochs, 0.005, most)

    def start(self) -> NetworkState:
        corpus, rng = self.corpus, np.random.default_rng(self.seed)
        records = rng.permutation(self.fitted)[:100_000]
        topics = seed_topics(corpus.views.rows(records), corpus.keywords[records], self.architecture.n_topics, rng)
        state: NetworkState = steps.init(self.architecture, corpus.batch_size * topics, jax.random.key(self.seed))
        return state

    def predictor(self, state: NetworkState) -> Predictor:
        return Predictor(self.architecture, state.weights, self.corpus.embedded, self.corpus.labels, self.counts)

    def _row(self, losses: list[Losses], n_records: int) -> Row:
        """The first host's figures, since all hosts must stop together."""
        first, later, words, divergence = all_values((np.sum(np.array(losses, np.float64), 0) / n_records).tolist())[0]
        return {"keywords": first + later, "words": words, "divergence": divergence}

    def train(
        self, state: NetworkState, epoch: int, records: Ints, report: Callable[[int, int], None]
    ) -> tuple[NetworkState, Row]:
        rng, size = np.random.default_rng([self.seed, epoch]), self.corpus.batch_size
        batches: list[Ints] = []
        while len(batches) < _LEAST_STEPS:
            shown = np.r_[records, rng.permutation(self.unindexed)[: len(records)]]
            batches += np.array_split(rng.permutation(shown), -(-len(shown) // size))
        losses, key, state = list[Losses](), jax.random.key(self.seed), shard(state, WHOLE, self.axis)
        for done, rows in enumerate(batches, 1):
            batch = shard(self.batcher(rows, rng, noisy=True), LAYOUT, self.axis)
            # This waits for the last step, while this batch is ready.
            if losses and not np.isfinite(np.asarray(losses[-1])).all():
                break
            state, loss = steps.step(self.architecture, state, batch, self.rates, key, self.axis)
            losses.append(loss)
            report(done, len(batches))
        row = self._row(losses, sum(map(len, batches)))
        named = {f"training_{name}": value for name, value in row.items()}
        return local(state, self.axis), {"training": row["keywords"]} | named

    def validate(self, state: NetworkState, records: Ints) -> Row:
        """The losses of held-out records. The default stops by its ranking, which improves after its loss turns up."""
        records, rng = records[:_MOST_VALIDATION], np.random.default_rng(self.seed)
        batches = np.array_split(records, -(-len(records) // self.corpus.batch_size))
        measure = partial(steps.measure, self.architecture, shard(state.weights, WHOLE, self.axis))
        shards = (shard(self.batcher(rows, rng, noisy=False), LAYOUT, self.axis) for rows in batches)
        row = self._row([measure(batch, self.axis) for batch in shards], len(records))
        validation = row["keywords"]
        if not self.architecture.theta_only:
            predictor, allowed, scores = self.predictor(state), np.ones(len(self.counts), bool), []
            for rows in np.array_split(records, -(-len(records) // CHUNK)):
                ranked = predictor.propose(predictor.encode(self.corpus.bags.rows(rows)), allowed)[1][: len(rows), :10]
                hits = lookup(self.corpus.keywords, rows[:, None], ranked) > 0
                scores.append(ranking_scores(hits, np.diff(self.corpus.keywords.indptr)[rows], 10)["ndcg"])
            row["ndcg"] = all_values(float(np.concatenate(scores).mean()))[0]
            validation = 1 - row["ndcg"] + 0.001 * validation
        named = {f"validation_{name}": value for name, value in row.items()}
        return {"validation": validation, "loss": row["keywords"]} | named

    def catch_up(self, state: NetworkState, held: Ints, n_epochs: int, report: Callable[..., None]) -> NetworkState:
        """Show the held-out records as often as the others were shown, among enough of those that none is forgotten."""
        rng, others = np.random.default_rng(self.seed), np.setdiff1d(self.fitted, held)
        for epoch in range(max(n_epochs, 1)):
            records = np.concatenate([held, rng.permutation(others)[: max(len(held), 500)]])
            progress = partial(report, "Adding the held-out records")
            trained, row = self.train(jax.tree.map(jnp.copy, state), epoch, records, progress)
            if not np.isfinite(list(row.values())).all():
                break
            state = trained
        return state
