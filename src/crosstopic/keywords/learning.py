"""Taking in new records and corrections, with no training of the network."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crosstopic.errors import InputError
from crosstopic.inference.keywords.blending.learned import Seen
from crosstopic.inference.keywords.reranking.index import text_vectors
from crosstopic.inference.keywords.top_n import top_product
from crosstopic.inference.sparse import compact, entry_rows, indicator, row_entries, scale_rows
from crosstopic.keywords import ranking
from crosstopic.keywords.holdings import Holdings
from crosstopic.keywords.model import LearnedRecords, RecommenderModel
from crosstopic.keywords.records import Records
from crosstopic.keywords.spellings import one_spelling, resolved
from crosstopic.limits import check_keywords
from crosstopic.models.views import Bools, Ints
from crosstopic.progress import Report, counted, listed, log

_ROUNDING = 2e-3  # of a weight that was saved in half precision


class Changes(NamedTuple):
    """How many records were added, replaced an earlier version, or were there already."""

    added: int
    replaced: int
    unchanged: int


def _indexed(model: RecommenderModel, records: Records) -> Records:
    """The records that have text and keywords, with those under the model's names."""
    vocabulary = model.vocabulary
    names = one_spelling(resolved(records.keywords, vocabulary), vocabulary)
    dropped = np.flatnonzero(~model.allowed & ~model.listed)
    if retired := {*vocabulary.deprecated, *(vocabulary.keywords[at] for at in dropped)} & set(chain(*names)):
        log.warning("%d of the keywords are retired, and are left out: %s", len(retired), listed(sorted(retired)))
    names = [[name for name in own if name not in retired] for own in names]
    has_text = np.bincount(records.parts["record"], minlength=len(records)) > 0
    if not len(usable := np.flatnonzero(has_text & np.array(list(map(bool, names)), bool))):
        raise InputError("No record has both text and a keyword, so there is nothing to learn. Fill `keywords`.")
    if len(usable) < len(records):
        log.warning("Left out %s with no text or no keyword.", counted(len(records) - len(usable), "record"))
    return replace(records, keywords=names).rows(usable)


def _last_versions(records: Records, holdings: Holdings) -> Ints:
    """Of several versions of one record in the input, the last counts."""
    keys = zip(holdings.ids, records.languages, holdings.numbered, holdings.digests.tolist(), strict=True)
    last = {digest if numbered else (name, language): at for at, (name, language, numbered, digest) in enumerate(keys)}
    return np.sort(list(last.values()))


def _with_digests(model: RecommenderModel, records: Records, new: Holdings) -> Holdings:
    """The trained records. If the model kept no digests, one whose indexed words are a new record's gets its."""
    if not model.reranker or model.holdings.digests.all():
        return model.holdings
    stored, digests = compact(model.reranker.index.texts.T), model.holdings.digests.copy()
    for block in model.blocks(records):
        texts = text_vectors(block.bags, 80)
        near = top_product(texts, model.reranker.index.texts, 8)
        theirs, own = stored[near.indices], texts[entry_rows(near)]
        same = abs(theirs - own.multiply(indicator(theirs))).sum(axis=1) < _ROUNDING * theirs.sum(axis=1)
        digests[near.indices[same]] = new.digests[block.start + entry_rows(near)[same]]
    return model.holdings._replace(digests=digests)


def _without(model: RecommenderModel, replaced: list[int]) -> RecommenderModel:
    """These training records no longer have keywords or an identity, so they are no one's neighbours or versions."""
    if not replaced:
        return model
    (ids, numbered, digests), reranker = model.holdings, model.reranker
    gone = np.isin(np.arange(len(ids)), replaced)
    if reranker:
        (keywords := scale_rows(reranker.index.keywords, ~gone)).eliminate_zeros()
        reranker = replace(reranker, index=reranker.index._replace(keywords=keywords))
    return replace(model, reranker=reranker, holdings=Holdings(ids, numbered | gone, np.where(gone, -1, digests)))


def _named(records: Records, versions: Iterable[list[int]], held: Holdings) -> Records:
    """A record that came with no id keeps the user's id of the one that it replaces."""
    ids, numbered = list(records.ids), records.numbered.copy()
    for row, some in enumerate(versions):
        if numbered[row] and (named := [at for at in some if not held.numbered[at]]):
            ids[row], numbered[row] = held.ids[named[0]], False
    return replace(records, ids=ids, numbered=numbered)


def _with_keywords(model: RecommenderModel, names: set[str]) -> RecommenderModel:
    """A keyword that is taught may be suggested, however few records it has."""
    if new := sorted(names - model.vocabulary.numbers.keys()):
        check_keywords(keywords := [*model.vocabulary.keywords, *new], "The input")
        model = model.with_keywords(model.vocabulary.with_keywords(keywords))
        log.info("%d of the keywords are new: %s", len(new), listed(new))
    allowed = model.allowed.copy()
    allowed[[model.vocabulary.numbers[name] for name in names]] = True
    return model if np.array_equal(allowed, model.allowed) else replace(model, allowed=allowed)


def take_in(
    model: RecommenderModel, records: Records, report: Report, dropped: Sequence[int] = (), fresh: Bools | None = None
) -> RecommenderModel:
    """The model with these records after the learned ones that are not `dropped`. By default all are `fresh`."""
    seen, holdings, keywords = [], Holdings.of(records), model.vocabulary.matrix(records.keywords)
    fresh = np.ones(len(records), bool) if fresh is None else fresh
    for block in model.blocks(records):
        report("Reading the records to learn", block.start, len(records))
        seen.append(ranking.seen(model, block))
    if old := model.learned:
        kept = np.setdiff1d(np.arange(len(old.fresh)), dropped)
        seen, holdings = [old.seen.rows(kept), *seen], old.holdings.rows(kept).joined(holdings)
        keywords, fresh = sparse.vstack([old.keywords[kept], keywords], format="csr"), np.r_[old.fresh[kept], fresh]
    report("Learning", 0, 1)
    learned = LearnedRecords(holdings, Seen.joined(seen), keywords, fresh, None)
    correction = replace(model, learned=learned).memory.correction(holdings.digests, fresh)
    report("Learning", 1, 1)
    return replace(model, learned=replace(learned, correction=correction))


def _keywords_of(model: RecommenderModel, record: int) -> set[str]:
    """Of a trained record, or after those of a learned one. The paper's method keeps none of the former."""
    if model.learned and record >= (n_trained := len(model.holdings.ids)):
        numbers = row_entries(model.learned.keywords, record - n_trained)[0].tolist()
    else:
        numbers = row_entries(model.reranker.index.keywords, record)[0].tolist() if model.reranker else []
    return {model.vocabulary.keywords[model.heirs[number]] for number in numbers}


def learn(model: RecommenderModel, records: Records, report: Report) -> tuple[RecommenderModel, Changes]:
    """The model with these records, each in place of its earlier versions. The given model stays as it is."""
    new = Holdings.of(records := _indexed(model, records))
    records, new = records.rows(last := _last_versions(records, new)), new.rows(last)
    held, unseen = _with_digests(model, records, new), np.zeros(n_trained := len(model.holdings.ids), bool)
    if model.learned:
        held, unseen = held.joined(model.learned.holdings), np.r_[unseen, model.learned.fresh]
    versions = {
        row: some
        for row, (some, digest, names) in enumerate(zip(held.versions(new), new.digests, records.keywords, strict=True))
        if not any(held.digests[at] in (digest, 0) and _keywords_of(model, at) == set(names) for at in some)
    }
    n_replacing, replaced = sum(map(bool, versions.values())), sorted(set(chain(*versions.values())))
    changes = Changes(len(versions) - n_replacing, n_replacing, len(records) - len(versions))
    if not versions:
        return model, changes
    records = _named(records.rows(np.array(list(versions))), versions.values(), held)
    fresh = np.array([unseen[some].all() for some in versions.values()])
    model = _with_keywords(_without(model, [at for at in replaced if at < n_trained]), set(chain(*records.keywords)))
    return take_in(model, records, report, [at - n_trained for at in replaced], fresh), changes
