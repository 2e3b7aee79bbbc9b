"""The neural topic models, trained by the loop, the batches and the optimiser that train JMVAE-RNN."""

from typing import cast

import jax.numpy as jnp
import numpy as np
from scipy import sparse

from crosstopic.inference.keywords.bags import Bags
from crosstopic.inference.keywords.early_stopping import Row, Run, early_stopping
from crosstopic.inference.keywords.network import steps
from crosstopic.inference.keywords.network.epochs import Epochs
from crosstopic.inference.keywords.network.predictor import CHUNK
from crosstopic.inference.keywords.network.training_set import TrainingSet
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.sparse import compact, indicator, unit_rows, with_values
from crosstopic.models.views import Floats, Views
from experiments.keywords.baselines.networks import JMVAE, variant
from experiments.keywords.protocol import Bagged, Fitted


def _bags(sources: list[sparse.csr_array], rarity: Floats) -> Bags:
    """A part for each source that a record fills, as TF-IDF."""
    n_records, stacked = sources[0].shape[0], compact(sparse.vstack(sources))
    filled = np.flatnonzero(np.diff(stacked.indptr))
    filled = filled[np.argsort(filled % n_records, kind="stable")]
    words, (numbers, records) = stacked[filled], np.divmod(filled, n_records)
    words = unit_rows(with_values(words, np.log1p(words.data) * rarity[words.indices]))
    none = sparse.csr_array((len(filled), 1))
    return Bags(words, none, none, none, none, records, numbers % 2, numbers // 2, numbers, n_records)


def _by_bound(row: Row, split: str) -> Row:
    """The figures that the loop goes by, as −ELBO."""
    bound = row[f"{split}_words"] + row[f"{split}_divergence"]
    return row | {split: bound} | ({"loss": bound} if "loss" in row else {})


def fit(train: Bagged, n_topics: int, seed: int, *, kind: type[JMVAE], joint: bool) -> Fitted:
    """A `joint` model has a view for each field and language, and any other has one for all words."""

    def sources(records: Bagged) -> list[sparse.csr_array]:
        return list(records.sources.values()) if joint else [records.merged()]

    n_records, n_keywords = train.keywords.shape
    rarity = np.log((n_records + 2) / (indicator(train.merged()).sum(0) + 1))
    columns = [np.unique(counts.indices) for counts in sources(train)]
    seen = [indicator(counts[:, own]) for counts, own in zip(sources(train), columns, strict=True)]
    views, n_words = Views.stack([*seen, TUNING.keyword_weight * train.keywords]), len(train.words)
    architecture = variant(kind)(n_words + n_keywords, len(columns), views.sizes, n_topics, theta_only=True)
    labels = compact(sparse.csr_array((n_keywords, n_words)))
    corpus = TrainingSet(_bags(sources(train), rarity), views, train.keywords, labels, np.arange(n_words), architecture)

    held, fitted = np.split(np.random.default_rng(seed).permutation(n_records), [n_records // 5])
    epochs = Epochs(corpus, fitted, steps.Rates.of(paper=False, topic_weight=1.0), seed)

    def epoch(state: steps.NetworkState, number: int) -> tuple[steps.NetworkState, Row]:
        state, row = epochs.train(state, number, fitted, lambda *_: None)
        return state, _by_bound(row, "training")

    def validate(state: steps.NetworkState) -> Row:
        return _by_bound(epochs.validate(state, held), "validation")

    # The bound is hundreds of nats, of which the words' frequencies alone explain most, so a smaller gain counts.
    for run in early_stopping(Run(epochs.start(), []), epoch, validate, epochs.patience._replace(gain=0.001)):  # noqa: B007
        pass
    predictor = epochs.predictor(epochs.catch_up(run.state, held, run.best_epoch, lambda *_: None))
    model = cast(JMVAE, steps.assemble(architecture, predictor.weights))

    def proportions(records: Bagged) -> Floats:
        bags = _bags(sources(records), rarity)
        chunks = np.split(np.arange(bags.n_records), range(CHUNK, bags.n_records, CHUNK))
        return np.vstack([np.asarray(predictor.encode(bags.rows(rows)).theta)[: len(rows)] for rows in chunks])

    def predict(records: Bagged) -> tuple[Floats, Floats]:
        theta = proportions(records)
        return theta, np.asarray(model.word_probabilities(jnp.asarray(theta))[:, -n_keywords:])

    top_words, blocks = {}, np.split(np.asarray(model.topic_words()), views.offsets[1:])
    for language in train.languages:
        view, beta = list(train.sources).index(("abstract", language)) * joint, np.zeros((n_words, n_topics))
        beta[columns[view]] = blocks[view]
        top_words[language] = train.top_words(language, beta)
    return Fitted(proportions(train), predict, top_words, tuple(run.history))
