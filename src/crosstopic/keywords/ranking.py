"""From analysed records to each one's keywords and their probabilities, in four steps.

1. The trained model scores the whole record. With a vocabulary alone, the labels do.
2. A text much longer than the training records is scored passage by passage too, and the two are blended.
3. The learned records vote, and correct the scores of records of their kind.
4. Retired keywords give way to their successors, and those that are excluded or given go.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from crosstopic.inference import parallel
from crosstopic.inference.keywords.bags import ABSTRACT, IN_TEXT, IN_TITLE, Bags
from crosstopic.inference.keywords.blending import learned
from crosstopic.inference.keywords.blending.evidence import packaged, probabilities
from crosstopic.inference.keywords.blending.logistic import Evidence
from crosstopic.inference.keywords.blending.memory import OPINIONS, Seen
from crosstopic.inference.keywords.network import decoding
from crosstopic.inference.keywords.network.predictor import CHUNK, Encoded, chunk_size
from crosstopic.inference.keywords.reranking import training
from crosstopic.inference.keywords.shortlists import Scores, Shortlist
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.sparse import compact, group_matrix, scale_rows
from crosstopic.inference.top_n import top
from crosstopic.inference.xla import pad
from crosstopic.keywords.model import Block, RecommenderModel
from crosstopic.keywords.passages import are_long, passages
from crosstopic.models.views import Bools, Floats, Ints, Sparse

_SET_CANDIDATES = 32
_PAPER_WIDTH = 128


class Ranking(NamedTuple):
    """Records × candidates, best first. A score of 0 is padding. `rows` are the records' places in their block.

    `neighbours` and `voters` have the records' similarities to training records and to learned ones.
    """

    rows: Ints
    keywords: Ints
    scores: Floats
    encoded: Encoded
    neighbours: Sparse | None
    voters: Sparse | None


class _Opinion(NamedTuple):
    """Step 1, for at most `CHUNK` records."""

    scores: Sparse
    encoded: Encoded
    neighbours: Sparse | None


def by_chunk[T](function: Callable[[Ints], T], n_records: int) -> list[T]:
    """`function` of each chunk of row numbers. The first builds and compiles what all need."""
    return parallel.in_chunks(function, n_records, chunk_size(n_records), first_alone=True)


def _reranked(model: RecommenderModel, bags: Bags, encoded: Encoded) -> tuple[Shortlist, Floats, Sparse]:
    assert model.reranker
    keywords, features, neighbours = (generator := model.generator)(bags, encoded)
    shortlist = Shortlist(keywords, features.valid)
    scores = special.expit(training.log_odds(model.reranker.parameters, model.reranker.statistics, features))
    # The reranker holds a lack of records against a keyword. That is unfair to one that was added after training:
    # where its label is found, it is as likely as the average keyword whose label is found.
    if (added := (keywords >= model.analyser.n_keywords) & features.valid).any():
        for fields, precision in ((IN_TITLE, generator.title_precision), (IN_TEXT, generator.text_precision)):
            scores = np.maximum(
                scores, precision[keywords] * added * (shortlist.of(bags.merged(bags.labelled, fields)) > 0)
            )
    return shortlist, scores, neighbours


def _decoded(model: RecommenderModel, bags: Bags, encoded: Encoded) -> tuple[Shortlist, Floats, None]:
    predictor, n = model.predictor, len(model.predictor.counts)
    arrays = predictor.weights, encoded.vectors, encoded.given, predictor.keywords[:n], predictor.shares[:n]
    paths = decoding.path_probabilities(predictor.architecture, *arrays, int(np.clip(16_384 // n, 2, 16)))
    scores = np.asarray(paths)[: bags.n_records] * model.allowed[model.heirs[:n]]
    keywords = np.argpartition(-scores, min(_PAPER_WIDTH, n) - 1, 1)[:, :_PAPER_WIDTH]
    return Shortlist(keywords, keywords >= 0), np.take_along_axis(scores, keywords, 1), None


def _opinion(model: RecommenderModel, bags: Bags, lengths: Ints) -> _Opinion:
    """A record with no known word, author or label has no candidates, unless an encoder alone may speak for it."""
    encoded, neighbours = model.predictor.encode(bags), None
    if model.holdings.ids:
        shortlist, scores, neighbours = (_reranked if model.reranker else _decoded)(model, bags, encoded)
    else:
        shortlist, _ = evidence = model.observer.of_labels(bags, lengths)
        scores = probabilities(evidence, packaged()["labels" if bags.vectors is None else "labels and encoder"])
    usable, found = (np.diff(bags.merged(matrix).indptr)[:, None] > 0 for matrix in (bags.words, bags.labelled))
    encodable = bags.vectors is not None and not model.holdings.ids
    scores *= usable | encodable | (found & (shortlist.keywords >= model.analyser.n_keywords))
    return _Opinion(shortlist.matrix(scores, len(model.allowed)), encoded, neighbours)


def _of_passages(model: RecommenderModel, block: Block, rows: Ints) -> Sparse:
    """Records × keywords: the mean of the passages' probabilities."""
    parts, owners, weights = passages(block.records.rows(rows), model.typical_length)
    bags = replace(model.analyser.analyse(parts, len(owners))[0], given=block.bags.given_to(rows[owners]))
    found = by_chunk(lambda some: _opinion(model, bags.rows(some), 0 * some).scores, len(owners))
    return top(weights @ sparse.vstack(found, format="csr"), 2 * TUNING.candidates)


def long_records(model: RecommenderModel, block: Block) -> Ints:
    """Those that step 2 is for. A count matrix has no passages, and a title is read whole."""
    if not model.reranker or model.width or not are_long(block.lengths, model.typical_length).any():
        return np.zeros(0, int)
    return np.flatnonzero(are_long(block.records.lengths([ABSTRACT]), model.typical_length))


def long_evidence(model: RecommenderModel, block: Block, rows: Ints, whole: Sparse) -> tuple[Evidence, Sparse]:
    """What step 2 blends for some of a block's records, and their passages' part in it."""
    opinions = {"whole": whole[rows], "passages": _of_passages(model, block, rows)}
    evidence = model.observer.of_passages(block.bags.rows(rows), opinions, model.typical_length)
    return evidence, opinions["passages"]


def of_whole(model: RecommenderModel, block: Block) -> tuple[Sparse, list[_Opinion]]:
    """Step 1: records × keywords, and the chunks that those came from."""
    n = len(block.records)
    chunks = by_chunk(lambda rows: _opinion(model, block.bags.rows(rows), block.lengths[rows]), n)
    return sparse.vstack([chunk.scores for chunk in chunks], format="csr") if chunks[1:] else chunks[0].scores, chunks


def _opinions(model: RecommenderModel, block: Block) -> tuple[Scores, list[_Opinion]]:
    """Steps 1 and 2."""
    (whole, chunks), n = of_whole(model, block), len(block.records)
    opinions, long = dict.fromkeys(OPINIONS, whole), long_records(model, block)
    long = long[np.diff(whole.indptr)[long] > 0]
    for rows in (long[start : start + CHUNK] for start in range(0, len(long), CHUNK)):
        evidence, pooled = long_evidence(model, block, rows, whole)
        blended = evidence.shortlist.matrix(probabilities(evidence, packaged()["passages"]), whole.shape[1])
        for name, matrix in (("prior", blended), ("passages", pooled)):
            others = scale_rows(opinions[name], ~np.isin(np.arange(n), rows))
            opinions[name] = compact(others + group_matrix(rows, n) @ matrix)
    return opinions, chunks


def seen(model: RecommenderModel, block: Block) -> Seen:
    """What is kept of records that are learned."""
    opinions = {name: top(matrix, TUNING.candidates) for name, matrix in _opinions(model, block)[0].items()}
    return Seen(model.analyser.counted(block.bags, block.passages), block.lengths, opinions)


def _final(
    model: RecommenderModel, scores: Sparse, given: Sparse | None, excluded: Bools | None
) -> tuple[Ints, Floats]:
    """Step 4."""
    shortlist = Shortlist.best(scores, TUNING.candidates if model.reranker or not model.holdings.ids else _PAPER_WIDTH)
    keywords, found = model.heirs[shortlist.keywords], shortlist.of(scores) * shortlist.valid
    if model.vocabulary.successors:  # a keyword and its predecessors count once, by the best of them
        order = np.lexsort((-found, keywords))
        keywords = np.take_along_axis(keywords, order, 1)
        found = np.take_along_axis(found, order, 1) * (np.diff(keywords, prepend=-1) != 0)
    if excluded is not None:
        found *= ~excluded[keywords]
    if given is not None:
        found *= Shortlist(keywords, shortlist.valid).of(given) == 0
    order = np.argsort(-found, 1, kind="stable")
    return np.take_along_axis(keywords, order, 1), np.take_along_axis(found, order, 1)


def rank(model: RecommenderModel, block: Block, excluded: Bools | None = None) -> list[Ranking]:
    """Each record's candidates, chunk by chunk."""
    opinions, chunks = _opinions(model, block)
    counted = model.analyser.counted(block.bags, block.passages) if model.learned else block.bags

    def of_chunk(rows: Ints) -> Ranking:
        _, encoded, neighbours = chunks[rows[0] // chunk_size(len(block.records))]
        scores, voters = opinions["prior"][rows] if len(chunks) > 1 else opinions["prior"], None
        if model.learned:
            own = Seen(counted, block.lengths, opinions).rows(rows)
            scores, voters = learned.probabilities(model.memory, own, model.learned.correction)
        return Ranking(rows, *_final(model, scores, block.bags.given_to(rows), excluded), encoded, neighbours, voters)

    return by_chunk(of_chunk, len(block.records))


def best_sets(model: RecommenderModel, ranking: Ranking, given: Bools) -> Bools:
    """Records × candidates: each record's most probable set of keywords. It is not empty, unless some were `given`."""
    likely: Bools = ranking.scores > np.where(np.arange(ranking.scores.shape[1]) + given[:, None], 0.5, 0)
    if model.learned or not model.predictor.architecture.theta_only:
        return likely  # the reranker's probabilities already hold what the RNN knows of how keywords go together
    predictor, size = model.predictor, len(ranking.encoded.vectors)
    # Keywords are numbered most frequent first, which is the order of the paper's decoder.
    order = np.argsort(ranking.keywords[:, :_SET_CANDIDATES], 1, kind="stable")
    keywords, valid = (pad(np.take_along_axis(a, order, 1), size) for a in (ranking.keywords, ranking.scores > 0))
    arrays = ranking.encoded.vectors, predictor.keywords[keywords], predictor.shares[keywords], valid
    chosen = np.asarray(decoding.best_sets(predictor.architecture, predictor.weights, *arrays)) & valid
    sets = np.zeros(ranking.scores.shape, bool)
    np.put_along_axis(sets, order, chosen[: len(sets)], 1)
    return np.where(given[:, None], likely, sets)
