"""What is too large for memory and is needed again."""

from tempfile import SpooledTemporaryFile
from weakref import finalize

_IN_MEMORY = 1 << 26  # bytes


class Spool:
    """Numbered strings of bytes. Many go to a temporary file, which has no name and ends with the process."""

    def __init__(self) -> None:
        self._file, self._starts = SpooledTemporaryFile(_IN_MEMORY), [0]  # noqa: SIM115
        finalize(self, self._file.close)

    def append(self, item: bytes) -> None:
        self._file.seek(self._starts[-1])
        self._starts.append(self._starts[-1] + self._file.write(item))

    def __getitem__(self, number: int) -> bytes:
        self._file.seek(self._starts[number])
        return self._file.read(self._starts[number + 1] - self._starts[number])
