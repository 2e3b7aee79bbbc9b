"""The recommender's tuned numbers. `python -m experiments keywords-ablation` changes each in turn."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RecommenderTuning:
    """Numbers that were chosen by measuring quality. Bounds on time and memory stand beside their code."""

    # Saved models are read with this first group, so a change to it needs a new format.
    piece_weight: float = 0.5  # of a compound's part, beside 1 for the whole word
    label_weights: tuple[float, float] = (0.5, 0.25)  # of a label found, in the text's language and in another
    own_weight: float = 0.35  # of a keyword's own vector, beside 1 for its labels' words
    most_inputs: int = 96  # words of one source that the encoder reads
    field_weights: tuple[float, float, float] = (1.0, 1.3, 0.35)  # of title, abstract and authors among neighbours
    # The lists that candidates come from, and their weights in reciprocal rank fusion.
    list_weights: tuple[tuple[str, float], ...] = (
        ("network.first", 3.0),
        ("neighbours.text", 1.0),
        ("neighbours.title", 0.4),
        ("neighbours.authors", 0.4),
        ("profiles.text", 0.7),
        ("profiles.title_votes", 0.6),
        ("labels.found", 1.5),
        ("labels.covered", 0.6),
        ("profiles.given", 1.0),
        ("encoder.nearest", 1.0),
    )
    list_length: int = 48
    candidates: int = 64
    anchors: int = 6  # the leading candidates, with which every other one is paired

    # Words and indexes.
    stop_share: float = 0.08  # of a language's texts. A rarer stop word may be a subject in another, as "war" is
    postings: int = 160  # a word points to the records where it weighs most, so look-ups do not slow with more records

    # Training the network.
    dense_rate: float = 0.002  # Adam's step size
    table_rate: float = 0.7  # Adagrad's, for the words' and keywords' vectors
    table_damping: float = 100.0  # its first sum of squares
    topic_rate: float = 0.01  # of stepwise EM
    topic_weight: float = 0.02  # of −ELBO, beside 1 for the first keyword's loss. Eq. 4 has 1
    later_weight: float = 0.3  # of the later keywords' loss. Eq. 4 has 1
    keyword_weight: int = 8  # words that a keyword is worth to the topics. Keywords tie languages that never meet
    source_dropout: float = 0.2
    sampled: int = 2048  # keywords in one step's softmax

    # Training the reranker.
    reranker_rate: float = 0.003
    hidden_sources: float = 0.5  # the share of their sources that records lack when they are shown a second time
    foreign_words: float = 0.15  # the share of their words that they keep when shown as if in an unknown language

    # Texts longer than the training records, in multiples of the median record's characters.
    long_text: float = 6.0  # a text beyond this is read by passages
    passage: float = 2.0

    # Records that `learn` took in.
    vote_power: float = 3.0  # of such a record's cosine with a new one, in the weight of its vote
    new_keyword_votes: float = 10.0  # the factor on its vote for a keyword that training lacked
    ridge: float = 3.0  # the precision of the prior on the correction's weights, for features of variance 1
    outlying: float = 0.1  # the share of them whose subjects are too far from the others' to be corrected fully
    hidden_units: int = 32  # of the correction


TUNING = RecommenderTuning()
