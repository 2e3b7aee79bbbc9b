"""A model as plain arrays and JSON. Every later release must open these, so a name here never changes its meaning."""

from collections import defaultdict
from typing import Any

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from crosstopic.inference.keywords.bags import FIELDS
from crosstopic.inference.keywords.network.predictor import Predictor
from crosstopic.inference.keywords.network.steps import Weights, abstract_state
from crosstopic.inference.keywords.reranking import training
from crosstopic.inference.keywords.reranking.features import GROUPS
from crosstopic.inference.keywords.reranking.index import Index, Tallies
from crosstopic.io.arrays import Arrays, Reader, require, sparse_arrays
from crosstopic.io.vocabulary import Vocabulary
from crosstopic.keywords.analyser import Analyser, Source
from crosstopic.keywords.lexicon import Lexicon
from crosstopic.keywords.model import FittedReranker, RecommenderModel
from crosstopic.keywords.topic_views import TopicWords
from crosstopic.models.jmvae_rnn import Architecture
from crosstopic.text.rules import WordRules, first_edition

_COUNTED = ("together", "by_language")  # too large for half precision


def _tree(name: str, tree: Any) -> Arrays:
    return {f"{name}.{path}": np.asarray(leaf) for path, leaf in flatten_dict(tree, sep=".").items()}


def _read_tree(read: Reader, name: str, like: Any) -> Any:
    leaves = {at: read(f"{name}.{at}", *leaf.shape) for at, leaf in flatten_dict(like, sep=".").items()}
    return jax.device_put(unflatten_dict(leaves, sep="."))


def to_arrays(model: RecommenderModel) -> tuple[dict[str, Any], Arrays]:
    """The table of vectors is kept in 8 bits with a scale for each row, and similarities in 16."""
    analyser, predictor, vocabulary = model.analyser, model.predictor, model.vocabulary
    details = {
        "architecture": predictor.architecture._asdict(),
        "sources": [[FIELDS[field], language] for field, language in analyser.sources],
        "words": analyser.lexicon.words,
        "keywords": vocabulary.keywords,
        "labels": vocabulary.labels,
        "notations": vocabulary.notations,
        "successors": vocabulary.successors,
        "word_rules": analyser.rules.saved(),
        "topic_words": model.topic_words._asdict(),
        "record_ids": model.record_ids,
        "history": model.history,
        "held_out": model.held_out,
        "width": model.width,
        "own_words": analyser.own_words,
        "evidence": model.reranker and model.reranker.groups,
    }
    table = np.asarray(predictor.weights.table["table"])
    scales = np.maximum(np.abs(table).max(1, keepdims=True), 1e-9) / np.float32(127)
    arrays = {
        "word_frequencies": analyser.lexicon.frequencies,
        "word_weights": analyser.weights,
        "embedded_words": predictor.embedded.astype(np.int32),
        "keyword_counts": predictor.counts,
        "allowed": model.allowed,
        "listed": model.listed,
        "table.values": np.rint(table / scales).astype(np.int8),
        "table.scales": scales,
        **sparse_arrays("label_words", predictor.labels),
        **_tree("network.parameters", predictor.weights.dense),
        **_tree("network.statistics", predictor.weights.statistics),
    }
    if reranker := model.reranker:
        arrays |= _tree("scorer.parameters", reranker.parameters) | _tree("scorer.statistics", reranker.statistics)
        *indexes, arrays["memory.tallies"] = reranker.index
        for name, matrix in zip(Index._fields, indexes, strict=False):
            arrays |= sparse_arrays(f"memory.{name}", matrix, np.float32 if name in _COUNTED else np.float16)
    return details, arrays


def migrated(details: dict[str, Any]) -> dict[str, Any]:
    """Format 1 as format 2, which keeps its rules for words. It has the stems of the words that its topics show."""
    stemmed, shown = defaultdict[str, list[tuple[str, str]]](list), details["topic_words"]
    for (_, language), columns, words in zip(details["sources"], shown["columns"], shown["spellings"], strict=True):
        stemmed[language] += zip(words, (details["words"][column] for column in columns), strict=True)
    return details | {"word_rules": first_edition(stemmed), "successors": {}}


def _within(indices: Any, size: int) -> bool:
    return bool(np.all((np.asarray(indices, int) >= 0) & (np.asarray(indices, int) < size)))


def _reranker(read: Reader, analyser: Analyser, n_records: int, groups: list[str]) -> FittedReranker:
    n_words, n_keywords = len(analyser.weights), analyser.n_keywords
    by_record, by_keyword = (n_words, n_records), (n_words, n_keywords)
    shapes = [(n_records, n_keywords), *[by_record] * 3, *[by_keyword] * 3]
    shapes += [(n_keywords, n_keywords), (len(analyser.languages), n_keywords)]
    indexes = (read.sparse(f"memory.{name}", *shape) for name, shape in zip(Index._fields, shapes, strict=False))
    index = Index._make([*indexes, read("memory.tallies", n_keywords, len(Tallies._fields))])
    require(set(groups) <= set(GROUPS), "evidence")
    _, parameters, statistics = training.abstract_state()
    parameters = _read_tree(read, "scorer.parameters", parameters)
    return FittedReranker(index, parameters, _read_tree(read, "scorer.statistics", statistics), groups)


def from_arrays(details: dict[str, Any], arrays: Arrays) -> RecommenderModel:
    """The inverse of `to_arrays`. Raises `MisfitError` where the parts do not fit together."""
    read, words, keywords = Reader(arrays), details["words"], details["keywords"]
    labels = [[(language, text) for language, text in labels] for labels in details["labels"]]
    require(len(labels) == len(details["notations"]) == len(keywords), "labels")
    weights, counts = read("word_weights", None), read("keyword_counts", None)
    n_words, n_counted = len(weights), len(counts)
    require(0 < n_counted <= n_words - len(words) <= len(keywords), "keywords")
    lexicon = Lexicon(words, read("word_frequencies", len(words)))
    sources = [Source(FIELDS.index(field), language) for field, language in details["sources"]]
    vocabulary = Vocabulary(keywords, labels, details["notations"], successors=details["successors"])
    analyser = Analyser(
        lexicon, vocabulary, sources, weights, WordRules.restored(details["word_rules"]), details["own_words"]
    )

    topic_words = TopicWords(**details["topic_words"])
    architecture = Architecture(**details["architecture"] | {"view_sizes": topic_words.sizes})
    require(architecture.n_sources == len(analyser.sources) == len(topic_words.columns), "sources")
    require(list(map(len, topic_words.spellings)) == list(topic_words.sizes[:-1]), "topic_words")
    require(all(_within(columns, len(words)) for columns in topic_words.columns), "topic_words")
    require(_within(topic_words.keywords, n_counted), "topic_words")
    embedded = read("embedded_words", None, dtype=int)
    require(_within(embedded, n_words) and architecture.n_rows == len(embedded) + n_counted, "embedded_words")
    table = read("table.values", architecture.n_rows, architecture.width, dtype=np.float32)
    table *= read("table.scales", architecture.n_rows, 1)
    shapes = abstract_state(architecture)[1]
    dense = _read_tree(read, "network.parameters", shapes.dense)
    statistics = _read_tree(read, "network.statistics", shapes.statistics)
    network = Weights({"table": jax.device_put(table)}, dense, statistics)
    predictor = Predictor(architecture, network, embedded, read.sparse("label_words", len(keywords), n_words), counts)

    ids, groups = details["record_ids"], details["evidence"]
    reranker = None if architecture.theta_only else _reranker(read, analyser, len(ids), groups)
    allowed, listed = (read(name, len(keywords), dtype=bool) for name in ("allowed", "listed"))
    kept = {name: details[name] for name in ("history", "held_out", "width")}
    return RecommenderModel(analyser, predictor, reranker, topic_words, allowed, listed, ids, **kept)
