"""Taking in new records and corrections, with no training of the network."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import sparse

from crosstopic.errors import InputError
from crosstopic.inference.keywords.blending.learned import fit_correction
from crosstopic.inference.keywords.blending.memory import Seen
from crosstopic.inference.keywords.reranking.index import INDEXED_WORDS, text_vectors
from crosstopic.inference.sparse import compact, entry_rows, indicator, row_entries, scale_rows
from crosstopic.inference.top_n import top_product
from crosstopic.keywords import ranking
from crosstopic.keywords.holdings import REPLACED, Holdings
from crosstopic.keywords.model import LearnedRecords, RecommenderModel
from crosstopic.keywords.records import Records
from crosstopic.keywords.spellings import one_spelling, resolved
from crosstopic.limits import check_keywords
from crosstopic.models.views import Bools, Ints
from crosstopic.progress import Report, counted, listed, log

_ROUNDING = 2e-3  # of a weight that was saved in half precision


def _indexed(model: RecommenderModel, records: Records) -> tuple[Records, Ints]:
    """The records with their keywords under the model's names, and those of them that have text and a keyword."""
    vocabulary = model.vocabulary
    names = one_spelling(resolved(records.keywords, vocabulary), vocabulary)
    dropped = np.flatnonzero(~model.allowed & ~model.listed)
    if retired := {*vocabulary.deprecated, *(vocabulary.keywords[at] for at in dropped)} & set(chain(*names)):
        log.warning("%d of the keywords are retired, and are left out: %s", len(retired), listed(sorted(retired)))
    names = [[name for name in own if name not in retired] for own in names]
    if not len(usable := np.flatnonzero(records.have_text() & np.array(list(map(bool, names)), bool))):
        raise InputError(
            "No record has both text and a keyword in use, so there is nothing to learn. Check `keywords`."
        )
    if len(usable) < len(records):
        log.warning("Left out %s with no text or no keyword.", counted(len(records) - len(usable), "record"))
    return replace(records, keywords=names), usable


def _last_versions(holdings: Holdings, rows: Ints) -> Ints:
    """Of several of these rows that have one text and no id, the last counts."""
    last = {holdings.digests[at] if holdings.numbered[at] else (at,): at for at in rows}
    if len(last) < len(rows):
        log.warning(
            "Left out %s whose text comes again later. Give ids to keep all.", counted(len(rows) - len(last), "record")
        )
    return np.sort(list(last.values()))


def _with_digests(model: RecommenderModel, records: Records, new: Holdings) -> Holdings:
    """The trained records. If the model kept no digests, one whose indexed words are a new record's gets its."""
    if not model.reranker or model.holdings.digests.all():
        return model.holdings
    stored, digests = compact(model.reranker.index.texts.T), model.holdings.digests.copy()
    for block in model.blocks(records):
        texts = text_vectors(block.bags, INDEXED_WORDS)
        near = top_product(texts, model.reranker.index.texts, 8)
        theirs, own = stored[near.indices], texts[entry_rows(near)]
        same = abs(theirs - own.multiply(indicator(theirs))).sum(axis=1) < _ROUNDING * theirs.sum(axis=1)
        same &= digests[near.indices] == 0
        digests[near.indices[same]] = new.digests[block.start + entry_rows(near)[same]]
    return model.holdings._replace(digests=digests)


def _without(model: RecommenderModel, replaced: list[int]) -> RecommenderModel:
    """These training records no longer have keywords or an identity, so they are no one's neighbours or versions."""
    if not replaced:
        return model
    (ids, languages, numbered, digests), reranker = model.holdings, model.reranker
    gone = np.isin(np.arange(len(ids)), replaced)
    if reranker:
        (keywords := scale_rows(reranker.index.keywords, ~gone)).eliminate_zeros()
        reranker = replace(reranker, index=reranker.index._replace(keywords=keywords))
    return replace(
        model, reranker=reranker, holdings=Holdings(ids, languages, numbered | gone, np.where(gone, REPLACED, digests))
    )


def _named(records: Records, versions: Iterable[list[int]], held: Holdings) -> Records:
    """A record that came with no id keeps the user's id of the one that it replaces."""
    ids, numbered = list(records.ids), records.numbered.copy()
    for row, some in enumerate(versions):
        if numbered[row] and (named := [at for at in some if not held.numbered[at]]):
            ids[row], numbered[row] = held.ids[named[0]], False
    return replace(records, ids=ids, numbered=numbered)


def _with_keywords(model: RecommenderModel, names: set[str], written: Iterable[str]) -> RecommenderModel:
    """A keyword that is taught may be suggested, however few records it has. A new one has its label as `written`."""
    if new := sorted(names - model.vocabulary.numbers.keys()):
        check_keywords(keywords := [*model.vocabulary.keywords, *new], "The input")
        model = model.with_keywords(model.vocabulary.with_keywords(keywords).with_labels(written))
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
    correction = fit_correction(replace(model, learned=learned).memory, holdings.digests, fresh)
    report("Learning", 1, 1)
    return replace(model, learned=replace(learned, correction=correction))


def _keywords_of(model: RecommenderModel, record: int) -> frozenset[str]:
    """Of a trained record, or after those of a learned one. The paper's method keeps none of the former."""
    if model.learned and record >= (n_trained := len(model.holdings.ids)):
        numbers = row_entries(model.learned.keywords, record - n_trained)[0].tolist()
    else:
        numbers = row_entries(model.reranker.index.keywords, record)[0].tolist() if model.reranker else []
    return frozenset(model.vocabulary.keywords[model.heirs[number]] for number in numbers)


def _replacements(
    model: RecommenderModel, records: Records, new: Holdings, held: Holdings, guessed: Bools
) -> dict[int, list[int]]:
    """For each record that the model does not hold as it is, the `held` ones that it replaces.

    A text that is held with different keywords, as a common title is, names no one record. Of those it replaces only
    what was learned with no id.
    """
    found = {}
    for row, some in enumerate(held.versions(new, guessed)):
        theirs, own = [_keywords_of(model, at) for at in some], frozenset(records.keywords[row])
        if not any(
            held.digests[at] == new.digests[row] and names == own for at, names in zip(some, theirs, strict=True)
        ):
            ambiguous = len(set(theirs)) > 1
            found[row] = [at for at in some if not ambiguous or (held.numbered[at] and at >= len(model.holdings.ids))]
    return found


def learn(model: RecommenderModel, records: Records, report: Report) -> RecommenderModel:
    """The model with these records, each in place of its earlier versions. The given model stays as it is."""
    records.rows(np.flatnonzero(~records.numbered)).check_ids()
    new, guessed = Holdings.of(records), np.zeros(len(records), bool)
    guessed[[] if records.guessed is None else records.guessed] = True
    written = list(chain(*records.keywords))
    records, rows = _indexed(model, records)
    records, new = records.rows(rows := _last_versions(new, rows)), new.rows(rows)
    held, unseen = _with_digests(model, records, new), np.zeros(n_trained := len(model.holdings.ids), bool)
    if model.learned:
        held, unseen = held.joined(model.learned.holdings), np.r_[unseen, model.learned.fresh]
    versions = _replacements(model, records, new, held, guessed[rows])
    n_replacing, replaced = sum(map(bool, versions.values())), sorted(set(chain(*versions.values())))
    if rewritten := [new.ids[row] for row, some in versions.items() if (held.digests[some] != new.digests[row]).any()]:
        log.warning("These ids had another text, which is now replaced: %s", listed(rewritten))
    if versions:
        records = _named(records.rows(np.array(list(versions))), versions.values(), held)
        fresh = np.array([unseen[some].all() for some in versions.values()])
        model = _with_keywords(
            _without(model, [at for at in replaced if at < n_trained]), set(chain(*records.keywords)), written
        )
        model = take_in(model, records, report, [at - n_trained for at in replaced], fresh)
    log.info(
        "Records added: %d. Replaced: %d. Known already: %d.",
        len(versions) - n_replacing,
        n_replacing,
        len(rows) - len(versions),
    )
    return model
