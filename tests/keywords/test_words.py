"""Labels, compounds and names in records."""

import numpy as np
import pandas as pd

from crosstopic.io.vocabulary_files import read_vocabulary
from crosstopic.keywords.labels import Labels
from crosstopic.keywords.lexicon import Lexicon, WordFrequencies
from crosstopic.text.passages import tokenise_by_language
from crosstopic.text.rules import WordRules

A, B = "http://example.org/a", "http://example.org/b"


def test_labels_are_found_as_phrases_of_stems_within_one_text() -> None:
    table = pd.DataFrame({"uri": [A, B], "label_en": ["neural network", ""], "label_de": ["", "Java <Insel>"]})
    texts = ["Neural networks in Java", "A network that is neural", "networks"]
    own, borrowed, _ = Labels(read_vocabulary(table), "en", WordRules()).find(
        tokenise_by_language(texts, ["en"] * 3, WordRules())
    )
    assert own.toarray().tolist() == [[1, 0], [0, 0], [0, 0]]
    assert borrowed.toarray().tolist() == [[0, 1], [0, 0], [0, 0]]


def test_a_compound_counts_for_its_parts_and_a_name_in_either_order() -> None:
    passages = tokenise_by_language(["Wasser Kraftwerk"] * 2 + ["Rehm, Georg"], ["de", "de", "authors"], WordRules())
    lexicon = Lexicon.fit([WordFrequencies.of(passage, np.array([0, 0, 2])) for passage in passages], [])
    counts = lexicon.counts(tokenise_by_language(["Wasserkraftwerk", "georg rehm"], ["de", "authors"], WordRules()))
    assert [{lexicon.words[at] for at in counts[[row]].indices} for row in (0, 1)] == [
        {"wass", "kraftwerk"},
        {"@georg rehm"},
    ]
