"""Files as bytes and as text, plain or gzipped, in any encoding."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

import chardet

from crosstopic.errors import InputError
from crosstopic.limits import LARGEST_FILE, LONGEST_DOCUMENT, most_unpacked

_BLOCK, _CHUNK = 1 << 10, 1 << 20


def file_format(path: Path) -> str:
    """The suffix, in lower case and without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_unpacked(path: Path, size: int) -> None:
    """Refuse a file that unpacks to a huge size."""
    if size > (most := most_unpacked(path.stat().st_size)):
        raise InputError(
            f"{path} unpacks to over {most >> 20} MiB, which is the limit for a file of its size. "
            "If it is what you meant, unpack it or save it as CSV."
        )


def check_size(path: Path, size: int, most: float) -> None:
    if size > most:
        remedy = "Split it" if most == LONGEST_DOCUMENT else "Split it, or save it as CSV, JSON Lines or Parquet"
        raise InputError(f"{path} has over {most:,} bytes, which is the limit. {remedy}.")


@contextmanager
def open_bytes(path: Path, most: float = float("inf")) -> Iterator[BinaryIO]:
    """A file's content, unpacked if its name ends in `.gz`. It may have at `most` so many bytes."""
    packed = path.suffix.lower() == ".gz"
    try:
        with gzip.open(path) if packed else path.open("rb") as file:
            while packed and file.read(_CHUNK):
                check_unpacked(path, file.tell())
            check_size(path, file.tell() if packed else path.stat().st_size, most)
            file.seek(0)
            yield cast("BinaryIO", file)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}. Check the name and the file.") from error


@contextmanager
def open_text(path: Path, most: float = float("inf")) -> Iterator[TextIO]:
    """A file's text with its line ends as they are."""
    with open_bytes(path, most) as file:
        # chardet judges by the start of what it is given, and plain ASCII there would tell it nothing.
        blocks = enumerate(iter(lambda: file.read(_BLOCK), b""))
        file.seek(_BLOCK * next((max(number - 1, 0) for number, block in blocks if not block.isascii()), 0))
        found = chardet.detect(file.read(_CHUNK + 1), max_bytes=_CHUNK, compat_names=False, prefer_superset=True)
        file.seek(0)
        try:
            with io.TextIOWrapper(file, found["encoding"] or "utf-8", newline="") as text:
                yield text
        except UnicodeError as error:
            raise InputError(f"{path} is not text in one encoding ({error}). Save it as UTF-8, or as .xlsx.") from error


def read_text(path: Path, most: int = LARGEST_FILE) -> str:
    """All of a file's text."""
    with open_text(path, most) as text:
        return text.read().removeprefix("\ufeff")


def text_files(folder: Path) -> dict[str, Path]:
    """The `.txt` files under a folder, in order and without hidden ones, by their paths there without the suffix."""
    found = (file.relative_to(folder) for file in folder.rglob("*") if file_format(file) == ".txt" and file.is_file())
    files: dict[str, Path] = {}
    for file in sorted(file for file in found if not any(part.startswith(".") for part in file.parts)):
        if (first := files.setdefault(re.sub(r"(?i)\.txt(\.gz)?$", "", file.as_posix()), file)) != file:
            raise InputError(f"{folder / first} and {folder / file} would have one id. Remove or rename one.")
    if not files:
        raise InputError(f"{folder} has no .txt files. Give a folder of texts, or a table.")
    return files
