"""Documents' nearest neighbours, and the communities that they form."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from graspologic_native import leiden_csr
from jax import Array, lax
from scipy import sparse

from crosstopic.inference.matching.collection import Collection, draw_samples
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.xla import pad, round_up
from crosstopic.models.views import Floats, Ints, Sparse

MOST_NODES = 12_000  # documents in the graph, which compares all their pairs
_ROWS = 256  # that are compared with all the documents at a time


@partial(jax.jit, static_argnames="limit")
def _nearest(points: Array, languages: Array, limit: int) -> tuple[Array, Array]:
    """Block × (own language, others) × row × rank: cosines, and whose they are."""

    def of_block(rows: Array) -> tuple[Array, Array]:
        products = jnp.matmul(points[rows], points.T, precision="highest")  # for the CPU's neighbours on any device
        cosines = jnp.where(rows[:, None] == jnp.arange(len(points)), 0, products)
        same = languages[rows, None] == languages
        values, columns = lax.top_k(jnp.vstack([cosines * same, cosines * ~same]), limit)
        return values.reshape(2, -1, limit), columns.reshape(2, -1, limit)

    found: tuple[Array, Array] = lax.map(of_block, jnp.arange(len(points)).reshape(-1, _ROWS))
    return found


def neighbour_graph(points: Floats, languages: Ints) -> Sparse:
    """Document × document: the positive cosines with the nearest neighbours, both ways. It compares all pairs."""
    size, limit = round_up(-(-len(points) // _ROWS), 4) * _ROWS, len(points) // 20 + 1
    found = _nearest(pad(points, size), pad(languages, size), TUNING.neighbours)
    cosines, columns = (np.asarray(some)[..., :limit] for some in found)
    rows = np.broadcast_to(np.arange(size).reshape(-1, 1, _ROWS, 1), cosines.shape)
    near = cosines > 0
    graph = sparse.csr_array((cosines[near].astype(float), (rows[near], columns[near])), (len(points), len(points)))
    return sparse.csr_array(graph + graph.T)


def communities(graph: Sparse, resolution: float, seed: int) -> Ints:
    """Each document's community by the Leiden algorithm (Traag, Waltman and van Eck), or −1 if it has no neighbour."""
    found = np.full(graph.shape[0], -1)
    if graph.nnz:
        arrays = graph.indptr.astype(np.int64), graph.indices.astype(np.int32), graph.data
        _, numbers = leiden_csr(*arrays, len(found), resolution=resolution, seed=seed, max_local_moving_iterations=10)
        found[list(numbers)] = list(numbers.values())
    return np.where(np.diff(graph.indptr) > 0, found, -1)


def graph_sample(rng: np.random.Generator, seen: Collection) -> Ints:
    """Up to `MOST_NODES` documents. A small language has all of its own, and the larger ones share the rest equally."""
    sizes = np.sort(np.bincount(seen.languages))
    fair = (MOST_NODES - np.cumsum(sizes) + sizes) // np.arange(len(sizes), 0, -1)
    return draw_samples(rng, seen.languages, seen.known, int(fair.max()))
