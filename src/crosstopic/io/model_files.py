"""Model files."""

import json
import zlib
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load, save

from crosstopic.errors import ModelError
from crosstopic.io.arrays import Parts
from crosstopic.io.writing import check_output, staged
from crosstopic.limits import most_unpacked

FORMAT_VERSIONS = {"matcher": 4, "recommender": 3, "evidence": 1}  # what each kind of model is written in
_DETAILS = "details.json.zlib"


class Saved(NamedTuple):
    """What a model file holds."""

    kind: str  # "matcher", "recommender", or a result's "evidence"
    details: dict[str, Any]  # anything that JSON can hold: settings, words, labels
    arrays: dict[str, NDArray[Any]]
    version: int | None = None  # of the file that it was read from


def pack(details: dict[str, Any], arrays: dict[str, NDArray[Any]], header: dict[str, str] | None = None) -> bytes:
    """Safetensors bytes, in which the details are one more array, of compressed JSON."""
    packed = np.frombuffer(zlib.compress(json.dumps(details).encode(), level=1), np.uint8)
    return save({name: np.asarray(array, order="C") for name, array in arrays.items()} | {_DETAILS: packed}, header)


def _with_details(arrays: dict[str, NDArray[Any]]) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    packed = arrays.pop(_DETAILS).tobytes()
    return json.loads(zlib.decompressobj().decompress(packed, most_unpacked(len(packed))), object_hook=Parts), Parts(
        arrays
    )


def unpack(data: bytes) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The details and arrays that `pack` was given."""
    return _with_details(load(data))


def write_model(path: str | Path, saved: Saved) -> None:
    """Write one safetensors file, atomically."""
    path = Path(path)
    check_output(path)
    header = {
        "format": "crosstopic",
        "format_version": str(saved.version or FORMAT_VERSIONS[saved.kind]),
        "kind": saved.kind,
        "written_by": version("crosstopic"),
    }
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(pack(saved.details, saved.arrays, header))


def read_model(path: Path) -> Saved:
    """Read a file from `write_model`, or say why it is not one."""
    if not path.is_file():
        raise ModelError(f"{path} does not exist. Give a model that `crosstopic match` or `crosstopic train` wrote.")
    foreign = f"{path} is not a crosstopic model. Give one that `crosstopic match` or `crosstopic train` wrote."
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            if header.get("format") != "crosstopic":
                raise ModelError(foreign)
            if (written := int(header["format_version"])) > (latest := FORMAT_VERSIONS.get(header["kind"], written)):
                raise ModelError(
                    f"{path} has format version {written}, from a later crosstopic; "
                    f"this one reads up to version {latest}. Upgrade crosstopic."
                )
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        return Saved(header["kind"], *_with_details(arrays), written)
    except ModelError:
        raise
    except (SafetensorError, KeyError, TypeError, ValueError, RecursionError, zlib.error) as error:
        with path.open("rb") as start:
            if b'{"__metadata__"' not in start.read(32):
                raise ModelError(foreign) from error
        raise ModelError(f"{path} is truncated or damaged. Restore it from a copy, or fit it again.") from error
