"""A model as plain arrays and JSON. Every later release must open these, so a name here never changes its meaning."""

from typing import Any

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from scipy import sparse

from crosstopic.inference.keywords.bags import BY_PART, FIELDS, LABEL_MATRICES, Bags
from crosstopic.inference.keywords.blending.correction import Correction
from crosstopic.inference.keywords.blending.memory import OPINIONS, Seen
from crosstopic.inference.keywords.network.predictor import Predictor
from crosstopic.inference.keywords.network.steps import Weights, abstract_state
from crosstopic.inference.keywords.reranking import training
from crosstopic.inference.keywords.reranking.features import GROUPS
from crosstopic.inference.keywords.reranking.index import Index, Tallies
from crosstopic.io.arrays import Arrays, Reader, require, sparse_arrays
from crosstopic.io.vocabulary import Vocabulary
from crosstopic.keywords.analyser import NEW_WORDS, Analyser, Source
from crosstopic.keywords.holdings import Holdings
from crosstopic.keywords.lexicon import Lexicon
from crosstopic.keywords.model import FittedReranker, LearnedRecords, RecommenderModel
from crosstopic.keywords.pretrained import Pretrained
from crosstopic.keywords.topic_views import TopicWords
from crosstopic.models.jmvae_rnn import Architecture
from crosstopic.models.views import Floats
from crosstopic.text.rules import WordRules
from crosstopic.text.subwords import GRAM_BUCKETS

_RELATIONS = ("successors", "deprecated", "broader", "related")
_COUNTED = ("together", "by_language")  # too large for half precision


def _tree(name: str, tree: Any) -> Arrays:
    return {f"{name}.{path}": np.asarray(leaf) for path, leaf in flatten_dict(tree, sep=".").items()}


def _read_tree(read: Reader, name: str, like: Any) -> Any:
    leaves = {at: read(f"{name}.{at}", *leaf.shape) for at, leaf in flatten_dict(like, sep=".").items()}
    return jax.device_put(unflatten_dict(leaves, sep="."))


def _in_bytes(name: str, vectors: Floats) -> Arrays:
    """Vectors in 8 bits, with a scale for each."""
    scales = np.maximum(np.abs(vectors).max(1, keepdims=True), 1e-9) / np.float32(127)
    return {f"{name}.values": np.rint(vectors / scales).astype(np.int8), f"{name}.scales": scales}


def _read_bytes(read: Reader, name: str, n_rows: int, width: int) -> Floats:
    vectors = read(f"{name}.values", n_rows, width, dtype=np.float32)
    vectors *= read(f"{name}.scales", n_rows, 1)
    return vectors


def _holdings(name: str, holdings: Holdings) -> Arrays:
    return {f"{name}.numbered": holdings.numbered, f"{name}.digests": holdings.digests}


def _read_holdings(read: Reader, name: str, ids: list[str], languages: list[str]) -> Holdings:
    require(len(languages) == len(ids), name)
    return Holdings(ids, languages, read(f"{name}.numbered", len(ids), dtype=bool), read(f"{name}.digests", len(ids)))


def _learned_details(learned: LearnedRecords) -> dict[str, Any]:
    features = learned.correction and learned.correction.names
    return {"ids": learned.holdings.ids, "languages": learned.holdings.languages, "features": features}


def _learned_arrays(learned: LearnedRecords) -> Arrays:
    bags, lengths, opinions = learned.seen
    arrays = {f"learned.{name}": getattr(bags, name).astype(np.int32) for name in ("records", *BY_PART)}
    arrays |= {"learned.lengths": lengths, "learned.fresh": learned.fresh} | _holdings("learned", learned.holdings)
    if correction := learned.correction:
        arrays |= {f"correction.{name}": np.asarray(getattr(correction, name)) for name in Correction._fields[1:]}
    matrices = {name: getattr(bags, name) for name in ("words", *LABEL_MATRICES)}
    for name, matrix in (matrices | opinions | {"keywords": learned.keywords}).items():
        arrays |= sparse_arrays(f"learned.{name}", matrix, np.float32)
    return arrays


def _read_learned(read: Reader, details: dict[str, Any], analyser: Analyser) -> LearnedRecords:
    n, n_keywords = len(details["ids"]), len(analyser.vocabulary.keywords)
    n_parts = len(records := read("learned.records", None, dtype=int))
    arrays: dict[str, Any] = {name: read(f"learned.{name}", n_parts, dtype=int) for name in BY_PART}
    require(_within(records, n) and (np.diff(records) >= 0).all() and _within(arrays["fields"], len(FIELDS)), "learned")
    require(_within(arrays["languages"] + 1, len(analyser.languages) + 1), "learned")
    arrays |= {name: read.sparse(f"learned.{name}", n_parts, n_keywords) for name in LABEL_MATRICES}
    words = read.sparse("learned.words", n_parts, len(analyser.weights) + NEW_WORDS)
    bags = Bags(
        words, grams=sparse.csr_array((n_parts, GRAM_BUCKETS), dtype=np.float32), records=records, n_records=n, **arrays
    )
    opinions = {name: read.sparse(f"learned.{name}", n, n_keywords) for name in (*OPINIONS, "keywords")}
    keywords, holdings = opinions.pop("keywords"), _read_holdings(read, "learned", details["ids"], details["languages"])
    seen, correction = Seen(bags, read("learned.lengths", n), opinions), None
    if names := details["features"]:
        inner = read("correction.inner", len(names), None)
        mean, scale, linear = (read(f"correction.{name}", len(names)) for name in ("mean", "scale", "linear"))
        outer, least = read("correction.outer", inner.shape[1]), float(read("correction.least_overlap"))
        correction = Correction(names, mean, scale, linear, inner, outer, least)
    return LearnedRecords(holdings, seen, keywords, read("learned.fresh", n, dtype=bool), correction)


def without_text(held_out: dict[str, Any]) -> dict[str, Any]:
    """The examples of a model of format 1 or 2 have their records' beginnings."""
    examples = [{name: value for name, value in one.items() if name != "text"} for one in held_out["examples"]]
    return held_out | {"examples": examples}


def to_arrays(model: RecommenderModel) -> tuple[dict[str, Any], Arrays]:
    """Vectors are kept in 8 bits, and similarities in 16."""
    analyser, predictor, vocabulary = model.analyser, model.predictor, model.vocabulary
    details = {
        "architecture": predictor.architecture._asdict(),
        "sources": [[FIELDS[field], language] for field, language in analyser.sources],
        "words": analyser.lexicon.words,
        "keywords": vocabulary.keywords,
        "labels": vocabulary.labels,
        "notations": vocabulary.notations,
        **{name: getattr(vocabulary, name) for name in _RELATIONS},
        "word_rules": analyser.rules.saved(),
        "topic_words": model.topic_words._asdict(),
        "record_ids": model.holdings.ids,
        "record_languages": model.holdings.languages,
        "typical_length": model.typical_length,
        "encoder": analyser.pretrained and analyser.pretrained.name,
        "learned": model.learned and _learned_details(model.learned),
        "history": model.history,
        "held_out": without_text(model.held_out),
        "width": model.width,
        "own_words": analyser.own_words,
        "evidence": model.reranker and model.reranker.groups,
    }
    arrays = {
        "word_frequencies": analyser.lexicon.frequencies,
        "word_weights": analyser.weights,
        "embedded_words": predictor.embedded.astype(np.int32),
        "keyword_counts": predictor.counts,
        "allowed": model.allowed,
        "listed": model.listed,
        **_holdings("records", model.holdings),
        **_in_bytes("table", np.asarray(predictor.weights.table["table"])),
        **sparse_arrays("label_words", predictor.labels),
        **_tree("network.parameters", predictor.weights.dense),
        **_tree("network.statistics", predictor.weights.statistics),
    }
    if reranker := model.reranker:
        arrays |= _tree("scorer.parameters", reranker.parameters) | _tree("scorer.statistics", reranker.statistics)
        *indexes, arrays["memory.tallies"] = reranker.index
        for name, matrix in zip(Index._fields, indexes, strict=False):
            arrays |= sparse_arrays(f"memory.{name}", matrix, np.float32 if name in _COUNTED else np.float16)
    if pretrained := analyser.pretrained:
        arrays |= {"encoder.centre": pretrained.centre} | _in_bytes("encoder.keywords", pretrained.keywords)
    return details, arrays | (_learned_arrays(model.learned) if model.learned else {})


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
    vocabulary = Vocabulary(keywords, labels, details["notations"], **{name: details[name] for name in _RELATIONS})
    analyser = Analyser(
        lexicon, vocabulary, sources, weights, WordRules.restored(details["word_rules"]), details["own_words"]
    )
    if details["encoder"]:
        vectors = _read_bytes(read, "encoder.keywords", len(keywords), len(centre := read("encoder.centre", None)))
        analyser.pretrained = Pretrained(details["encoder"], centre, vectors)

    topic_words = TopicWords(**details["topic_words"])
    architecture = Architecture(**details["architecture"] | {"view_sizes": topic_words.sizes})
    require(architecture.n_sources == len(analyser.sources) == len(topic_words.columns), "sources")
    require(list(map(len, topic_words.spellings)) == list(topic_words.sizes[:-1]), "topic_words")
    require(all(_within(columns, len(words)) for columns in topic_words.columns), "topic_words")
    require(_within(topic_words.keywords, n_counted), "topic_words")
    embedded = read("embedded_words", None, dtype=int)
    require(_within(embedded, n_words) and architecture.n_rows == len(embedded) + n_counted, "embedded_words")
    table = _read_bytes(read, "table", architecture.n_rows, architecture.width)
    shapes = abstract_state(architecture)[1]
    dense = _read_tree(read, "network.parameters", shapes.dense)
    statistics = _read_tree(read, "network.statistics", shapes.statistics)
    network = Weights({"table": jax.device_put(table)}, dense, statistics)
    predictor = Predictor(architecture, network, embedded, read.sparse("label_words", len(keywords), n_words), counts)

    ids, groups = details["record_ids"], details["evidence"]
    reranker = None if architecture.theta_only or not ids else _reranker(read, analyser, len(ids), groups)
    allowed, listed = (read(name, len(keywords), dtype=bool) for name in ("allowed", "listed"))
    kept = {name: details[name] for name in ("typical_length", "history", "held_out", "width")}
    kept["learned"] = details["learned"] and _read_learned(read, details["learned"], analyser)
    holdings = _read_holdings(read, "records", ids, details["record_languages"])
    return RecommenderModel(analyser, predictor, reranker, topic_words, allowed, listed, holdings, **kept)
