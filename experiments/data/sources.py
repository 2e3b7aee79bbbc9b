"""Where the data comes from, and downloads that are kept."""

import shutil
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from re import Match, Pattern
from urllib.request import Request, urlopen

from crosstopic.io.writing import staged

GITHUB_FILE = "https://raw.githubusercontent.com/{name}/{commit}/{path}"
GITHUB_ARCHIVE = "https://github.com/{name}/archive/{commit}.tar.gz"


class DownloadError(Exception):
    """A source that could not be fetched."""


@dataclass(frozen=True)
class Repository:
    """One commit on GitHub."""

    name: str
    commit: str

    def __str__(self) -> str:
        return f"github.com/{self.name} at {self.commit}"


@dataclass
class Sources:
    """A folder of downloads. A file is there whole or not at all, and one that failed is not asked for again."""

    folder: Path
    failures: dict[str, DownloadError] = field(default_factory=dict)

    def fetch(self, name: str, *urls: str) -> Path:
        """The file `name` in the folder, from the first of `urls` that gives it."""
        path = self.folder / name
        if name in self.failures:
            raise self.failures[name]
        if path.exists():
            return path
        reasons = []
        for url in urls:
            print(f"  downloading {url}", flush=True)
            try:
                _download(url, path)
            except (OSError, HTTPException) as error:
                reasons.append(f"{url} ({getattr(error, 'reason', error)})")
            else:
                return path
        advice = f"Run the command again, or save the file as {path}."
        self.failures[name] = DownloadError(f"Could not download {' or '.join(reasons)}. {advice}")
        raise self.failures[name]

    def file(self, repository: Repository, path: str) -> Path:
        """One file of a repository."""
        url = GITHUB_FILE.format(name=repository.name, commit=repository.commit, path=path)
        return self.fetch(f"{repository.name}-{repository.commit}/{path}", url)

    def archive(self, repository: Repository) -> Path:
        """A whole repository, for those with too many files to fetch one by one."""
        url = GITHUB_ARCHIVE.format(name=repository.name, commit=repository.commit)
        return self.fetch(f"{repository.name}-{repository.commit}.tar.gz", url)


def _download(url: str, path: Path) -> None:
    request = Request(url, headers={"User-Agent": "crosstopic"})
    with urlopen(request, timeout=120) as response, staged(path.parent) as scratch:
        with (scratch / path.name).open("wb") as file:
            shutil.copyfileobj(response, file)
            size = file.tell()
        if size < (expected := int(response.headers.get("Content-Length", 0))):
            raise OSError(f"the connection ended after {size} of {expected} bytes")


def members(archive: Path, pattern: Pattern[str]) -> Iterator[tuple[Match[str], bytes]]:
    """The content of each file whose path matches. Nothing is unpacked to disk."""
    with tarfile.open(archive, "r:gz", encoding="utf-8") as tar:
        for member in tar:
            if member.isfile() and (match := pattern.search(member.name)) and (file := tar.extractfile(member)):
                yield match, file.read()
