"""What goes into one level's inference, and what comes out, whether by Gibbs chains or by EM."""

from typing import Any, NamedTuple

from crosstopic.matching.diagnostics import Trace
from crosstopic.models.topics import Topics
from crosstopic.models.views import Bools, Floats, Ints, Views

KAPPA = 20.0  # of the points. It is below their measured concentration, since the model sees their words again
THINNED = 8  # tokens of each document that the model sees. With more, each language drifts into clusters of its own
ALPHA, BETA = 0.1, 1.0  # the paper's, where the user gives none and they are not inferred


class Problem(NamedTuple):
    """Documents to cluster, and where to start. A row is a document, or a set of linked ones."""

    views: Views
    names: list[str]  # of the views
    languages: Ints  # row
    points: Floats  # row × dimension
    clusters: Ints  # row: the start
    rules: Ints  # row: which of `allowed` holds for it
    allowed: Bools  # rule × cluster
    n_topics: int


class Posterior(NamedTuple):
    """Clusters in no particular order."""

    clusters: Ints  # row
    probabilities: Floats  # row: of that cluster
    trace: Trace
    diagnostics: dict[str, Any]
    draws: Ints | None = None  # chain × sweep × row, if they are to be saved
    topics: Topics | None = None  # where they are read off a chain
