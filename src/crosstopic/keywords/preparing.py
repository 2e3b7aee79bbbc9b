"""From records to the arrays that are learned from."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.errors import InputError
from crosstopic.inference.keywords.bags import ABSTRACT
from crosstopic.inference.keywords.network.epochs import TrainingSet
from crosstopic.inference.sharding import all_rows, all_sparse_rows
from crosstopic.inference.sparse import compact
from crosstopic.io.vocabulary import Vocabulary
from crosstopic.keywords import hosts
from crosstopic.keywords.analyser import Analyser
from crosstopic.keywords.lexicon import WordFrequencies, most_frequent
from crosstopic.keywords.passages import SHORTEST_TYPICAL, are_long
from crosstopic.keywords.pretrained import Pretrained
from crosstopic.keywords.records import Records
from crosstopic.keywords.settings import RecommenderSettings
from crosstopic.keywords.spellings import one_spelling, resolved
from crosstopic.keywords.topic_views import TopicWords
from crosstopic.limits import check_keywords
from crosstopic.models.jmvae_rnn import Architecture
from crosstopic.models.views import Bools, Ints, Views
from crosstopic.progress import counted, listed, log
from crosstopic.text.identification import beside_declared, find_languages, identify, tell_languages
from crosstopic.text.languages import UNDETERMINED
from crosstopic.text.passages import AUTHORS, tokenise_by_language

_MOST_EMBEDDED = 180_000
_SMALLEST_KIND, _LARGEST_KIND = 20, 8192  # records. Those beyond the largest are trained on


def gather(own: Records, given: Vocabulary, language: str | None) -> Records:
    """Every host's records, with one name for each language. Those with none get this one, or else it is identified."""
    records = hosts.all_records(own.identified(lambda texts: [language] * len(texts)) if language else own)
    if len(undeclared := records.undeclared()) and not records.width:
        declared = [name for name in pd.unique(records.parts["language"]) if name not in (AUTHORS, UNDETERMINED)]
        sample = hosts.with_texts(records.rows(undeclared[:: len(undeclared) // 1000 + 1])).undeclared_texts()
        shares = beside_declared(find_languages(sample, expected := [*declared, *given.languages]), declared)
        shares = shares or dict.fromkeys(expected[:1], 1.0)
        records = hosts.all_records(own.identified(partial(identify, shares=shares)))
        tell_languages(Counter(records.rows(undeclared).languages), "record")
    (records := records.spelled(())).check_ids()
    return records


def select(records: Records, given: Vocabulary, min_records: int) -> tuple[Records, Vocabulary, Bools]:
    """The records that can be learned from, all keywords from the most frequent down, and which may be suggested.

    A record that came with no keywords is kept for the topics.
    """
    deprecated = set(given.deprecated)
    known = one_spelling(resolved(records.keywords, given), given)
    has_text = records.have_text()
    counts = Counter(name for names, usable in zip(known, has_text, strict=True) if usable for name in names)
    if given.keywords and (lacking := sorted(counts.keys() - given.numbers.keys() - deprecated)):
        log.warning(
            "The vocabulary lacks %d of the keywords, which are kept without a label: %s", len(lacking), listed(lacking)
        )
    if retired := counts.keys() & deprecated:
        log.warning("%d of the keywords are deprecated in the vocabulary, and are left out.", len(retired))
    kept = [name for name, n in counts.items() if n >= min_records and name not in deprecated]
    kept.sort(key=lambda name: (-counts[name], name))
    vocabulary = given.with_keywords(kept).with_labels(chain.from_iterable(records.keywords))
    check_keywords(vocabulary.keywords, "The input")
    known = [[name for name in names if vocabulary.numbers.get(name, len(kept)) < len(kept)] for names in known]
    usable = np.flatnonzero(has_text & np.array([bool(names) for names in known], bool))
    rare = f" that is on at least {min_records} records" if min_records > 1 else ""
    if len(usable) < 2:
        remedy = "Add records, or lower --min-records." if rare else "Add records."
        remedy = remedy if counts or not has_text.any() else "Fill `keywords`, or put a .tsv or .key beside each text."
        needed = f"Training needs at least 2 records with text and a keyword{rare}"
        raise InputError(f"{needed}, but has {len(usable)}. {remedy}")
    if len(unindexed := np.flatnonzero(has_text & ~np.array(list(map(bool, records.keywords))))):
        log.info("Only the topics learn from %s with no keywords.", counted(len(unindexed), "record"))
    if len(usable := np.union1d(usable, unindexed)) < len(records):
        log.warning("Left out %s with no text or no keyword%s.", counted(len(records) - len(usable), "record"), rare)
    allowed = np.arange(len(vocabulary.keywords)) < (len(kept) if min_records else np.inf)
    return replace(records, keywords=known).rows(usable), vocabulary, allowed


def by_frequency(records: Records, vocabulary: Vocabulary, allowed: Bools) -> tuple[Vocabulary, Bools]:
    """The same keywords, with the most frequent in these records first."""
    order = np.argsort(-vocabulary.matrix(records.keywords).sum(axis=0), kind="stable")
    return vocabulary.with_keywords(vocabulary.keywords[at] for at in order), allowed[order]


def another_kind(records: Records, rng: np.random.Generator) -> tuple[Ints, float]:
    """Indexed texts that are to be learned after the others are trained on, and the others' median length.

    They are those that are far longer than the others, where they are a kind of their own and not the others' tail.
    """
    own, indexed = records.rows(hosts.own_records(records)), np.array(list(map(bool, records.keywords)))
    lengths, bodies = all_rows(own.lengths()), all_rows(own.lengths([ABSTRACT]))
    typical = max(float(np.quantile(lengths[indexed], 0.5, method="lower")), SHORTEST_TYPICAL)
    long = np.flatnonzero(indexed & are_long(bodies, typical))
    if records.width or len(long) < _SMALLEST_KIND or not are_long(np.median(bodies[long]) / 2, typical):
        return long[:0], typical
    # Where the others are bare titles, the kind's own short texts go with it. So few would make a poor source.
    if len(with_text := np.flatnonzero(indexed & (bodies > 0))) < min(2 * len(long), indexed.sum() / 2):
        long = with_text
    return np.sort(rng.permutation(long)[:_LARGEST_KIND]), typical


def prepare(
    records: Records, vocabulary: Vocabulary, settings: RecommenderSettings
) -> tuple[Analyser, TopicWords, TrainingSet]:
    """What turns records into words, the words that topics are made of, and all hosts' records as arrays."""
    mine = hosts.own_records(records)
    parts, keywords = records.rows(mine).parts, vocabulary.matrix(records.keywords)
    passages = tokenise_by_language(parts["text"].tolist(), parts["language"].tolist(), settings.rules)
    fields = parts["field"].to_numpy()
    word_frequencies = hosts.all_word_frequencies([WordFrequencies.of(passage, fields) for passage in passages])
    analyser, bags = Analyser.fit(parts, passages, word_frequencies, vocabulary, settings.rules)
    analyser.pretrained = Pretrained.fit(settings.encoder, vocabulary) if settings.encoder else None
    topic_words = TopicWords.fit(analyser, word_frequencies, keywords)
    views = topic_words.views(analyser, bags, passages, keywords[mine])
    bags, views = hosts.all_bags(bags), Views(all_sparse_rows(views.counts, np.int32), views.sizes)
    if not bags.words.nnz:
        raise InputError("The records have no words but stop words. Check that the right columns hold the text.")
    labels = analyser.descriptions()
    # A word of no indexed record would keep nearly the random vector that it began with.
    indexed = np.repeat(np.diff(keywords.indptr)[bags.records] > 0, np.diff(bags.words.indptr))
    frequencies = np.bincount(bags.words.indices[indexed], minlength=labels.shape[1])
    if settings.paper:  # words and authors alone, and keywords that know nothing of their labels
        labels, frequencies = compact(sparse.csr_array(labels.shape)), frequencies[: len(analyser.lexicon.words)]
    frequencies[np.unique(labels[: keywords.indices.max() + 1].indices)] += 3
    embedded = most_frequent(frequencies, _MOST_EMBEDDED)
    n_topics = settings.n_topics or int(np.clip(round(len(records) ** 0.5 / 2), 2, 100))
    n_rows = len(embedded) + int(keywords.indices.max()) + 1
    architecture = Architecture(
        n_rows, len(analyser.sources), topic_words.sizes, n_topics, settings.paper, log_theta=settings.paper
    )
    return analyser, topic_words, TrainingSet(bags, views, keywords, labels, embedded, architecture)
