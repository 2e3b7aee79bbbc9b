"""The matcher's tuned numbers. `python -m experiments matching-ablation` changes each in turn."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MatcherTuning:
    """Numbers that were chosen by measuring quality. Bounds on time and memory stand beside their code."""

    # Words. Saved models are read with these two, so a change needs a new format.
    root_length: int = 5  # letters of a stem that are kept, which joins derived words and serves without a stemmer
    word_tokens: int = 4  # a new document's words weigh as much as so many tokens
    crowded: int = 30  # a beginning that more stems than this share, like "inter", is no root

    # The space.
    dimensions: int = 48
    rarity: float = 1.7  # the power of inverse document frequency. At 1, words such as "introduction" make themes
    burstiness: float = 0.25  # the power of a word's mean count where it occurs. Topical words come in bursts
    shared_weight: float = 0.55  # of a string, cognate or dictionary entry, beside 1 for a language's own word
    damping: float = 0.2  # a word's vector is divided by this power of its squared weights' sum
    shrinkage: float = 0.8  # of the whitening between rounds, which would otherwise raise noise to the level of themes
    rounds_apart: int = 4  # with each language's own words
    rounds_together: int = 4  # with all words. More let the languages drift apart
    least_spread: int = 24  # the effective number of dimensions that the finished space has at least
    significant: float = 5.0  # standard deviations above chance at which shared words tie two languages

    # A pretrained encoder's vectors.
    encoder_components: int = 64
    encoder_whitening: float = 0.4
    encoder_weight: float = 1.6  # beside 1 for the words, where the encoder knows every language
    encoder_agreement: tuple[float, float] = (0.28, 0.5)  # between which trust in it rises from 0 to 1

    # Matching by structure.
    trait_weight: float = 0.45  # of each trait of a cluster, beside 1 for each measure of two clusters' nearness
    size_weight: float = 1.2
    hint_weight: float = 5.0  # of shared words that were too few to be significant
    confusion: float = 4.0  # the concentration at which documents are confused with other clusters

    # Level 1's start.
    neighbours: int = 15  # in a document's own language, and as many in the others
    walks: tuple[int, ...] = (0, 0, 0, 2, 2, 4, 8, 8)  # a run of Leiden for each, on points diffused by so many steps
    penalty: float = 0.155  # the mean cosine that must be gained for e times as many clusters
    modularity_weight: float = 1.0  # beside 1 for the mean cosine
    within_shrinkage: float = 0.5  # of the variances within clusters, by which the space is sharpened
    least_within: float = 0.005  # added to those at least, or clean clusters would shrink to points and lose themes

    # Finer levels.
    fine_walks: tuple[int, ...] = (0, 2)
    fine_penalty: float = 0.05
    branching: int = 3  # a level has at most so many times the clusters of the one above
    least_growth: float = 1.5  # and at least so many

    # Self-training.
    self_weight: float = 1.5  # of what the words predict, beside 1 for the point
    ridge: float = 6.0

    # The posterior.
    kappa: float = 18.0  # of the points. It is below their measured concentration, since the model sees their words too
    thinned: int = 8  # tokens of each document that the model sees. With more, languages drift into their own clusters
    topic_gain: float = 0.01  # nats for each held-out token that one more topic must earn

    # Parts with no partner, and confidence.
    unsupported: float = 0.45  # of its language's usual correlation. A part with less has no partner
    leading: int = 8  # dimensions that broad subjects take. A cluster of generic words lies outside them

    # The intervals of shares.
    mixup_kappa: float = 9.5  # the concentration at which points are as often in a wrong cluster as they seem to be
    border_spread: float = 0.08  # the standard deviation of the root of a part's share, at a confidence of 0

    # Nearest documents and translations.
    subject_weight: float = 0.4  # beside 1 for the shared words
    hub_neighbours: int = 5  # by which a target is judged to be near everything


TUNING = MatcherTuning()
