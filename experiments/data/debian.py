"""The tables made from Debian 12's package lists, which change a little with each point release."""

import bz2
import lzma
import re
from functools import cache
from pathlib import Path

import pandas as pd

from experiments.data.sources import Sources

MIRRORS = ["https://deb.debian.org/debian", "https://archive.debian.org/debian"]  # a release moves to the archive
LISTS = ["binary-amd64/Packages.xz", "i18n/Translation-en.xz", "i18n/Translation-ja.bz2", "i18n/Translation-de.bz2"]
LANGUAGES = ["en", "ja", "de"]
SECTIONS = ["games", "sound", "graphics", "science", "mail"]
TEAM = re.compile(r"team|maintainers|group|project|task force|developers", re.IGNORECASE)


def _stanzas(path: Path, fields: list[str]) -> pd.DataFrame:
    text = (lzma.decompress if path.suffix == ".xz" else bz2.decompress)(path.read_bytes()).decode()
    field = re.compile(rf"^({'|'.join(fields)}): ?(.*(?:\n .*)*)", re.MULTILINE)
    return pd.DataFrame([dict(field.findall(stanza)) for stanza in text.strip().split("\n\n")], columns=fields)


def _plain(description: str) -> str:
    """A title, and below it an abstract without the format's indent and dots, and without e-mail addresses."""
    title, _, abstract = re.sub(r"\n \.?", "\n", description).partition("\n")
    return title + "\n" + re.sub(r"\S+@\S+", "", abstract).strip()


@cache
def _read(packages: Path, *translations: Path) -> pd.DataFrame:
    table = _stanzas(packages, ["Package", "Source", "Section", "Maintainer", "Tag", "Description-md5"])
    table["Source"] = table["Source"].fillna(table["Package"]).str.split().str[0]
    for language, path in zip(LANGUAGES, translations, strict=True):
        texts = dict(_stanzas(path, ["Description-md5", f"Description-{language}"]).to_numpy())
        table[language] = table["Description-md5"].map(texts).map(_plain, na_action="ignore")
    return table.dropna(subset="en")


def _binaries(sources: Sources) -> pd.DataFrame:
    """A row for each binary package, with its description in `en`, `ja` and `de`."""
    urls = {name: [f"{mirror}/dists/bookworm/main/{name}" for mirror in MIRRORS] for name in LISTS}
    return _read(*(sources.fetch(f"debian/{Path(name).name}", *urls[name]) for name in LISTS))


def descriptions(sources: Sources) -> pd.DataFrame:
    """In each language, the first described binary package of each source package, with its section."""
    table = _binaries(sources).rename(columns={"Source": "id", "Section": "category"})
    texts = table.melt(["id", "category"], ["en", "de", "ja"], "language", "text").dropna()
    return texts.drop_duplicates(["id", "language"])[["id", "language", "category", "text"]]


def packages(sources: Sources) -> pd.DataFrame:
    """The `descriptions` in five sections."""
    texts = descriptions(sources)
    return texts[texts["category"].isin(SECTIONS)]


def tagged(sources: Sources) -> pd.DataFrame:
    """One tagged binary package of each source package, by preference a translated one. Only teams are named."""
    table = _binaries(sources).dropna(subset="Tag")
    table["Tag"] = [[tag for tag in re.findall(r"[^,\s]+", tags) if not tag.endswith("TODO")] for tags in table["Tag"]]
    table = table.sort_values(["ja", "de"], key=pd.isna, kind="stable").drop_duplicates("Source").sort_index()
    columns = {"id": table["Package"]}
    for language in LANGUAGES:
        parts = table[language].str.extract(r"(.*)\n([\s\S]*)")
        columns |= {f"title_{language}": parts[0], f"abstract_{language}": parts[1]}
    names = table["Maintainer"].str.replace(r"\s*<.*", "", regex=True)
    columns |= {"authors": names.where(names.str.contains(TEAM)), "keywords": table["Tag"]}
    return pd.DataFrame(columns)[table["Tag"].map(len) > 0]
