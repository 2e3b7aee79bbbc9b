"""Which language a text is in: for texts that do not say, and for those that say the wrong one."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import batched
from typing import Any

import numpy as np
from scipy.special import softmax

from crosstopic.inference.linalg import one_hot
from crosstopic.models.views import Floats, Ints, Sparse
from crosstopic.progress import counted, log
from crosstopic.text.languages import UNDETERMINED, language_of, script_of
from crosstopic.text.words import cleaned, tokenise

type Shares = Mapping[str, float]  # of languages

_READ = 400  # characters of each text
_SAMPLE = 400  # texts from which a collection's languages are chosen
_GLANCE = 50  # texts that settle it, if all are in the language of their file's name
_UNEXPECTED = 1e-4  # the prior of a language that there is no reason to expect
_SURE = 0.95
_SAME_WORDS, _LEAST_EVIDENCE = 0.75, 20  # a share of the tokens that one language would have in common, and of how many
MOSTLY = 0.9  # the share of its texts at which a file is in one language
_LEAST_SHARE = 0.01  # of the texts, that must surely be in a language for a collection to have it


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@cache
def _languages() -> list[str]:
    return list(_identifier().labels)


def known_languages() -> list[str]:
    """The codes of those that can be asked about."""
    return [code for code in _languages() if identifiable(code)]


def identifiable(name: str) -> str | None:
    """The identifier's code for a language, if it knows it."""
    code = (language_of(name) or "").partition("-")[0]
    return code if code in _languages() else None


def _excerpt(text: str) -> str:
    """From a quarter of the way in, since a long text may begin with a cover or an abstract in another language."""
    start = len(text) // 4 if len(text) > 8 * _READ else 0
    return " ".join(re.sub(r"@\w+", "", cleaned(text[start : start + 4 * _READ])).split())[:_READ]


def likelihoods(texts: Iterable[str]) -> Floats:
    """Text × the identifier's languages: its probabilities, by py3langid."""
    ranked = (dict(_identifier().rank(_excerpt(text))) for text in texts)
    rows = [np.fromiter(map(scores.__getitem__, _languages()), np.float32) for scores in ranked]
    return np.reshape(rows, (-1, len(_languages())))


def probabilities(text: str, names: Sequence[str]) -> list[float]:
    """The chance that the text is in each of these identifiable languages, and last that it is in none of them."""
    if not any(map(str.isalpha, text)):
        return [0.0] * len(names) + [1.0]
    posterior = _posterior(likelihoods([text]), _prior(dict.fromkeys(names, 1 / len(names)), 1e-2))[0]
    chances = [float(posterior[_languages().index(identifiable(name) or "")]) for name in names]
    return [*chances, max(1 - sum(chances), 0.0)]


def _prior(shares: Shares, others: float) -> Floats:
    codes = {identifiable(name): share for name, share in shares.items()}
    return np.array([max(codes.get(code, 0), others) * (code != "zxx") for code in _languages()])


def _posterior(found: Floats, prior: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(softmax(np.log(found + 1e-30) + np.log(prior), axis=1))


def _distinct(texts: Sequence[str], languages: Ints) -> Counter[int]:
    """The texts of each language, where one whose texts have a commoner one's words counts as that.

    The identifier divides a language that it lacks among its neighbours. Texts are in a language if its texts have
    nearly as many of their tokens as they would of another of their own, by the Good–Turing estimate.
    """
    sizes, kept = Counter(languages.tolist()), Counter[int]()
    if len(sizes) < 2:
        return sizes
    counts = tokenise(map(_excerpt, texts), UNDETERMINED).counts() > 0
    words = {language: counts[languages == language].sum(0) for language in sizes}

    def overlap(language: int, other: int) -> float:
        expected = 1 - np.sum(words[other] == 1) / max(words[other].sum(), 1)
        return float(words[language] @ (words[other] > 0) / max(words[language].sum() * expected, _LEAST_EVIDENCE))

    for language, size in sizes.most_common():
        kept[next((other for other in kept if overlap(language, other) > _SAME_WORDS), language)] += size
    return kept


def find_languages(texts: Sequence[str], expected: Collection[str] = ()) -> Shares:
    """A collection's languages, commonest first, by EM on a sample. Rare ones are taken for errors, and left out."""
    sample = [texts[at] for at in np.unique(np.linspace(0, len(texts) - 1, min(len(texts), _SAMPLE)).astype(int))]
    if not len(found := likelihoods(sample := [text for text in sample if any(map(str.isalpha, text[:4000]))])):
        return {}
    start = _prior(dict.fromkeys(expected, 1.0), _UNEXPECTED if any(map(identifiable, expected)) else 1.0)
    prior = start / start.sum()
    for _ in range(10):
        prior = _posterior(found, prior).sum(0) + start / start.sum()
    # A language does not vouch for itself: its texts must be sure without the share that they gave it.
    posterior = _posterior(found, prior)
    others = np.maximum(prior - posterior, start / start.sum())
    sure = (_posterior(found, others) > _SURE).sum(0) >= max(_LEAST_SHARE * len(found), 1)
    if not sure.any():
        return {}
    sizes = _distinct(sample, _posterior(found, prior * sure).argmax(1))
    return {_languages()[at]: size / len(sample) for at, size in sizes.most_common()}


def identify(texts: Sequence[str], shares: Shares, *, others: bool = False) -> list[str]:
    """Each text's language, under its name in `shares`. With `others`, a text that is plainly in another gets that."""
    if len(shares) < 2 and not others:
        return [next(iter(shares), UNDETERMINED)] * len(texts)
    names = {identifiable(name): name for name in reversed(list(shares))}
    prior, named = _prior(shares, _UNEXPECTED * others), [names.get(code, code) for code in _languages()]
    chunks = (_posterior(likelihoods(some), prior).argmax(1) for some in batched(texts, 10_000, strict=False))
    return [named[at] for best in chunks for at in best.tolist()]


def beside_declared(found: Shares, declared: Collection[str]) -> Shares:
    """The languages found for the texts that name none, and those of the collection's other texts."""
    return {name: 1 / len(declared) for name in declared if identifiable(name)} | dict(found)


def _agrees(language: str, shares: Shares) -> bool:
    """Whether texts with these shares are in the language.

    One that the identifier lacks is taken for others of its script, though seldom for English.
    """
    if code := identifiable(language):
        return shares.get(code, 0) >= MOSTLY or not shares
    return not shares or ((first := next(iter(shares))) != "en" and script_of(first) == script_of(language))


def identify_named(texts: Sequence[str], name: str) -> list[str] | None:
    """The languages of the texts in a file or folder, or None if they are in the one that its `name` gives."""
    if identifiable(name) and set(identify(texts[:: len(texts) // _GLANCE + 1], {name: 1.0}, others=True)) == {name}:
        return None
    shares = find_languages(texts, [name])
    return None if (language := language_of(name)) and _agrees(language, shares) else identify(texts, shares)


def by_words(texts: Iterable[str], typical: Mapping[str, Collection[str]]) -> list[str]:
    """For languages that the identifier lacks: the one whose typical words each text uses most, or else the first."""
    words = tokenise((text[:_READ] for text in texts), UNDETERMINED)
    listed = np.array([[word in some for word in words.words] for some in typical.values()], np.int32).T
    return list(np.array(list(typical), object)[(words.counts() @ listed).argmax(1)])


def tell_languages(found: Counter[str], noun: str) -> None:
    """One line on the languages of the texts that named none."""
    if found:
        counts = ", ".join(f"{number} {name}" for name, number in found.most_common())
        log.info("Identified the language of %s: %s.", counted(found.total(), noun), counts)


class LanguageCheck:
    """Finds documents whose words are far commoner in another language than in the one that they are filed under."""

    def __init__(self, sample: Sparse, filed_under: Ints, n_languages: int) -> None:
        members = one_hot(filed_under, n_languages)
        sizes, present = np.maximum(members.sum(0), 1), (sample > 0).astype(np.float32)
        self._common = np.flatnonzero(present.sum(0) > 1)
        self._log_shares = np.log1p(np.maximum(present[:, self._common].T @ members - 1, 0) / sizes / 0.003)
        self._distinct = np.ones(n_languages, bool)
        # A language whose documents would mostly leave is a small collection in the same tongue as a larger one.
        self._distinct = (self.written_in(sample, filed_under) == filed_under) @ members / sizes > 0.6

    def written_in(self, counts: Sparse, filed_under: Ints) -> Ints:
        """Each document's language. The counts have the sample's columns."""
        present = (counts > 0).astype(np.float32)
        fits = present[:, self._common] @ self._log_shares
        gain = (fits.max(1) - fits[np.arange(len(fits)), filed_under]) / np.maximum(present.sum(1), 8)
        return np.where((gain > 0.8) & self._distinct[filed_under], fits.argmax(1), filed_under)
