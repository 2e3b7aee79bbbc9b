"""A model file's arrays, read with their shapes checked. JAX clamps a bad index, and sparse products do not look."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.models.views import Sparse

type Arrays = dict[str, NDArray[Any]]


class MisfitError(ValueError):
    """A part of a model file that is missing, or does not fit the others."""


class Parts(dict[str, Any]):
    """A model file's details or arrays, by name."""

    def __missing__(self, name: str) -> Any:
        raise MisfitError(f"`{name}` is missing")

    def __or__(self, other: Any) -> Any:
        return Parts({**self, **other})


def require(condition: object, name: str) -> None:
    if not condition:
        raise MisfitError(f"`{name}` does not fit the rest of the model")


def sparse_arrays(name: str, matrix: Sparse, dtype: type = np.float16) -> Arrays:
    """What `Reader.sparse` reads."""
    columns = matrix.indices.astype(np.uint16 if matrix.shape[1] <= 1 << 16 else np.int32)
    return {f"{name}.values": matrix.data.astype(dtype), f"{name}.columns": columns, f"{name}.starts": matrix.indptr}


class Reader(NamedTuple):
    """Raises `MisfitError` for an array that is misshapen or not finite."""

    arrays: Arrays

    def __call__(self, name: str, *shape: int | None, dtype: type | None = None) -> NDArray[Any]:
        """A length of None stands for any."""
        array = self.arrays[name]
        if array.ndim != len(shape) or any(size not in (None, n) for size, n in zip(shape, array.shape, strict=True)):
            raise MisfitError(f"{name} has the shape {array.shape}, not {shape}")
        require(array.dtype.kind != "f" or np.isfinite(array).all(), name)
        return array.astype(dtype or array.dtype, copy=False)

    def sparse(self, name: str, *shape: int) -> Sparse:
        values = self(f"{name}.values", None, dtype=np.float32)
        columns = self(f"{name}.columns", len(values), dtype=np.int32)
        try:
            matrix = sparse.csr_array((values, columns, self(f"{name}.starts", shape[0] + 1)), shape)
            matrix.check_format(full_check=True)
        except ValueError as error:
            raise MisfitError(f"`{name}`: {error}") from error
        return matrix
