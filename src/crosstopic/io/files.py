"""Files as bytes and as text: on disk, in a zip file or on standard input, packed or not, and in any encoding."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from tempfile import NamedTemporaryFile
from typing import IO, Any, Self, TextIO
from zipfile import BadZipFile, ZipFile

import chardet
from chardet import EncodingEra

from crosstopic.errors import InputError
from crosstopic.limits import LARGEST_FILE, LONGEST_DOCUMENT, most_unpacked

_CHUNK = 1 << 20
_PACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": zstd.open}
_UNREADABLE = OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, BadZipFile
# Words in the MIME types that chardet gives.
_PIPED = {"parquet": ".parquet", "pdf": ".pdf", "spreadsheetml": ".xlsx", "wordprocessingml": ".docx"}
_PIPED |= {"opendocument.spreadsheet": ".ods", "gzip": ".gz", "/zip": ".zip"}
_PLAIN = bytes([9, 10, 13, *range(32, 127)])  # bytes that say nothing of an encoding
_IN_USE = EncodingEra.ALL & ~EncodingEra.LEGACY_REGIONAL & ~EncodingEra.MAINFRAME
_LEAST_CONFIDENCE = 0.1  # of chardet's, unless it is Windows-1252 and shows none of these, which are others' letters
_NOT_WESTERN = re.compile("[ÐÝÞðýþ¹³]".encode("cp1252"))


class DamagedError(InputError):
    """A file that its format's library cannot open."""


@dataclass(frozen=True)
class File:
    """Bytes with a name.

    Attributes:
        name: as messages give it.
        size: as it is stored.
        encoding: the user's word for it, if it is not Unicode.
        kind: the suffix of its format, if the name does not have it.
    """

    name: str
    open: Callable[[], IO[bytes]]
    size: int
    encoding: str | None = None
    kind: str | None = None

    @classmethod
    def of(cls, path: Path, encoding: str | None = None) -> Self:
        return cls(str(path), lambda: path.open("rb"), path.stat().st_size if path.exists() else 0, encoding)

    def __str__(self) -> str:
        return self.name

    @property
    def format(self) -> str:
        return self.kind or split_name(self.name)[1]


def split_name(name: str) -> tuple[str, str]:
    """A file's name without its suffixes, and the suffix of its format in lower case: `.csv` for `a.CSV.gz`."""
    name = name.removesuffix(packed) if (packed := PurePath(name).suffix).lower() in _PACKERS else name
    return name.removesuffix(suffix := PurePath(name).suffix), suffix.lower()


@contextmanager
def standard_input(encoding: str | None) -> Iterator[File]:
    """What is piped in, kept in a temporary file. Its first bytes give its format, and by default it is as `.txt`."""
    with NamedTemporaryFile(prefix="crosstopic-", delete_on_close=False) as spool:
        spool.write(start := sys.stdin.buffer.read(_CHUNK))
        shutil.copyfileobj(sys.stdin.buffer, spool)
        spool.close()
        mime_type, path = chardet.detect(start)["mime_type"] or "", Path(spool.name)
        kind = next((kind for word, kind in _PIPED.items() if word in mime_type), ".txt")
        if is_json := re.match(rb'(?:\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', start):
            kind = ".json" if is_json[1] else ".jsonl"
        name, kind = ("Standard input.gz", ".txt") if kind == ".gz" else ("Standard input", kind)
        yield File(name, lambda: path.open("rb"), path.stat().st_size, encoding, kind)


def check_unpacked(file: File, size: int) -> None:
    """Refuse a file that unpacks to a huge size."""
    if size > (most := most_unpacked(file.size)):
        raise InputError(
            f"{file} unpacks to over {most >> 20} MiB, which is the limit for a file of its size. "
            "If it is what you meant, unpack it or save it as CSV."
        )


def check_size(file: File, size: int, most: float) -> None:
    if size > most:
        remedy = "Split it" if most == LONGEST_DOCUMENT else "Split it, or save it as CSV, JSON Lines or Parquet"
        raise InputError(f"{file} has over {most:,} bytes, which is the limit. {remedy}.")


@contextmanager
def open_bytes(file: File, most: float = float("inf")) -> Iterator[IO[bytes]]:
    """A file's content, unpacked if its name says that it is packed. It may have at `most` so many bytes."""
    try:
        with ExitStack() as stack:
            content = stack.enter_context(file.open())
            if unpacked := _PACKERS.get(PurePath(file.name).suffix.lower()):
                content = stack.enter_context(unpacked(content))
                while content.read(_CHUNK):
                    check_unpacked(file, content.tell())
            check_size(file, content.seek(0, io.SEEK_END), most)
            content.seek(0)
            yield content
    except _UNREADABLE as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{file} cannot be read: {reason}. Check the name and the file.") from error


def open_archive(file: File, content: IO[bytes], most: float = LARGEST_FILE) -> ZipFile:
    """A zip file, or a document that is one, if its members together are within the limits."""
    try:
        archive = ZipFile(content)
    except BadZipFile as error:
        raise DamagedError(f"{file} is not a valid {file.format} file ({error}). Save it again.") from error
    check_unpacked(file, size := sum(member.file_size for member in archive.infolist()))
    check_size(file, size, most)
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InputError(f"{file} has a password. Unpack it, or save it without one.")
    return archive


def _encoding(file: File, content: IO[bytes]) -> str:
    """chardet's, from the first lines that are not plain ASCII, unless the user named another and it is not Unicode."""
    lines = (line for line in iter(partial(content.readline, _CHUNK), b"") if line.translate(None, _PLAIN))
    sample = b"".join(islice(lines, 200))
    found = chardet.detect(sample, encoding_era=_IN_USE, compat_names=False, prefer_superset=True)
    name = found["encoding"] or "utf-8"
    if name.startswith("utf"):
        return name
    if file.encoding:
        return file.encoding
    as_utf8 = sample[: chardet.DEFAULT_MAX_BYTES].decode("utf-8", "replace")
    if len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) >= 2 * as_utf8.count("\ufffd") > 0:
        return "utf-8"  # with stray bytes, which chardet would take for proof of another encoding
    if found["confidence"] < _LEAST_CONFIDENCE and (name != "cp1252" or _NOT_WESTERN.search(sample)):
        raise InputError(f"{file} is not UTF-8, and may be {name}. Save it as UTF-8, or name it with --encoding.")
    return name


@contextmanager
def open_text(file: File, most: float = float("inf"), errors: str = "strict") -> Iterator[TextIO]:
    """A file's text with its line ends as they are. Bytes that do not fit the user's own encoding become `�`."""
    with open_bytes(file, most) as content:
        encoding = _encoding(file, content)
        content.seek(0)
        try:
            with io.TextIOWrapper(content, encoding, "replace" if file.encoding else errors, newline="") as text:
                yield text
        except UnicodeDecodeError as error:
            before = " ".join(error.object[max(error.start - 40, 0) : error.start].decode(encoding, "ignore").split())
            raise InputError(
                f"{file} seems to be {encoding}, but the byte after {before!r} is not. Correct it, or give "
                f"--encoding {encoding} to pass over such bytes, or name another encoding."
            ) from error


def read_text(file: File, most: int = LARGEST_FILE) -> str:
    """All of a file's text."""
    with open_text(file, most) as text:
        return text.read().removeprefix("\ufeff")


def check_encoding(name: str | None) -> None:
    try:
        b"a".decode(name or "utf-8", "replace")
    except LookupError as error:
        raise InputError(f"There is no encoding {name!r}. Give one such as utf-8, cp1252 or shift_jis.") from error
