"""A model from a vocabulary alone. Its labels stand in for texts, to give it words and their rarity."""

from dataclasses import replace

import jax
import numpy as np
from scipy import sparse

from crosstopic.errors import InputError
from crosstopic.inference.keywords.bags import ABSTRACT, TITLE
from crosstopic.inference.keywords.network import steps
from crosstopic.inference.keywords.network.predictor import Predictor
from crosstopic.inference.sparse import compact
from crosstopic.io.vocabulary import Vocabulary
from crosstopic.keywords.analyser import Analyser, Source
from crosstopic.keywords.batches import split
from crosstopic.keywords.holdings import Holdings
from crosstopic.keywords.labels import labels_of
from crosstopic.keywords.model import RecommenderModel
from crosstopic.keywords.pretrained import Pretrained
from crosstopic.keywords.records import parts_table
from crosstopic.keywords.settings import RecommenderSettings
from crosstopic.keywords.tokenised import TokenisedRecords
from crosstopic.keywords.topic_views import TopicWords
from crosstopic.models.jmvae_rnn import Architecture
from crosstopic.progress import log
from crosstopic.text.identification import find_languages
from crosstopic.text.languages import UNDETERMINED

_JOINED = 10  # labels in one text, when their language is identified


def _language(labels: list[str], settings: RecommenderSettings) -> str:
    """Of the labels that name none."""
    if settings.language or not labels:
        return settings.language or UNDETERMINED
    sample = labels[:: len(labels) // 2000 + 1]
    shares = find_languages([", ".join(sample[at : at + _JOINED]) for at in range(0, len(sample), _JOINED)], [])
    language = max(shares, key=shares.__getitem__, default=UNDETERMINED)
    found = "none could be identified" if language == UNDETERMINED else f"were read as {language!r}"
    log.info("The labels name no language, and %s. Give theirs with --language.", found)
    return language


def from_vocabulary(vocabulary: Vocabulary, settings: RecommenderSettings) -> RecommenderModel:
    """Its network has one topic, which is the labels' words, and no say in the scores."""
    if settings.paper or settings.min_records:
        option = "--method paper" if settings.paper else "--min-records"
        raise InputError(f"{option} needs records with keywords. Give some, or leave it out.")
    pairs = enumerate(map(labels_of, vocabulary.keywords, vocabulary.labels, strict=True))
    if not (rows := [(number, *label) for number, labels in pairs for label in labels]):
        raise InputError("Training needs records with keywords, or a vocabulary with labels. Give either, or both.")
    owners, named, texts = map(list, zip(*rows, strict=True))
    usual = _language([text for _, name, text in rows if name == UNDETERMINED], settings)
    languages = [usual if name == UNDETERMINED else name for name in named]
    parts = parts_table(np.array(owners), np.full(len(rows), TITLE), languages, texts)
    records = TokenisedRecords([split(parts, settings.rules)])
    analyser, _ = Analyser.fit(records, vocabulary, settings.rules)
    if not analyser.lexicon.words:
        raise InputError("The vocabulary's labels have no words. Check that the right column holds them.")
    sources = sorted(analyser.sources, key=lambda source: source.language != usual)
    analyser.sources = [*sources, Source(ABSTRACT, sources[0].language)]  # or abstracts would be read as titles
    pretrained = Pretrained.fit(settings.encoder, vocabulary) if settings.encoder else None
    analyser = replace(analyser, pretrained=pretrained)

    n_keywords = len(vocabulary.keywords)
    topic_words = TopicWords.fit(analyser, records.frequencies, sparse.csr_array((0, n_keywords)))
    counts = analyser.lexicon.frequencies[[column for columns in topic_words.columns for column in columns]]
    architecture = Architecture(2, len(analyser.sources), topic_words.sizes, 1, width=2, memory=1)
    weights = steps.init(architecture, counts[:, None], jax.random.key(0)).weights
    labels = compact(sparse.csr_array((n_keywords, len(analyser.weights))))
    predictor = Predictor(architecture, weights, np.zeros(1, int), labels, np.zeros(1, np.float32))
    everything, typical = np.ones(n_keywords, bool), float(np.median(list(map(len, texts))))
    fitted = analyser, predictor, None, topic_words, everything, everything
    return RecommenderModel(*fitted, Holdings.none(), typical, [], {"records": 0, "curve": {}, "examples": []}, None)
