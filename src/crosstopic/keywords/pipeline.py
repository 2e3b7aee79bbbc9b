"""Keyword training from end to end. Read it from the top: each stage takes only what the earlier ones gave.

The reranker must learn how far to trust the network and the nearest records on records that neither has seen. So a
fifth is held out, both are built on the rest, and the reranker learns from that fifth. Then both take it in too.

A few longer texts among many titles would have no say in that. They are left for the end, and learned as `learn` would.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

from crosstopic.inference.keywords.early_stopping import Patience, Row, Run
from crosstopic.inference.keywords.network.epochs import Epochs
from crosstopic.inference.keywords.network.predictor import Predictor
from crosstopic.inference.keywords.network.steps import NetworkState
from crosstopic.inference.keywords.reranking import training
from crosstopic.inference.keywords.reranking.candidates import CandidateGenerator
from crosstopic.inference.keywords.reranking.examples import MOST_CUT, Example, held_out_examples
from crosstopic.inference.keywords.reranking.index import Index
from crosstopic.inference.sparse import row_entries
from crosstopic.io.vocabulary import Vocabulary
from crosstopic.keywords import held_out
from crosstopic.keywords.holdings import Holdings
from crosstopic.keywords.learning import take_in
from crosstopic.keywords.model import FittedReranker, RecommenderModel
from crosstopic.keywords.passages import beginnings
from crosstopic.keywords.preparing import another_kind, prepare, select
from crosstopic.keywords.records import Records
from crosstopic.keywords.settings import RecommenderSettings
from crosstopic.keywords.spooled import SpooledRecords
from crosstopic.keywords.stages import RERANKER, Stages, fingerprint
from crosstopic.keywords.tokenised import TokenisedRecords
from crosstopic.models.reranker import Features
from crosstopic.models.views import Ints, Sparse
from crosstopic.progress import Report

_FOLDS = 5
_MOST_HELD_OUT = 16_384
_ENOUGH_HELD_OUT = 1500  # a smaller collection holds out one fifth after another, until the reranker has this many

type _Fold = tuple[Predictor, Index | None, Ints, Ints, Records]  # and the records that were fitted on, and held out


def fit(
    records: SpooledRecords,
    given: Vocabulary,
    settings: RecommenderSettings,
    folder: Path | None,
    resume: bool,
    report: Report,
) -> RecommenderModel:
    """Fit a model to all hosts' records. Checkpoints go in `folder`."""
    # 1. Records to arrays.
    report("Reading words", 0, 1)
    rng, everything = np.random.default_rng(settings.seed), select(records.outline, given, settings.min_records)
    stages = Stages(folder, fingerprint(records.outline, everything, settings), resume)
    later, typical = another_kind(records.outline, everything, rng)
    later = later[:0] if settings.paper or records.width else later
    chosen, _, vocabulary, allowed = selection = everything.without(later) if len(later) else everything
    analyser, topic_words, corpus = prepare(
        TokenisedRecords(records.split(chosen, settings.rules)), selection, settings
    )
    report("Reading words", 1, 1)

    def index_of(rows: Ints) -> Index:
        own = corpus.own(rows)
        return Index.build(
            corpus.bags, own, corpus.keywords[corpus.first + own], len(analyser.languages), all_hosts=True
        )

    # 2. The network and the indexes, without a fold, and that fold's candidates with their features.
    indexed = corpus.indexed
    order, size = rng.permutation(indexed), min(max(len(indexed) // _FOLDS, 1), _MOST_HELD_OUT)
    n_folds = 1 if settings.paper else min(-(-_ENOUGH_HELD_OUT // size), _FOLDS, len(indexed))
    final, examples = Epochs(corpus, order, settings.rates, settings.seed + 1), list[Example]()
    folds, index = list[_Fold](), None
    for fold in range(n_folds):
        fitted = np.sort(np.delete(order, span := slice(fold * size, (fold + 1) * size)))
        texts = records.rows(chosen[held := order[span]])
        epochs = Epochs(corpus, fitted, settings.rates, settings.seed, final.batcher.capacity)
        run = _train_network(stages, "network" + f"-{fold + 1}" * (n_folds > 1), epochs, held, report)
        predictor = epochs.predictor(run.state)
        if not settings.paper:
            index = index_of(fitted)
            progress = partial(report, "Finding candidates")
            generator = CandidateGenerator(predictor, index, analyser.concepts, allowed, settings.groups)
            parts = texts.parts
            bags, cut = analyser.analyse(parts, len(held))[0], min(MOST_CUT, -(-len(held) // 2))
            begun = analyser.analyse(beginnings(parts[parts["record"] < cut], rng), cut)[0]
            found = held_out_examples(generator, bags, begun, corpus.keywords[held], rng, progress)
            examples += [(features, right, held[rows]) for features, right, rows in found]
            del generator
        folds.append((predictor, index, fitted, held, texts))

    # 3. The reranker.
    reranker = None
    tested: Ints = held[: held_out.MOST_RECORDS]
    if index:
        state, tested = _train_reranker(stages, examples, settings.seed, report)
        reranker = FittedReranker(index, state.average, state.statistics, list(settings.groups))

    # 4. Scores for the report, on the records that the reranker stopped by, each with the fold that held it out.
    listed = np.array([name in given.numbers for name in vocabulary.keywords])
    holdings = records.outline.holdings.rows(chosen)
    fitted_parts = analyser, predictor, reranker, topic_words, allowed, listed, holdings.rows(indexed)
    model = RecommenderModel(*fitted_parts, typical, stages.history, {}, records.width)
    assessment = _assess(model, folds, holdings, corpus.keywords, tested)
    del folds, index

    # 5. The indexes and the network take in the held-out records.
    reranker = reranker and replace(reranker, index=index_of(indexed))
    network = run.state if run.outcome == "diverged" else final.catch_up(run.state, held, run.best_epoch, report)
    model = replace(model, predictor=final.predictor(network), reranker=reranker, held_out=assessment)

    # 6. Texts of another kind are learned, as they would be after training.
    if not len(later):
        return model
    names = np.array(everything.vocabulary.keywords, object)
    keywords = [names[row_entries(everything.keywords, row)[0]].tolist() for row in later]
    return take_in(model, replace(records.rows(everything.records[later]), keywords=keywords), report)


def _assess(
    model: RecommenderModel, folds: list[_Fold], holdings: Holdings, keywords: Sparse, tested: Ints
) -> dict[str, Any]:
    outcomes = []
    for predictor, index, fitted, held, texts in folds:
        if len(rows := np.flatnonzero(np.isin(held, tested))):
            reranker = replace(model.reranker, index=index) if model.reranker and index else None
            unseeing = replace(model, predictor=predictor, reranker=reranker, holdings=holdings.rows(fitted))
            outcomes.append(held_out.outcome(unseeing, texts.rows(rows), keywords[held[rows]]))
    return held_out.assess(model, outcomes)


def _train_network(stages: Stages, stage: str, epochs: Epochs, held: Ints, report: Report) -> Run:
    def train(state: NetworkState, epoch: int) -> tuple[NetworkState, Row]:
        title = f"Training the network, epoch {epoch}" if stage == "network" else "Training the networks"
        return epochs.train(state, epoch, epochs.fitted, partial(report, title))

    return stages.run(stage, epochs.start(), train, partial(epochs.validate, records=held), epochs.patience)


def _train_reranker(
    stages: Stages, examples: list[Example], seed: int, report: Report
) -> tuple[training.RerankerState, Ints]:
    """It stops by a sixth of the records, which are returned. The list of `examples` is emptied, to free its memory."""
    features = Features(*map(np.concatenate, zip(*(some[0] for some in examples), strict=True)))
    right, records = np.concatenate([some[1] for some in examples]), np.concatenate([some[2] for some in examples])
    examples.clear()
    rng, distinct = np.random.default_rng(seed), np.unique(records)
    checking = np.isin(records, rng.choice(distinct, min(-(-len(distinct) // 6), held_out.MOST_RECORDS), replace=False))
    fitted, patience = np.flatnonzero(~checking if len(distinct) > 1 else checking), Patience(3, 0.001, 30)

    def train(state: training.RerankerState, epoch: int) -> tuple[training.RerankerState, Row]:
        report("Training the reranker", epoch, patience.most)
        return training.train_epoch(state, features, right, np.random.default_rng([seed, epoch]).permutation(fitted))

    validate = partial(training.validate, features=features, right=right, records=np.flatnonzero(checking))
    start = training.init(features, jax.random.key(seed))
    return training.RerankerState._make(stages.run(RERANKER, start, train, validate, patience).state), np.unique(
        records[checking]
    )
