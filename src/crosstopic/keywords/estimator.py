"""The estimator that recommends keywords."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from crosstopic.inference.keywords.reranking.features import GROUPS
from crosstopic.io.model_files import Saved, write_model
from crosstopic.io.vocabulary import read_vocabulary
from crosstopic.keywords import evaluation, pipeline, saving
from crosstopic.keywords.model import RecommenderModel
from crosstopic.keywords.records import Records, as_records
from crosstopic.keywords.settings import RecommenderSettings
from crosstopic.keywords.suggesting import best_sets, suggestions
from crosstopic.models.views import Floats
from crosstopic.parameters import check_number, check_tokeniser, plain
from crosstopic.progress import log, progress_bars
from crosstopic.report.notebooks import Shown, check_language, to_pyldavis
from crosstopic.text.languages import language_key
from crosstopic.text.passages import AUTHORS
from crosstopic.text.words import Tokeniser


class KeywordRecommender(Shown, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Ranked keywords for records in any language, with JMVAE-RNN (Samatthiyadikun and Takasu).

    Records are a table, dicts, texts, or `Path`s of files. Their columns are `title`, `abstract`, `text` and `authors`,
    with `language` or a suffix such as `title_en`, and for training `keywords`.

    Args:
        vocabulary: the keywords' labels: a CSV, TSV or SKOS file, a table with `uri` and `label_<language>`, or a dict.
        n_topics: by default half the square root of the number of records, up to 100.
        min_records: keywords on fewer training records are never suggested. At 0, a label alone is enough.
        method: "auto", or "paper" for the published network, whose RNN sees θ alone and has no evidence.
        learning_rate: a factor on the network's step sizes.
        topic_weight: the weight of −ELBO beside the keywords' loss. By default 0.02, and 1 for the paper.
        evidence: the kinds that the reranker uses, out of "network", "rnn", "neighbours", "profiles" and "labels".
        tokeniser: a function from a text or label to its words, in place of the built-in splitting.
        verbose: show progress on standard error.

    Attributes:
        topics_: `topic, language, rank, word, probability`.
        keywords_: `keyword, notation, records`, for each keyword that can be suggested.
        history_: every epoch's losses, by stage.
        languages_: the languages of the training records, commonest first.
    """

    def __init__(
        self,
        *,
        vocabulary: Any = None,
        n_topics: int | None = None,
        min_records: int = 0,
        method: str = "auto",
        learning_rate: float = 1.0,
        topic_weight: float | None = None,
        evidence: Collection[str] = GROUPS,
        tokeniser: Tokeniser | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.vocabulary = vocabulary
        self.n_topics = n_topics
        self.min_records = min_records
        self.method = method
        self.learning_rate = learning_rate
        self.topic_weight = topic_weight
        self.evidence = evidence
        self.tokeniser = tokeniser
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        records: Any,
        y: Iterable[Any] | None = None,
        *,
        checkpoints: str | Path | None = None,
        resume: bool = False,
    ) -> Self:
        """Train on records with keywords, which are their `keywords` column or the lists in `y`.

        With `checkpoints`, a folder, each stage's best state is kept there, and `resume` goes on from it.
        """
        settings, vocabulary = RecommenderSettings.of(self.get_params(deep=False)), read_vocabulary(self.vocabulary)
        records, folder = as_records(records, y, labelled=True), Path(checkpoints) if checkpoints else None
        with progress_bars(self.verbose) as report:
            model = pipeline.fit(records, vocabulary, settings, folder, resume, report)
        self.model_ = saving.from_arrays(*saving.to_arrays(model))  # at the precision of its file
        return self

    @property
    def _model(self) -> RecommenderModel:
        check_is_fitted(self)
        if (analyser := self.model_.analyser).own_words and analyser.tokeniser is not self.tokeniser:
            self.model_ = replace(self.model_, analyser=replace(analyser, tokeniser=self.tokeniser))
        return self.model_

    @property
    def topics_(self) -> pd.DataFrame:
        return self._model.topic_words.table(self._model.analyser, self._model.predictor.beta)

    @property
    def keywords_(self) -> pd.DataFrame:
        model = self._model
        counts = np.pad(model.predictor.counts.astype(int), (0, len(model.allowed) - len(model.predictor.counts)))
        columns = {"keyword": model.vocabulary.keywords, "notation": model.vocabulary.notations, "records": counts}
        return pd.DataFrame(columns)[model.allowed].reset_index(drop=True)

    @property
    def history_(self) -> pd.DataFrame:
        return pd.DataFrame(self._model.history)

    @property
    def languages_(self) -> list[str]:
        return list(self._model.analyser.languages)

    def _read(self, records: Records, hint: str | None = None) -> Records:
        check_tokeniser(self._model.analyser.own_words, self.tokeniser)
        records = self._model.fitted_to(records, hint)
        for name in sorted(set(records.parts["language"]) - {*self.languages_, AUTHORS}):
            log.warning("Training had no records in %r, so only shared strings and labels speak for those.", name)
        return records

    def suggest(
        self,
        records: Any,
        limit: int = 10,
        threshold: float = 0.0,
        *,
        language: str | None = None,
        exclude: str | Iterable[str] = (),
        best_set: bool = False,
        reasons: bool = False,
    ) -> pd.DataFrame:
        """`id, rank, keyword, label, score`, indexed by the record's place in the input.

        Args:
            limit, threshold: at most this many keywords for each record, each with at least this probability.
            language: of the labels. By default each record's own.
            exclude: keywords never to suggest, or their labels.
            best_set: give only the record's most probable set of keywords.
            reasons: add `label_found`, `words` and `similar_records`.
        """
        check_number("limit", limit, Integral, 1)
        check_number("threshold", threshold, Real, 0, 1)
        model, language, records = self._model, language and language_key(language), as_records(records)
        records.check_ids()
        records = self._read(records, language)
        return suggestions(model, records, limit, threshold, language, exclude, best_set=best_set, reasons=reasons)

    def predict(self, records: Any) -> list[list[str]]:
        """Each record's most probable set of keywords, the likeliest keyword first."""
        return best_sets(self._model, self._read(as_records(records)))

    def transform(self, records: Any) -> Floats:
        """Records × topics: θ, in one space for all languages. A record with no known word has the prior's."""
        model = self._model
        blocks = model.blocks(self._read(as_records(records)))
        thetas = [np.asarray(found.theta)[: len(rows)] for block in blocks for rows, _, found in model.chunks(block)]
        return np.concatenate([np.zeros((0, model.predictor.architecture.n_topics), np.float32), *thetas])

    def fit_transform(self, records: Any, y: Iterable[Any] | None = None, **options: Any) -> Floats:
        records = as_records(records, y, labelled=True)  # read once: it may be a generator
        return self.fit(records, **options).transform(records)

    def evaluate(self, records: Any, y: Iterable[Any] | None = None) -> dict[str, Any]:
        """Precision, recall, F1 and nDCG at 1, 3, 5 and 10, the words' likelihood, and the topics' coherence.

        The keys are "overall", "languages", and "keywords" for the frequent and the rare ones.
        """
        return evaluation.evaluate(self._model, self._read(as_records(records, y, labelled=True)))

    def score(self, records: Any, y: Iterable[Any] | None = None) -> float:
        """The mean nDCG at 10."""
        return float(self.evaluate(records, y)["overall"]["ndcg@10"])

    def update_vocabulary(self, vocabulary: Any) -> Self:
        """Take a new version of the vocabulary, without training.

        Labels change, keywords that it no longer has are no longer suggested, and new ones are found by their labels.
        """
        self.model_ = self._model.with_vocabulary(read_vocabulary(vocabulary))
        return self

    def to_pyldavis(self, language: str) -> Any:
        """One language's topics for `pyLDAvis.display` or `pyLDAvis.save_html`, under their numbers here."""
        model = self._model
        check_language(language, self.languages_)
        view = model.topic_words.shown(model.analyser)[language]
        counts = np.split(model.predictor.topic_counts, np.cumsum(model.topic_words.sizes))[view]
        return to_pyldavis(counts, model.topic_words.spellings[view])

    def _overview(self) -> tuple[str, pd.DataFrame]:
        words = self.topics_.groupby(["topic", "language"])["word"].agg(lambda words: " ".join(words[:8])).unstack()
        return f"KeywordRecommender: {len(self.keywords_)} keywords from {len(self._model.record_ids)} records", words

    def report(self) -> str:
        """The HTML that `crosstopic report` writes."""
        from crosstopic.keywords.page import keyword_page

        return keyword_page(self._model)

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, which `crosstopic.load` opens."""
        details, arrays = saving.to_arrays(self._model)
        parameters = plain(self.get_params(deep=False), without=["vocabulary"])
        seed = parameters["random_state"] if isinstance(parameters["random_state"], int) else None
        parameters |= {"evidence": list(self.evidence), "random_state": seed}
        write_model(path, Saved("recommender", details | {"parameters": parameters}, arrays))

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """The recommender in a model file."""
        parameters, model = saved.details["parameters"], saving.from_arrays(saved.details, saved.arrays)
        vocabulary = model.vocabulary if any(model.vocabulary.labels) else None  # for a clone to train with
        recommender = cls(**parameters | {"evidence": tuple(parameters["evidence"]), "vocabulary": vocabulary})
        recommender.model_ = model
        return recommender
