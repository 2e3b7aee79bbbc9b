"""What the reranker knows of a record's candidates, by name.

A name begins with its kind of evidence, which is one of `GROUPS` or `always`. Saved rerankers have their weights in the
order of these lists, so a new name goes at the end of its list.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from crosstopic.models.views import Floats

GROUPS = ("network", "rnn", "neighbours", "profiles", "labels", "encoder")


def _named(group: str, names: str) -> list[str]:
    return [f"{group}.{name}" for name in names.split()]


# From `Predictor.relate`: the decoder's first step, and the cosines of the keyword with the title and with the record.
NETWORK = _named("network", "log_probability probability logit title_cosine record_cosine")
# Its step after reading the given keywords, that against the first step, and the keyword's highest cosine with them.
GIVEN = [*_named("rnn", "given_log_probability given_probability given_lift given_end"), "network.given_cosine"]
NETWORK_PAIR = ["network.cosine", "rnn.next", "rnn.lift"]
# From `LabelBags.coverage`: the share of a label that is in the text, and in the title.
COVERAGE = [f"{bag}_in_{at}" for bag in _named("labels", "stems pieces qualifier grams") for at in ("text", "title")]
LABEL_TRAITS = _named("labels", "letters words qualified")

CANDIDATE = [
    # From `Index.recall`: the keywords of the nearest records, and the keywords' centroids and single words' votes.
    *_named("neighbours", "text text_nearest title title_nearest authors authors_nearest sharp mass same_authors"),
    *_named("profiles", "text title title_votes text_votes strongest_vote"),
    *_named("labels", "found in_title own borrowed early_in_title early_in_abstract covered"),
    # The candidate's reciprocal rank in each list, and their weighted sum.
    "network.first_rank",
    *_named("neighbours", "text_rank title_rank authors_rank"),
    *_named("profiles", "text_rank title_votes_rank"),
    *_named("labels", "found_rank covered_rank"),
    "always.fused",
    *NETWORK,
    *COVERAGE,
    # How the label and the keyword fared in the training records.
    *_named("labels", "title_precision text_precision titles texts title_recall text_recall"),
    *LABEL_TRAITS,
    *_named("labels", "precision_if_in_title precision_if_found"),
    *_named("always", "records unused companions language_lift"),
    # How it goes with the keywords that were given: by the RNN, in all records, and in the nearest ones.
    *GIVEN,
    *_named("profiles", "given given_most given_back given_rank"),
    "neighbours.given",
    *_named("encoder", "similarity nearest_rank"),
]
PAIR = [*NETWORK_PAIR, *_named("profiles", "given_anchor given_candidate"), *_named("labels", "shared anchor_shared")]
RECORD = _named("always", "title_words abstract_words authors familiarity foreign multilingual given")


def by_name(names: Sequence[str], values: Floats) -> dict[str, Floats]:
    """An array's last axis as features."""
    return dict(zip(names, np.moveaxis(values, -1, 0), strict=True))


def in_groups(name: str, groups: Collection[str]) -> bool:
    return name.partition(".")[0] in (*groups, "always")


def as_array(names: Sequence[str], features: Mapping[str, Any], groups: Collection[str]) -> Floats:
    """The features along a new last axis, with zeros for those outside these groups."""
    used = np.array([in_groups(name, groups) for name in names], np.float32)
    stacked = np.stack([features[name] for name in names], dtype=np.float32)
    return np.multiply(np.moveaxis(stacked, 0, -1), used, order="C")
