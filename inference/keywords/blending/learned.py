"""How the learned records change the trained model's probabilities.

Each votes on the records that are much like it, which is how one correction takes effect. And a small model, fitted on
them by cross-validation, corrects the probabilities of records of their kind. Other records keep the probabilities
that they had, so nothing is forgotten.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from crosstopic.inference.keywords.bags import IN_TITLE
from crosstopic.inference.keywords.blending.correction import Correction
from crosstopic.inference.keywords.blending.evidence import WIDTH, log_score
from crosstopic.inference.keywords.blending.likeness import likeness, overlap
from crosstopic.inference.keywords.blending.logistic import Evidence
from crosstopic.inference.keywords.blending.memory import Memory, Seen
from crosstopic.inference.keywords.shortlists import Scores, Shortlist, fuse
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.sparse import compact, group_matrix, scale_rows, with_values
from crosstopic.models.views import Bools, Floats, Ints, Sparse

_LISTS = {"prior": 3.0, "votes": 1.0, "neighbours.text": 1.0, "profiles.text": 0.7, "found": 1.0}
_FOLDS, _FEWEST_FITTED, _MOST_FITTED, _CHUNK = 10, 16, 4096, 512
_NEGLIGIBLE = 0.02  # a likeness


class _Vote(NamedTuple):
    """Records × candidates: their votes and their probabilities after those, and the share that votes leave open."""

    shortlist: Shortlist
    votes: Floats
    probabilities: Floats
    left: Floats

    @property
    def log_odds(self) -> Floats:
        """The floor leaves room to correct a keyword that the trained model overlooked."""
        return np.asarray(special.logit(np.maximum(self.probabilities, 1e-3)))


def _vote(memory: Memory, seen: Seen, voters: Sparse, lists: Scores) -> _Vote:
    """The trained model counts as one vote. A record with the same words has nine. `lists` bring more candidates."""
    powers = voters.data**TUNING.vote_power
    strengths = with_values(voters, powers / (10 / 9 - powers))
    lists = lists | {"prior": seen.opinions["prior"], "votes": strengths @ memory.keywords}
    weights = {name: weight for name, weight in _LISTS.items() if name in lists}
    fused, _ = fuse(lists, weights, TUNING.candidates, memory.observer.allowed, seen.bags.given)
    shortlist, total = Shortlist.best(fused, WIDTH), strengths.sum(axis=1)[:, None]
    votes = shortlist.of(lists["votes"])
    raised = votes * TUNING.new_keyword_votes ** memory.novelty[shortlist.keywords]
    voted = np.minimum((shortlist.of(lists["prior"]) + raised) / (1 + total - votes + raised), 0.999)
    return _Vote(shortlist, votes, voted, 1 / (1 + total))


def _evidence(memory: Memory, seen: Seen, voters: Sparse) -> tuple[Evidence, _Vote]:
    """What the correction goes by. Saved corrections know these features by name, so a name keeps its meaning."""
    bags, scores = seen.bags, memory.recall(seen.bags)
    found = bags.merged(bags.labelled)
    found = with_values(found, np.sqrt(found.data) * np.exp(memory.histories["learned.precision"][found.indices]))
    shortlist, votes, voted, _ = vote = _vote(memory, seen, voters, scores | {"found": found})
    features, voted = memory.observer.features(bags, seen.opinions, shortlist), np.maximum(voted, 1e-3)
    features |= {name: values[shortlist.keywords] for name, values in memory.histories.items()}
    features["length"] = np.log(seen.lengths[:, None] / np.median(memory.seen.lengths + 1) + 0.01)
    features |= {f"learned.{name}": np.sqrt(shortlist.of(matrix)) for name, matrix in scores.items()}
    features["in_title"] = np.float32(shortlist.of(bags.merged(bags.labelled, IN_TITLE)) > 0)
    features["learned.precision"] *= features["found"]
    features["learned.title_precision"] *= features["in_title"]
    features |= {"voted": log_score(voted), "sure": voted, "votes": np.sqrt(votes)}
    features |= {"mass": np.log(voted.sum(1, keepdims=True)), "best": np.log(voted.max(1, keepdims=True))}
    return Evidence(shortlist, features), vote


def probabilities(memory: Memory, seen: Seen, correction: Correction | None) -> tuple[Sparse, Sparse]:
    """Records × keywords, and the records' voters."""
    voters, n_keywords = memory.voters(seen.bags), memory.keywords.shape[1]
    vote = _vote(memory, seen, voters, {})
    voted = vote.shortlist.matrix(vote.probabilities, n_keywords)
    alike = likeness(memory, seen, voted, correction.least_overlap) if correction else np.zeros(0)
    rows = np.flatnonzero(alike > _NEGLIGIBLE)
    if not (correction and len(rows)):
        return voted, voters
    evidence, vote = _evidence(memory, seen.rows(rows), voters[rows])
    corrected = vote.shortlist.matrix(special.expit(vote.log_odds + vote.left * correction(evidence)), n_keywords)
    shares = group_matrix(rows, len(alike), alike[rows])
    return compact(scale_rows(voted, 1 - shares.sum(axis=1)) + shares @ corrected), voters


def _held_out(memory: Memory, digests: Ints, fresh: Bools) -> Iterator[tuple[Memory, Ints]]:
    """Chunks of `fresh` records, each with the memory of the other folds, until there are enough."""
    folds, n_fitted = digests % _FOLDS, 0
    for fold in np.unique(folds):
        held, others = np.flatnonzero((folds == fold) & fresh)[: _MOST_FITTED - n_fitted], np.flatnonzero(folds != fold)
        if len(held) and len(others):
            rest, n_fitted = memory.rows(others), n_fitted + len(held)
            yield from ((rest, rows) for rows in np.split(held, range(_CHUNK, len(held), _CHUNK)))


def fit_correction(memory: Memory, digests: Ints, fresh: Bools) -> Correction | None:
    """From the `fresh` records, which training never saw, if there are enough. Those with one digest share a fold."""
    chunks, overlaps = [], list[float]()
    for rest, rows in _held_out(memory, digests, fresh) if fresh.sum() >= _FEWEST_FITTED else ():
        seen = memory.seen.rows(rows)
        evidence, vote = _evidence(rest, seen, rest.voters(seen.bags))
        shortlist, names = vote.shortlist, list(evidence.features)
        arrays = np.broadcast_arrays(shortlist.of(memory.keywords[rows]), vote.log_odds, vote.left)
        chunks.append((evidence.table(names), *(array[shortlist.valid] for array in arrays)))
        voted = shortlist.matrix(vote.probabilities, memory.keywords.shape[1])
        overlaps += overlap(rest, voted)[shortlist.valid.any(1)].tolist()
    if not overlaps:
        return None
    table, right, odds, left = (np.concatenate(arrays, dtype=np.float32) for arrays in zip(*chunks, strict=True))
    correction = Correction.fit(names, table, right, odds, left, len(overlaps))
    return correction._replace(least_overlap=float(np.quantile(overlaps, TUNING.outlying)))
