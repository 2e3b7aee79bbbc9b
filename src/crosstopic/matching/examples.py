"""The sample of documents that a report shows: some typical ones of each part, and others at random."""

import numpy as np
import pandas as pd

from crosstopic.inference.linalg import directions
from crosstopic.matching.documents import EXCERPTS
from crosstopic.models.views import Floats

TYPICAL = 3  # documents of each part
MOST_TYPICAL = 2000


def choose_examples(rng: np.random.Generator, documents: pd.DataFrame, points: Floats) -> pd.DataFrame:
    """`document, typicality, excerpt`, from the documents whose beginnings were kept, if any were."""
    clusters = documents["cluster"].to_numpy()
    placed, centres = documents[clusters >= 0], directions(points, clusters, clusters.max() + 1)
    has_text = (placed["excerpt"] != "").groupby([placed["cluster"], placed["language"]]).transform("any")
    pool = placed[(placed["excerpt"] != "") | ~has_text]
    pool = pool.iloc[rng.permutation(len(pool))]
    cosines = np.einsum("ij,ij->i", points[pool.index], centres[pool["cluster"]])
    pool = pool.assign(document=pool.index, typicality=(cosines + pool["probability"]).round(3))
    ranks = pool.groupby(["cluster", "language"])["typicality"].rank(method="first", ascending=False)
    typical = ranks[ranks <= TYPICAL].sort_values(kind="stable").index[:MOST_TYPICAL]
    others = pool.index.difference(typical, sort=False)[: max(EXCERPTS - len(typical), EXCERPTS // 3)]
    return pool.loc[np.union1d(typical, others), ["document", "typicality", "excerpt"]].reset_index(drop=True)
