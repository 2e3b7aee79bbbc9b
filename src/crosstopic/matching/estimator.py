"""The estimator that clusters documents and matches the clusters across languages."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from crosstopic.io.documents import document_columns
from crosstopic.io.model_files import Saved, write_model
from crosstopic.io.sources import Reader, word_list
from crosstopic.io.tables import own_index
from crosstopic.matching import nearest, outputs, saving
from crosstopic.matching.analysis import Analysis
from crosstopic.matching.diagnostics import as_tree
from crosstopic.matching.documents import Documents, document_batches, gather
from crosstopic.matching.evaluation import evaluate
from crosstopic.matching.languages import identified_counts
from crosstopic.matching.model import MatcherModel, Prediction, level_columns
from crosstopic.matching.settings import MatcherSettings
from crosstopic.models.views import Floats, Ints
from crosstopic.parameters import check_number, check_tokeniser, named_columns, plain, read_once
from crosstopic.progress import counted, log, progress_bars
from crosstopic.report.notebooks import Shown, known_language, to_pyldavis
from crosstopic.text.encoders import encoder_name
from crosstopic.text.identification import tell_languages
from crosstopic.text.rules import WordRules
from crosstopic.text.words import Tokeniser


def _shown(assignments: pd.DataFrame) -> pd.DataFrame:
    """With no cluster as a missing value."""
    clusters = assignments.filter(regex="^cluster")
    return assignments.assign(**clusters.astype("Int64").mask(clusters < 0))


class ClusterMatcher(Analysis, Shown, ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Find groups of documents, and which groups correspond across languages (Iwata, Hirao and Ueda).

    Documents are a table with `text` and `language`, or with `id, language, item, count`; `Path`s of files and
    folders; or a dict from each language to its texts, table or count matrix. A text with no language is identified.

    Args:
        n_clusters: a number; "steadiest", for a few broad clusters whose count is chosen; or "dp", for the Dirichlet
            process. "auto" is the first of those words, and under `method="paper"` the process. Finer levels follow
            wherever the documents bear them.
        n_topics: a number, or "fewest" that predict held-out words. "auto" is the fewest, and 10 for the paper.
        method: "gibbs", "variational" (EM), "paper" (Algorithm 1 as printed), or "auto": by the corpus's size.
        n_sweeps: exactly so many. By default the chains run until they converge or their budget ends.
        alpha, beta, gamma: the model's hyperparameters. By default they are inferred.
        blind: use no string that two languages share.
        links: documents that belong together, as a file or table with `language_a, id_a, language_b, id_b`.
        dictionary: a file or table with one column for each language.
        text_column, language_column, id_column: by default found by their usual names.
        label_column: has labels for some documents, which name and guide the clusters.
        embedding_column: has a vector for each document, from any multilingual encoder.
        encoder: the name or folder of a sentence-transformers model that makes those vectors (the extra `encoder`).
        tokeniser: a function from a text to its words, in place of the built-in splitting and stemming.
        stop_words: more words to leave out, as a list or a file.
        encoding: of text files that are not Unicode. By default it is detected.
        save_draws: keep every draw of every document's cluster, for `to_arviz`.
        verbose: show progress on standard error.

    Attributes:
        labels_: each document's cluster, in input order, or −1 if it has no usable word.
        assignments_, clusters_, subclusters_, topics_, tree_: the tables that `crosstopic match` writes.
        columns_: the columns that were named for the fit. New tables need not have them.
        summary_: settings, versions, counts and diagnostics.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        n_topics: int | str = "auto",
        method: str = "auto",
        n_chains: int = 4,
        n_sweeps: int | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        gamma: float | None = None,
        blind: bool = False,
        links: Any = None,
        dictionary: Any = None,
        text_column: str | None = None,
        language_column: str | None = None,
        id_column: str | None = None,
        label_column: str | None = None,
        embedding_column: str | None = None,
        encoder: str | Path | None = None,
        tokeniser: Tokeniser | None = None,
        stop_words: Collection[str] | Path | None = None,
        encoding: str | None = None,
        save_draws: bool = False,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_topics = n_topics
        self.method = method
        self.n_chains = n_chains
        self.n_sweeps = n_sweeps
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.blind = blind
        self.links = links
        self.dictionary = dictionary
        self.text_column = text_column
        self.language_column = language_column
        self.id_column = id_column
        self.label_column = label_column
        self.embedding_column = embedding_column
        self.encoder = encoder
        self.tokeniser = tokeniser
        self.stop_words = stop_words
        self.encoding = encoding
        self.save_draws = save_draws
        self.random_state = random_state
        self.verbose = verbose

    def _reader(self, labels: Iterable[str | None], fitted: Mapping[str, str]) -> Reader:
        given = {role: name for role, name in named_columns(self).items() if fitted.get(role) != name}
        return Reader(document_columns(given, fitted, filter(None, labels), self.embedding_column), self.encoding)

    def _training(self, documents: Any) -> Documents:
        split, reader = WordRules(self.tokeniser).tokenise, self._reader([self.label_column], {})
        read = gather(document_batches(documents, reader, None, split, encoder_name(self.encoder)))
        read.check_columns(self.label_column, self.embedding_column)
        tell_languages(identified_counts(read.table), "document")
        return read

    def fit(self, documents: Any, y: object = None, *, checkpoint: str | Path | None = None) -> Self:
        """Cluster and match. `y` is ignored: labels that are to guide the fit go in `label_column`.

        EM keeps its state in the file `checkpoint`, and the same fit goes on from it.
        """
        from crosstopic.matching import pipeline
        from crosstopic.matching.preparing import Given

        settings = MatcherSettings.of(self.get_params(deep=False))
        # One BLAS thread, since the order of its sums would otherwise depend on the cores, and so would the clusters.
        with progress_bars(self.verbose) as report, threadpool_limits(1, "blas"):
            report("Reading", 0, 0)
            rules = WordRules(self.tokeniser, word_list(self.stop_words, self.encoding))
            given, path = (
                Given(self.links, self.dictionary, rules, self.encoding),
                Path(checkpoint) if checkpoint else None,
            )
            self._fitted(pipeline.fit(self._training(documents), given, settings, path, report))
        if (index := own_index(documents)) is not None and len(index) == len(self.labels_):
            self.assignments_.index = index
        return self

    def fit_transform(self, documents: Any, y: object = None, **options: Any) -> Floats:
        documents = read_once(documents)
        return self.fit(documents, **options).transform(documents)

    def _fitted(self, model: MatcherModel) -> Self:
        self.model_, self.summary_, self.languages_ = model, model.summary, model.vectoriser.languages
        self.labels_ = model.assignments["cluster"].to_numpy(np.int64, copy=True)
        self.assignments_, self.clusters_, self.topics_ = _shown(model.assignments), model.clusters, model.topic_table()
        self.subclusters_ = model.subclusters
        self.n_clusters_, self.n_topics_ = len(model.numbers), model.topics.theta.shape[1]
        self.tree_, self.columns_ = model.tree_table(), named_columns(self)
        return self

    def _batches(self, documents: Any, labels: Iterable[str | None] = ()) -> Iterator[Documents]:
        check_is_fitted(self)
        check_tokeniser(self.model_.vectoriser.lexicon.analysis == "tokens", self.tokeniser)
        encoder = encoder_name(self.encoder) if self.model_.mixture and self.model_.mixture.space.pretrained else None
        split = replace(self.model_.vectoriser.lexicon.rules, tokeniser=self.tokeniser).tokenise
        shares = dict.fromkeys(self.languages_, 1 / len(self.languages_))
        return document_batches(documents, self._reader(labels, self.columns_), shares, split, encoder)

    def _read(self, documents: Any, labels: Iterable[str | None] = ()) -> Documents:
        read = gather(self._batches(documents, labels), self.languages_)
        tell_languages(identified_counts(read.table), "document")
        return read

    def _placed(self, batches: Iterable[Documents]) -> Iterator[tuple[Documents, Prediction]]:
        """Texts stream. The rows of a document of counts may be anywhere, so those are read whole."""
        parts, unknown, unplaced, identified = iter(batches), set[str](), 0, Counter[str]()
        for part in parts:
            read = gather([part] if part.amounts is None else [part, *parts], self.languages_)
            placed = self.model_.place(collection := self.model_.encode(read))
            unknown |= set(read.table["language"][collection.languages < 0])
            unplaced += int((placed.clusters < 0).sum())
            identified += identified_counts(read.table)
            yield read, placed
        tell_languages(identified, "document")
        if names := ", ".join(sorted(unknown)):
            log.warning("The model has no %s, so only shared strings place those documents.", names)
        if unplaced:
            log.warning("There is no cluster for %s with no word that the model knows.", counted(unplaced, "document"))

    def predict_proba(self, documents: Any) -> Floats:
        """Document × cluster. A document with no known word has zeros."""
        return np.vstack([placed.probabilities for _, placed in self._placed(self._batches(documents))])

    def predict(self, documents: Any) -> Ints:
        """Each document's likeliest cluster, or −1 if it has no known word."""
        return np.concatenate([placed.clusters for _, placed in self._placed(self._batches(documents))])

    def assign(self, documents: Any) -> Iterator[pd.DataFrame]:
        """Tables of `id, language, cluster, probability` and any `cluster_2`, …, a batch at a time."""
        index, done = own_index(documents), 0
        for read, (_, probabilities, clusters, finer, _) in self._placed(self._batches(documents)):
            best = np.where(probabilities.any(1), probabilities.max(1), np.nan)
            names, done = read.table[["id", "language"]], done + len(read)
            if index is not None and read.amounts is None:
                names = names.set_axis(index[done - len(read) : done])
            yield _shown(names.assign(cluster=clusters, probability=best, **level_columns(finer)))

    def transform(self, documents: Any) -> Floats:
        """Document × topic: expected topic proportions, which mean the same in every language."""
        return np.vstack(
            [placed.fitted @ self.model_.topics.theta for _, placed in self._placed(self._batches(documents))]
        )

    def get_feature_names_out(self, input_features: object = None) -> Any:
        check_is_fitted(self)
        return np.array([f"topic{topic}" for topic in range(self.n_topics_)], object)

    def evaluate(
        self, documents: Any, y: Iterable[Any] | None = None, label_column: str | None = None
    ) -> dict[str, Any]:
        """The paper's scores, against `y` or a column's labels: by default the fitted one, `label` or `category`."""
        read = self._read(documents, [label_column] if label_column else [self.label_column, "label", "category"])
        return evaluate(self.model_, read, read.table["label"] if y is None else y, label_column or "label")

    def score(self, documents: Any, y: Iterable[Any] | None = None) -> float:
        """F against the labels `y`. Without them, the log likelihood for each token."""
        if y is not None:
            return float(self.evaluate(documents, y)["f"])
        read = self._read(documents)
        likelihood = self.model_.log_likelihood(self.model_.encode(read))
        return np.nan if likelihood is None else likelihood

    def top_words(self, n_words: int) -> pd.DataFrame:
        """`topics_`, with so many words for each topic and language."""
        check_is_fitted(self)
        check_number("n_words", n_words, Integral, 1)
        return self.model_.topic_table(n_words)

    def coarsen(self, n_clusters: int) -> Ints:
        """For each cluster, its group when the tree is cut into so many. Index it with `labels_`."""
        check_is_fitted(self)
        check_number("n_clusters", n_clusters, Integral, 1, self.n_clusters_)
        groups, whole = np.full(self.model_.n_clusters, -1), n_clusters == self.n_clusters_
        groups[self.model_.numbers] = np.arange(n_clusters) if whole else cut_tree(self.model_.tree, n_clusters)[:, 0]
        return groups

    def nearest(self, documents: Any, limit: int = 3) -> pd.DataFrame:
        """For each of the documents, the nearest of them in each other language."""
        check_number("limit", limit, Integral, 1)
        return nearest.nearest_documents(self._read(documents), self.model_, limit)

    def translations(self, documents: Any, limit: int = 3) -> pd.DataFrame:
        """Likely translations of each language's commoner words, by the company that they keep."""
        check_number("limit", limit, Integral, 1)
        return nearest.word_translations(self._read(documents), self.model_, limit)

    def to_arviz(self) -> Any:
        """The draws as ArviZ takes them: an `xarray.DataTree`."""
        check_is_fitted(self)
        return as_tree(self.model_.trace, self.model_.views)

    def to_pyldavis(self, language: str) -> Any:
        """One language's topics for `pyLDAvis.display` or `pyLDAvis.save_html`, under their numbers here."""
        check_is_fitted(self)
        language = known_language(language, self.languages_)
        sizes = self.model_.lengths[self.languages_.index(language)] @ self.model_.topics.theta
        words = self.model_.vectoriser.lexicon.own[language].words
        return to_pyldavis(self.model_.word_distributions()[language] * sizes, words)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        rows = (parts := self.clusters_).itertuples()
        cells = [f"{p.words} ({counted(p.documents, 'document')}, confidence {p.confidence:.2f})" for p in rows]
        title = f"ClusterMatcher: {counted(self.n_clusters_, 'cluster')} of {len(self.labels_)} documents"
        return title, parts.assign(cell=cells).pivot(index="cluster", columns="language", values="cell")

    def save(self, path: str | Path) -> None:
        """Write the model, atomically. The links, the dictionary's file and the tokeniser are not kept."""
        check_is_fitted(self)
        parameters = plain(self.get_params(deep=False), without=("links", "dictionary", "encoder"))
        parameters |= {"stop_words": list(self.model_.vectoriser.lexicon.rules.added) or None}
        parameters |= {"random_state": self.summary_["settings"]["seed"], "encoder": encoder_name(self.encoder)}
        write_model(path, saving.to_saved(self.model_, parameters))

    @classmethod
    def from_saved(cls, saved: Saved, folder: Path | None = None) -> Self:
        model = saving.from_saved(saved)
        return cls(**saved.details["parameters"])._fitted(outputs.with_folder(model, folder) if folder else model)
