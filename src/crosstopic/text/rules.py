"""How one model reads words. It is saved with the model, so that later libraries and lists change no answer."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any, Self

from crosstopic.progress import log
from crosstopic.text.languages import primary_language
from crosstopic.text.stems import stems, stop_words
from crosstopic.text.words import EDITION, Splitter, Tokeniser, tokenise


def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("PyStemmer", "icu4py")}


@dataclass(frozen=True)
class WordRules:
    """The splitting, the stop words and the stems.

    Attributes:
        tokeniser: the user's own, which is not saved.
        added: the user's stop words, for all languages.
        spoken: for a name such as `shop-a`, the language that its texts are in.
        edition: of the built-in splitting.
        listed: each language's stop words, as they were in training.
        known: each language's words in training, and their stems, as two texts with NUL between the words.
        versions: of the libraries that made those.
    """

    tokeniser: Tokeniser | None = None
    added: Collection[str] = ()
    spoken: Mapping[str, str] = field(default_factory=dict)
    edition: int = EDITION
    listed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    known: Mapping[str, Sequence[str]] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)

    @property
    def tokenise(self) -> Splitter:
        """A function that is small enough to send to other processes."""
        return partial(tokenise, tokeniser=self.tokeniser, edition=self.edition)

    @cached_property
    def _remembered(self) -> dict[str, dict[str, str]]:
        return {}

    def stems(self, words: Sequence[str], language: str) -> list[str]:
        """A word that training had keeps the stem that it had then."""
        spoken = self.spoken.get(language, language)
        if language not in self.known:
            return stems(words, spoken)
        if language not in self._remembered:
            self._remembered[language] = dict(zip(*(text.split("\0") for text in self.known[language]), strict=True))
        remembered = self._remembered[language]
        others = iter(stems([word for word in words if word not in remembered], spoken))
        return [remembered[word] if word in remembered else next(others) for word in words]

    def added_words(self, language: str) -> frozenset[str]:
        """The user's stop words, spelled as words of the language are."""
        return frozenset(self.tokenise(self.added, language).words if self.added else ())

    def stop_words(self, language: str) -> frozenset[str]:
        if language in self.listed:
            return frozenset(self.listed[language])
        return stop_words(self.spoken.get(language, language)) | self.added_words(language)

    def remembering(self, stemmed: Mapping[str, Mapping[str, str]]) -> Self:
        """The rules, fixed for these languages, and for these words of each with their stems."""
        listed = {language: sorted(self.stop_words(language)) for language in stemmed}
        words = {language: sorted(some) for language, some in stemmed.items() if some}
        known = {
            name: ["\0".join(some), "\0".join(map(stemmed[name].__getitem__, some))] for name, some in words.items()
        }
        return replace(self, listed=listed, known=known, versions=_versions())

    def saved(self) -> dict[str, Any]:
        names = "spoken", "edition", "listed", "known", "versions"
        return {name: getattr(self, name) for name in names} | {"added": list(self.added)}

    @classmethod
    def restored(cls, saved: Mapping[str, Any]) -> Self:
        rules = cls(**{name: saved[name] for name in cls().saved()})
        for name in (name for name, now in _versions().items() if rules.versions.get(name, now) != now):
            message = "The model was made with %s %s, and this is %s. Words that it never saw may be read differently."
            log.info(message, name, rules.versions[name], version(name))
        return rules


def first_edition(stemmed: Mapping[str, Iterable[tuple[str, str]]]) -> dict[str, Any]:
    """The saved rules for a model from before rules were saved, given the few words whose stems it shows."""
    import stopwordsiso

    listed = {language: list(stopwordsiso.stopwords(primary_language(language))) for language in stemmed}
    rules = WordRules(edition=1, listed=listed).remembering({name: dict(pairs) for name, pairs in stemmed.items()})
    return replace(rules, versions={}).saved()
