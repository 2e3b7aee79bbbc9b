"""The state of an unfinished run, which the first host keeps for all."""

import zlib
from pathlib import Path
from typing import Any

import jax
from numpy.typing import NDArray
from safetensors import SafetensorError

from crosstopic.inference.sharding import exchange
from crosstopic.io.model_files import pack, unpack
from crosstopic.io.writing import staged
from crosstopic.progress import log


def keeps_checkpoints() -> bool:
    return bool(jax.process_index() == 0)


def write_checkpoint(path: Path | None, details: dict[str, Any], arrays: dict[Any, Any]) -> None:
    if path and keeps_checkpoints():
        with staged(path.parent) as scratch:
            (scratch / path.name).write_bytes(pack(details, {str(name): array for name, array in arrays.items()}))


def read_checkpoint(path: Path | None) -> tuple[dict[str, Any], dict[str, NDArray[Any]]] | None:
    """Its details and arrays on every host, or None if it is missing or damaged."""
    found = exchange(path.read_bytes() if path and keeps_checkpoints() and path.is_file() else b"")[0]
    try:
        return unpack(found) if found else None
    except SafetensorError, KeyError, ValueError, zlib.error:
        log.warning("The checkpoint %s is damaged, so its work is done again.", path)
        return None
