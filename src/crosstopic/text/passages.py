"""Texts in several languages, split into words and stemmed language by language."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from crosstopic.inference.parallel import on_all_cores
from crosstopic.inference.sparse import compact
from crosstopic.models.views import Ints, Sparse
from crosstopic.text.rules import WordRules
from crosstopic.text.words import Tokenised, tokenise_names

AUTHORS = "authors"  # stands where a language would, for names
_WORTH_THREADS = 2000  # texts


class LanguageTexts(NamedTuple):
    """The texts in one language, split into words. `rows` says where each stood among the texts of all languages."""

    language: str
    rows: Ints
    tokenised: Tokenised
    stems: list[str]
    counts: Sparse
    derived: dict[Any, Any]  # for `once`. Batches that have the same words share it

    @classmethod
    def of(cls, language: str, rows: Ints, tokenised: Tokenised, stems: list[str], derived: dict[Any, Any]) -> Self:
        return cls(language, rows, tokenised, stems, compact(tokenised.counts()), derived)

    def once[T](self, function: Callable[[Self], T]) -> T:
        """What a function of the language and the words alone gives, which is worked out only once."""
        if function not in self.derived:
            self.derived[function] = function(self)
        result: T = self.derived[function]
        return result


def _mapped[T](function: Callable[[Any], T], items: Sequence[Any], n_texts: int) -> list[T]:
    return on_all_cores(function, items) if n_texts >= _WORTH_THREADS else list(map(function, items))


def tokenise_by_language(texts: Sequence[str], languages: Sequence[str], rules: WordRules) -> list[LanguageTexts]:
    """Tokenise and stem texts, language by language."""
    names = np.array(languages, object)

    def read(language: str) -> LanguageTexts:
        rows = np.flatnonzero(names == language)
        chosen = [texts[row] for row in rows.tolist()]
        tokenised = tokenise_names(chosen) if language == AUTHORS else rules.tokenise(chosen, language)
        stemmed = tokenised.words if language == AUTHORS else rules.stems(tokenised.words, language)
        return LanguageTexts.of(language, rows, tokenised, stemmed, {})

    return _mapped(
        read, sorted(set(languages)), 0 if rules.tokeniser else len(texts)
    )  # users' code may not suit threads


def for_each[T](function: Callable[[LanguageTexts], T], passages: Sequence[LanguageTexts]) -> list[T]:
    """`map`, on all cores if the passages are large."""
    return _mapped(function, passages, sum(len(passage.rows) for passage in passages))


def in_order(passages: Sequence[LanguageTexts], blocks: Sequence[Sparse], width: int) -> Sparse:
    """One matrix for all texts from one for each passage."""
    if not passages:
        return sparse.csr_array((0, width), dtype=np.float32)
    order = np.argsort(np.concatenate([passage.rows for passage in passages]))
    matrix = compact(sparse.vstack(blocks, format="csr")[order] if len(blocks) > 1 else blocks[0])
    matrix.sort_indices()  # so that a text's row is the same in any batch
    return matrix
