"""Arrays spread over devices and hosts, by their first axis."""

import json
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.inference.sparse import starts_of
from crosstopic.inference.xla import round_up
from crosstopic.models.views import Sparse

AXIS = "documents"
SPLIT, WHOLE = PartitionSpec(AXIS), PartitionSpec()
_PIECE = 1 << 26  # bytes that a host sends at a time


def mesh() -> Mesh:
    """Every device of every host, in one row."""
    return Mesh(np.array(jax.devices()), (AXIS,))


def shard[T](tree: T, spec: Any, axis: str | None) -> T:
    """Arrays over all devices, from all of each on every host. `spec` may be a tree of them, for the tree's top.

    With no axis, they stay as they are.
    """

    def place(spec: PartitionSpec, whole: Any) -> jax.Array:
        array = np.asarray(whole)
        return jax.make_array_from_callback(array.shape, NamedSharding(mesh(), spec), array.__getitem__)

    return jax.tree.map(lambda spec, part: jax.tree.map(partial(place, spec), part), spec, tree) if axis else tree


def local[T](tree: T, axis: str | None) -> T:
    """Arrays that `shard` gave every device whole, as ordinary ones on this host."""
    return jax.tree.map(lambda array: jnp.asarray(np.asarray(array)), tree) if axis else tree


def exchange(message: bytes) -> list[bytes]:
    """Every host's message, in order of host."""
    if jax.process_count() == 1:
        return [message]
    lengths = multihost_utils.process_allgather(np.frombuffer(np.int64(len(message)), np.uint8)).view(np.int64)[:, 0]
    parts: list[list[bytes]] = [[] for _ in lengths]
    for start in range(0, lengths.max(), _PIECE):
        piece = message[start : start + _PIECE].ljust(round_up(min(lengths.max() - start, _PIECE), 256))
        rows = multihost_utils.process_allgather(np.frombuffer(piece, np.uint8))
        for part, row, length in zip(parts, rows, lengths, strict=True):
            part.append(row[: max(length - start, 0)].tobytes())
    return list(map(b"".join, parts))


def all_values[T](own: T) -> list[T]:
    """Every host's value, of any kind that JSON can hold."""
    return [own] if jax.process_count() == 1 else list(map(json.loads, exchange(json.dumps(own).encode())))


def rows_before(n_own: int) -> int:
    """The number of rows on earlier hosts."""
    return sum(all_values(n_own)[: jax.process_index()])


def all_rows(own: NDArray[Any]) -> NDArray[Any]:
    """Every host's rows, one host after another."""
    if jax.process_count() == 1:
        return own
    return np.frombuffer(b"".join(exchange(own.tobytes())), own.dtype).reshape(-1, *own.shape[1:]).copy()


def summed(own: NDArray[Any]) -> NDArray[Any]:
    """The sum of every host's array."""
    return np.asarray(all_rows(own[None]).sum(0))


def all_sparse_rows(own: Sparse, dtype: type = np.float32) -> Sparse:
    """`all_rows` of a sparse matrix."""
    if jax.process_count() == 1:
        return own
    arrays = own.data.astype(dtype), own.indices.astype(np.int32), np.diff(own.indptr).astype(np.int32)
    values, columns, lengths = map(all_rows, arrays)
    return sparse.csr_array((values, columns, starts_of(lengths)), (len(lengths), own.shape[1]))


def all_sparse_columns(own: Sparse) -> Sparse:
    """Every host's columns, side by side."""
    return own if jax.process_count() == 1 else all_sparse_rows(own.T.tocsr()).T.tocsr()
