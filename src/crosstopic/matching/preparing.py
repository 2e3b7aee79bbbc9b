"""From documents to the views that are fitted, with the copies, the links and the sample found."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.inference.matching.collection import Known, draw_samples
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.sharding import all_rows
from crosstopic.limits import MOST_LABELS
from crosstopic.matching import hosts
from crosstopic.matching.cleaning import originals
from crosstopic.matching.documents import Documents
from crosstopic.matching.lexicon import Analysis, Lexicon
from crosstopic.matching.model import PLACING
from crosstopic.matching.settings import MatcherSettings
from crosstopic.matching.supervision import link_groups, read_dictionary
from crosstopic.matching.vectoriser import Vectoriser
from crosstopic.models.views import Ints
from crosstopic.text.rules import WordRules

SAMPLE = 20_000  # documents of each language that the words are chosen from
LEAST_SAMPLE = 1000  # however many languages there are


class Given(NamedTuple):
    """What the user brings beside the documents. The links and the dictionary may be None."""

    links: Any
    dictionary: Any
    rules: WordRules
    encoding: str | None = None


def _choose(documents: Documents, given: Given, settings: MatcherSettings) -> tuple[Ints, Ints, Ints]:
    """Each document's link group and original, and the sample. This needs no document's content."""
    groups, numbers = link_groups(given.links, documents, given.encoding), np.arange(len(documents))
    labelled = np.asarray(documents.table["label"] != "")
    first = np.where(labelled | (np.bincount(groups)[groups] > 1) | settings.paper, numbers, originals(documents))
    languages = np.where(first == numbers, pd.factorize(documents.table["language"])[0], -1)
    size = max(min(SAMPLE, 10 * SAMPLE // (languages.max() + 1)), LEAST_SAMPLE)
    rng = np.random.default_rng(settings.seed)
    return groups, first, draw_samples(rng, languages, Known(labelled - 1, groups), size)


def _check(corpus: Corpus, vectoriser: Vectoriser, settings: MatcherSettings) -> None:
    n_usable, n_labels = int(corpus.rows.max()) + 1, len(vectoriser.labels)
    if not len(corpus.sample):
        raise InputError("No document has a usable word. Check which column is the text, or give more documents.")
    if (settings.n_clusters or 0) > n_usable:
        raise InputError(
            f"{settings.n_clusters} clusters were asked for, but {n_usable} different documents have usable words. "
            "Ask for fewer."
        )
    if n_labels > (settings.n_clusters or MOST_LABELS):
        most = f"{asked} clusters were asked for" if (asked := settings.n_clusters) else f"the limit is {MOST_LABELS}"
        raise InputError(f"There are {n_labels} different labels, and {most}. Each label needs a cluster of its own.")


def prepare(own: Documents, given: Given, settings: MatcherSettings) -> tuple[Documents, Vectoriser, Corpus]:
    """All hosts' documents, what turns them into views, and those views."""
    named, mine = hosts.everyone(own)
    groups, first, rows = _choose(named, given, settings)
    documents = hosts.with_content(named, own, mine, rows)
    text: Analysis = "tokens" if given.rules.tokeniser else "words" if settings.paper else "roots"
    analysis: Analysis = text if documents.amounts is None else "items"
    entries = read_dictionary(given.dictionary, documents, given.rules.tokenise, given.encoding)
    lexicon = Lexicon(analysis, replace(given.rules, spoken=documents.spoken))
    vectoriser, check = Vectoriser.fit(documents, rows, groups, lexicon, settings.blind, entries)
    collection, hollow = vectoriser.encode(documents, vectoriser.known(documents, groups), check)
    has_vector = collection.vectors.any(1) & (not settings.paper)
    usable = np.bincount(groups, all_rows((collection.filled(PLACING) | has_vector)[mine]))[groups] > 0
    solid = (collection.filled() | has_vector) & (~hollow | (hollow[rows].mean() >= 0.5))
    names = [*vectoriser.languages, *collection.shared_names]
    corpus = Corpus(collection, names, analysis != "items", first, usable[first], solid, rows[solid[rows]], mine)
    _check(corpus, vectoriser, settings)
    return documents, vectoriser, corpus
