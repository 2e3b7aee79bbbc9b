"""Training, from records to a model.

The scorer must learn how far to trust the network and the nearest records on records that neither has seen. So a
fifth is held out, both are built on the rest, and the scorer learns from their evidence on that fifth. Then both
take in the held-out records too.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.errors import InputError
from crosstopic.inference.keywords.early_stopping import Patience, Row, Run, early_stopping
from crosstopic.inference.keywords.network import steps
from crosstopic.inference.keywords.network.epochs import Epochs, TrainingSet
from crosstopic.inference.keywords.reranking import training
from crosstopic.inference.keywords.reranking.candidates import CandidateGenerator
from crosstopic.inference.keywords.reranking.examples import held_out_evidence
from crosstopic.inference.keywords.reranking.index import Index
from crosstopic.inference.sharding import all_sparse_rows, all_values
from crosstopic.inference.sparse import compact
from crosstopic.io.vocabulary import Vocabulary
from crosstopic.keywords import held_out, hosts
from crosstopic.keywords.analyser import Analyser
from crosstopic.keywords.checkpoints import Checkpoints
from crosstopic.keywords.languages import likely_languages, with_languages
from crosstopic.keywords.lexicon import AUTHORS, WordFrequencies, most_frequent, tokenise_by_language
from crosstopic.keywords.model import FittedReranker, RecommenderModel
from crosstopic.keywords.records import Records
from crosstopic.keywords.topic_views import TopicWords
from crosstopic.limits import check_keywords
from crosstopic.models.jmvae_rnn import Architecture
from crosstopic.models.reranker import Features
from crosstopic.models.views import Bools, Ints, Views
from crosstopic.progress import Report, counted, log
from crosstopic.text.languages import UNDETERMINED
from crosstopic.text.stems import stop_words
from crosstopic.text.words import Tokeniser

_FOLDS = 5
_MOST_HELD_OUT = 16_384
_ENOUGH_HELD_OUT = 1500  # a smaller collection holds out one fifth after another, until the scorer has this many
_MOST_EMBEDDED = 180_000


class RecommenderSettings(NamedTuple):
    """The estimator's parameters, with none left to be chosen but the number of topics."""

    paper: bool
    n_topics: int | None
    min_records: int
    rates: steps.Rates
    groups: tuple[str, ...]
    seed: int
    tokeniser: Tokeniser | None


def _select(records: Records, given: Vocabulary, min_records: int) -> tuple[Records, Vocabulary, Bools]:
    """The records that can be learned from, all keywords from the most frequent down, and which may be suggested."""
    deprecated = set(given.deprecated)
    known = [list(dict.fromkeys(map(given.resolve, names))) for names in records.keywords]
    has_text = np.bincount(records.parts["record"], minlength=len(records)) > 0
    counts = Counter(name for names, usable in zip(known, has_text, strict=True) if usable for name in names)
    if given.keywords and (lacking := sorted(counts.keys() - given.numbers.keys() - deprecated)):
        names = ", ".join(lacking[:10]) + (", …" if len(lacking) > 10 else "")
        log.warning("The vocabulary lacks %d of the keywords, which are kept without a label: %s", len(lacking), names)
    if retired := counts.keys() & deprecated:
        log.warning("%d of the keywords are deprecated in the vocabulary, and are left out.", len(retired))
    kept = sorted(
        (name for name, n in counts.items() if n >= min_records and name not in deprecated),
        key=lambda name: (-counts[name], name),
    )
    vocabulary = given.with_keywords(kept)
    check_keywords(vocabulary.keywords, "The input")
    known = [[name for name in names if vocabulary.numbers.get(name, len(kept)) < len(kept)] for names in known]
    usable = np.flatnonzero(has_text & np.array([bool(names) for names in known], bool))
    rare = f" that is on at least {min_records} records" if min_records > 1 else ""
    if len(usable) < 2:
        remedy = "Add records, or lower --min-records." if rare else "Add records."
        remedy = remedy if counts or not has_text.any() else "Fill `keywords`, or put a .tsv or .key beside each text."
        raise InputError(
            f"Training needs at least 2 records with text and a keyword{rare}, but has {len(usable)}. {remedy}"
        )
    if len(usable) < len(records):
        log.warning("Left out %s with no text or no keyword%s.", counted(len(records) - len(usable), "record"), rare)
    allowed = np.arange(len(vocabulary.keywords)) < (len(kept) if min_records else np.inf)
    return replace(records, keywords=known).rows(usable), vocabulary, allowed


def keyword_matrix(keywords: list[list[str]], vocabulary: Vocabulary) -> sparse.csr_array:
    """Records × keywords, without those that the vocabulary lacks."""
    rows = [sorted({vocabulary.numbers[name] for name in names if name in vocabulary.numbers}) for names in keywords]
    columns, starts = np.array([number for row in rows for number in row], int), np.cumsum([0, *map(len, rows)])
    return compact(sparse.csr_array((np.ones(len(columns)), columns, starts), (len(rows), len(vocabulary.keywords))))


def _prepare(
    records: Records, vocabulary: Vocabulary, settings: RecommenderSettings
) -> tuple[Analyser, TopicWords, TrainingSet]:
    mine = hosts.own_records(records)
    parts, keywords = records.rows(mine).parts, keyword_matrix(records.keywords, vocabulary)
    passages = tokenise_by_language(parts["text"].tolist(), parts["language"].tolist(), settings.tokeniser)
    word_frequencies = hosts.all_word_frequencies(
        [WordFrequencies.of(passage, parts["field"].to_numpy()) for passage in passages]
    )
    analyser, bags = Analyser.fit(parts, passages, word_frequencies, vocabulary, settings.tokeniser)
    topic_words = TopicWords.fit(analyser, word_frequencies, keywords)
    views = topic_words.views(analyser, bags, passages, keywords[mine])
    bags, views = hosts.all_bags(bags), Views(all_sparse_rows(views.counts, np.int32), views.sizes)
    if not bags.words.nnz:
        raise InputError("The records have no words but stop words. Check that the right columns hold the text.")
    labels = analyser.descriptions()
    frequencies = np.bincount(bags.words.indices, minlength=labels.shape[1])
    if settings.paper:  # words and authors alone, and keywords that know nothing of their labels
        labels, frequencies = compact(sparse.csr_array(labels.shape)), frequencies[: len(analyser.lexicon.words)]
    frequencies[np.unique(labels[: keywords.indices.max() + 1].indices)] += 3
    embedded = most_frequent(frequencies, _MOST_EMBEDDED)
    n_topics = settings.n_topics or int(np.clip(round(len(records) ** 0.5 / 2), 2, 100))
    n_rows = len(embedded) + int(keywords.indices.max()) + 1
    architecture = Architecture(n_rows, len(analyser.sources), topic_words.sizes, n_topics, settings.paper)
    return analyser, topic_words, TrainingSet(bags, views, keywords, labels, embedded, architecture)


def _fingerprint(records: Records, vocabulary: Vocabulary, settings: RecommenderSettings) -> str:
    plain = [*settings[:-1], getattr(settings.tokeniser, "__qualname__", None)]
    digest = hashlib.sha256(json.dumps([version("crosstopic"), plain, records.keywords, vocabulary.labels]).encode())
    for chunk in range(0, len(records.parts), 10_000):
        digest.update(json.dumps(records.parts.iloc[chunk : chunk + 10_000].to_numpy().tolist()).encode())
    return "".join(all_values(digest.hexdigest()))


@dataclass
class _Stages:
    """Runs each stage's loop, with its checkpoints, and keeps the history of all."""

    checkpoints: Checkpoints
    history: list[dict[str, Any]]
    diverged: bool = False

    def run(
        self, stage: str, start: Any, train: Callable[..., Any], validate: Callable[[Any], Row], patience: Patience
    ) -> Run:
        run = self.checkpoints.load(stage, start)
        del start
        for run in early_stopping(run, train, validate, patience):  # noqa: B020
            self.checkpoints.save(stage, run)
        if run.outcome == "diverged" and not self.diverged:  # a small collection's other networks would say the same
            self.diverged = True
            log.warning(
                "Training of the %s diverged in epoch %d: its loss grew without bound. It was stopped, and keeps the "
                "weights of epoch %d. Lower the learning rate.",
                *(stage.partition("-")[0], len(run.history), run.best_epoch),
            )
        self.history += [{"stage": stage, "epoch": epoch, **row} for epoch, row in enumerate(run.history)]
        return run


def _train_scorer(
    stages: _Stages, found: list[tuple[Features, Bools, Ints]], seed: int, report: Callable[..., None]
) -> Any:
    evidence = Features(*map(np.concatenate, zip(*(item[0] for item in found), strict=True)))
    right, records = np.concatenate([item[1] for item in found]), np.concatenate([item[2] for item in found])
    found.clear()
    random, distinct = np.random.default_rng(seed), np.unique(records)
    checking = np.isin(records, random.choice(distinct, min(-(-len(distinct) // 6), 1500), replace=False))
    fitted = np.flatnonzero(~checking if len(distinct) > 1 else checking)
    patience = Patience(3, 0.001, 30)

    def train(state: training.RerankerState, epoch: int) -> tuple[training.RerankerState, Row]:
        report("Training the scorer", epoch, patience.most)
        return training.train_epoch(state, evidence, right, np.random.default_rng([seed, epoch]).permutation(fitted))

    validate = partial(training.validate, evidence=evidence, right=right, records=np.flatnonzero(checking))
    return stages.run("scorer", training.init(evidence, jax.random.key(seed)), train, validate, patience).state


def _all_records(own: Records, given: Vocabulary) -> Records:
    """Every host's records, each with a language."""
    records = hosts.all_records(own)
    records.check_ids()
    if not (records.parts["language"] == UNDETERMINED).any():
        return records
    declared = [name for name in pd.unique(records.parts["language"]) if name not in (AUTHORS, UNDETERMINED)]
    sample = hosts.with_texts(records.rows(np.arange(0, len(records), len(records) // 1000 + 1)))
    candidates = [*likely_languages(sample), *declared] or given.languages
    return hosts.all_records(with_languages(own, {name: stop_words(name) for name in candidates}))


def train(
    own: Records,
    given: Vocabulary,
    settings: RecommenderSettings,
    folder: Path | None,
    resume: bool,
    report: Report,
) -> RecommenderModel:
    """Fit a model to this host's records, and those of any other hosts."""
    report("Reading words", 0, 1)
    records, vocabulary, allowed = _select(_all_records(own, given), given, settings.min_records)
    stages = _Stages(Checkpoints(folder, _fingerprint(records, vocabulary, settings), resume), [])
    analyser, topic_words, corpus = _prepare(records, vocabulary, settings)
    report("Reading words", 1, 1)

    n, random = len(records), np.random.default_rng(settings.seed)
    order, size = random.permutation(n), min(max(n // _FOLDS, 1), _MOST_HELD_OUT)
    n_folds = 1 if settings.paper else min(-(-_ENOUGH_HELD_OUT // size), _FOLDS, n)
    found: list[tuple[Features, Bools, Ints]] = []
    final = Epochs(corpus, order, settings.rates, settings.seed + 1)
    for fold in range(n_folds):
        held = order[fold * size : (fold + 1) * size]
        fitted = np.setdiff1d(order, held)
        epochs = Epochs(corpus, fitted, settings.rates, settings.seed, final.batcher.capacity)
        stage = "network" + (f"-{fold + 1}" if n_folds > 1 else "")

        def epoch(state: steps.NetworkState, number: int, epochs: Epochs = epochs, stage: str = stage) -> Any:
            title = f"Training the network, epoch {number}" if stage == "network" else "Training the networks"
            return epochs.train(state, number, epochs.fitted, partial(report, title))

        run = stages.run(stage, epochs.start(), epoch, partial(epochs.validate, records=held), epochs.patience)
        if not settings.paper:
            memory = Index.build(corpus.bags.rows(fitted), corpus.keywords[fitted], len(analyser.languages))
            generator = CandidateGenerator(
                epochs.predictor(run.state), memory, analyser.label_bags, allowed, settings.groups
            )
            bags = analyser.analyse(hosts.with_texts(records.rows(held)).parts, len(held))[0]
            gathering = partial(report, "Gathering evidence")
            for evidence, right, rows in held_out_evidence(generator, bags, corpus.keywords[held], random, gathering):
                found.append((evidence, right, held[rows]))
            del generator

    scorer = None
    if not settings.paper:
        state = _train_scorer(stages, found, settings.seed, report)
        scorer = FittedReranker(memory, state.average, state.statistics, list(settings.groups))
        del memory
    listed, ids = np.array([name in given.numbers for name in vocabulary.keywords]), [records.ids[at] for at in fitted]
    model = RecommenderModel(
        analyser,
        epochs.predictor(run.state),
        scorer,
        topic_words,
        allowed,
        listed,
        ids,
        stages.history,
        {},
        records.width,
    )
    tested = held[: held_out.MOST_RECORDS]
    assessment = held_out.assess(model, hosts.with_texts(records.rows(tested)), corpus.keywords[tested])

    if scorer:
        scorer = scorer._replace(memory=Index.build(corpus.bags, corpus.keywords, len(analyser.languages)))
    state = run.state if run.outcome == "diverged" else final.catch_up(run.state, held, run.best_epoch, report)
    return replace(model, predictor=final.predictor(state), scorer=scorer, record_ids=records.ids, held_out=assessment)
