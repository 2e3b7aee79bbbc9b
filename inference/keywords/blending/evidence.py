"""Evidence that means the same in any collection, and the weights for it that come with the package.

`python -m experiments keywords-blending` fits those weights.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import numpy as np
from scipy import special

from crosstopic.inference.keywords.bags import IN_TITLE, Bags
from crosstopic.inference.keywords.blending.logistic import Evidence, Weights
from crosstopic.inference.keywords.concepts import Concepts, nearest
from crosstopic.inference.keywords.reranking.features import COVERAGE, by_name
from crosstopic.inference.keywords.reranking.index import Tallies
from crosstopic.inference.keywords.shortlists import Scores, Shortlist, fuse
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.sparse import with_values
from crosstopic.models.views import Bools, Floats, Ints

WIDTH = 96  # candidates of a record
LEVEL = ("bias", "brevity", "length", "typical")  # features of a whole record, which have no part in its ranking


@cache
def packaged() -> dict[str, dict[str, Weights]]:
    """For "labels", "labels and encoder" and "passages", the weights of the "ranking" and of the "level"."""
    weights: dict[str, dict[str, Weights]] = json.loads(files(__package__).joinpath("weights.json").read_text("utf-8"))
    return weights


def ranked(evidence: Evidence, weights: Weights) -> Evidence:
    """The evidence for the scores' level, from the weights for their ranking.

    Collections differ far more in how often a found label is right than in how many keywords a record has. So a
    keyword's probability goes by its standing among its record's candidates, and hardly by its own log odds.
    """
    shortlist, features = evidence
    odds = evidence.log_odds(weights)
    rivalry = special.logsumexp(np.where(shortlist.valid, odds, -50), 1, keepdims=True)
    return Evidence(
        shortlist, {"odds": odds, "rivalry": rivalry} | {name: features[name] for name in LEVEL if name in features}
    )


def probabilities(evidence: Evidence, weights: Mapping[str, Weights]) -> Floats:
    """Records × candidates, by one of the `packaged` pairs of weights."""
    return np.asarray(special.expit(ranked(evidence, weights["ranking"]).log_odds(weights["level"])), np.float32)


def log_score(probabilities: Floats) -> Floats:
    """The floor stands for a keyword that was no candidate."""
    return np.log(probabilities + np.float32(0.002))


@dataclass(frozen=True)
class Observer:
    """Gathers evidence from the vocabulary, and from the `tallies` of `n_records` training records, if any."""

    concepts: Concepts
    tallies: Tallies
    n_records: int
    allowed: Bools

    @cached_property
    def _if_found(self) -> dict[str, Floats]:
        """What a found label's worth depends on."""
        letters, words, qualified = self.concepts.labels.traits.T
        traits = {"letters": letters, "words": words, "qualified": qualified, "rarity": self.concepts.rarity}
        if self.n_records:
            traits["precision"] = np.log(self.tallies.precisions()[1])
            traits["selectivity"] = np.log((self.n_records + 1) / (self.tallies.in_text + 1)) / np.log(
                self.n_records + 1
            )
        return traits

    def features(self, bags: Bags, opinions: Scores, shortlist: Shortlist) -> dict[str, Any]:
        """Of the labels found, and of other models' probabilities."""
        anywhere, keywords = bags.merged(bags.labelled), shortlist.keywords
        counts, own = shortlist.of(anywhere), shortlist.of(bags.merged(bags.found))
        found = np.float32(counts > 0)
        features = {name: values[keywords] * found for name, values in self._if_found.items()}
        features |= {name: log_score(shortlist.of(matrix)) for name, matrix in opinions.items()}
        return features | {
            "bias": 1.0,
            "found": found,
            "own": np.float32(own > 0),
            "count": np.log1p(counts),
            "count_rarity": np.log1p(counts) * features["rarity"],
            "share": counts / np.maximum(counts.max(1, keepdims=True), 1),
            "early": np.log(shortlist.of(bags.merged(bags.earliness)) + 1e-4) * found,
            "popularity": np.log1p(self.tallies.records[keywords] * (1e4 / max(self.n_records, 1))),
        }

    def _shortlist(self, bags: Bags, lists: Scores) -> Shortlist:
        found = bags.merged(bags.labelled)
        lists = lists | {"found": with_values(found, np.sqrt(found.data) * (self.concepts.rarity[found.indices] + 0.1))}
        fused, _ = fuse(lists, dict.fromkeys(lists, 1.0), 2 * TUNING.list_length, self.allowed, bags.given)
        return Shortlist.best(fused, WIDTH)

    def of_labels(self, bags: Bags, lengths: Ints) -> Evidence:
        """For a model that has only a vocabulary. `lengths` are in characters."""
        lists = {"covered": self.concepts.labels.best_covered(bags)}
        if bags.vectors is not None:
            lists["nearest"] = nearest(similarities := self.concepts.similarities(bags))
        keywords = (shortlist := self._shortlist(bags, lists)).keywords
        features = self.features(bags, {}, shortlist)
        length = np.log(np.clip(lengths, 30, 30_000) / 1000, dtype=np.float32)[:, None]
        features |= {"brevity": np.minimum(length, 0), "length": np.maximum(length, 0)}
        shares = self.concepts.labels.coverage(bags, keywords) ** 2
        features |= by_name([name.removeprefix("labels.") for name in COVERAGE], shares)
        features["in_title"] = np.float32(shortlist.of(bags.merged(bags.labelled, IN_TITLE)) > 0)
        features["covered"] = shortlist.of(lists["covered"]) ** 0.25
        features["any_rarity"] = self.concepts.rarity[keywords]
        features["any_words"] = self._if_found["words"][keywords]
        if bags.vectors is not None:
            features["similarity"] = np.take_along_axis(similarities, keywords, 1)
            features["found_similarity"] = features["similarity"] * features["found"]
        return Evidence(shortlist, features)

    def of_passages(self, bags: Bags, opinions: Scores, typical: float) -> Evidence:
        """For texts far longer than the `typical` training record. `opinions` are of the "whole" and the "passages"."""
        features = self.features(bags, opinions, shortlist := self._shortlist(bags, opinions))
        return Evidence(shortlist, features | {"typical": np.log(np.clip(typical, 50, 1000) / 1000)})
