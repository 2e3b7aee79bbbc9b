"""Documents' nearest neighbours, and the communities that they form."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from graspologic_native import leiden_csr
from jax import Array, lax
from scipy import sparse

from crosstopic.inference.xla import round_up
from crosstopic.models.views import Floats, Ints

NEIGHBOURS = 15  # in a document's own language, and as many in the others
_ROWS = 256  # that are compared with all the documents at a time


@partial(jax.jit, static_argnames="limit")
def _nearest(points: Array, languages: Array, limit: int) -> tuple[Array, Array]:
    """Block × (own language, others) × row × rank: cosines, and whose they are."""

    def of_block(rows: Array) -> tuple[Array, Array]:
        cosines = jnp.where(rows[:, None] == jnp.arange(len(points)), 0, points[rows] @ points.T)
        same = languages[rows, None] == languages
        values, columns = lax.top_k(jnp.vstack([cosines * same, cosines * ~same]), limit)
        return values.reshape(2, -1, limit), columns.reshape(2, -1, limit)

    found: tuple[Array, Array] = lax.map(of_block, jnp.arange(len(points)).reshape(-1, _ROWS))
    return found


def neighbour_graph(points: Floats, languages: Ints, limit: int = NEIGHBOURS) -> sparse.csr_array:
    """Document × document: the positive cosines with the nearest neighbours, both ways. It compares all pairs."""
    spare = round_up(-(-len(points) // _ROWS), 4) * _ROWS - len(points)
    padded = np.pad(points, [(0, spare), (0, 0)]), np.pad(languages, (0, spare)).astype(np.int32)
    cosines, columns = (np.asarray(some)[..., :limit] for some in _nearest(*padded, NEIGHBOURS))
    rows = np.broadcast_to(np.arange(len(points) + spare).reshape(-1, 1, _ROWS, 1), cosines.shape)
    near = cosines > 0
    graph = sparse.csr_array((cosines[near].astype(float), (rows[near], columns[near])), (len(points), len(points)))
    return sparse.csr_array(graph + graph.T)


def communities(graph: sparse.csr_array, resolution: float, seed: int) -> Ints:
    """Each document's community by the Leiden algorithm (Traag, Waltman and van Eck), or −1 if it has no neighbour."""
    found = np.full(graph.shape[0], -1)
    if graph.nnz:
        arrays = graph.indptr.astype(np.int64), graph.indices.astype(np.int32), graph.data
        numbers = leiden_csr(*arrays, graph.shape[0], resolution=resolution, seed=seed, max_local_moving_iterations=10)[
            1
        ]
        found[list(numbers)] = list(numbers.values())
    return np.where(np.diff(graph.indptr) > 0, found, -1)
