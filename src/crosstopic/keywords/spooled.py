"""Training records of any number. Their texts wait in a spool, on the host that read them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import Any

import jax
import numpy as np
import pandas as pd

from crosstopic.inference.sharding import all_rows, all_values, rows_before
from crosstopic.inference.sparse import starts_of
from crosstopic.io.spools import Spool
from crosstopic.io.vocabulary import Vocabulary
from crosstopic.keywords import batches
from crosstopic.keywords.batches import Outline, Packed, SplitBatch
from crosstopic.keywords.holdings import Holdings
from crosstopic.keywords.records import Records, parts_table, spellings_of
from crosstopic.limits import check_languages
from crosstopic.models.views import Bools, Ints
from crosstopic.text.identification import beside_declared, find_languages, tell_languages
from crosstopic.text.languages import UNDETERMINED
from crosstopic.text.passages import AUTHORS
from crosstopic.text.rules import WordRules
from crosstopic.text.words import Tokenised, concatenate
from crosstopic.workers import in_workers

_MANY = 4  # batches, from which workers repay their start


def _joined[T](own: list[T]) -> list[T]:
    return own if jax.process_count() == 1 else list(chain(*all_values(own)))


def _renumber(ids: list[str], numbered: Bools, records: Ints) -> None:
    """Records that came with no id get their numbers among those of all hosts."""
    for row in np.flatnonzero(numbered).tolist() if jax.process_count() > 1 else ():
        ids[row] = str(records[row] + 1)


class SpooledRecords:
    """Every host's records, in order of host, with one name for each language.

    Args:
        sources: for each of this host's batches, a function that gives its records.
        language: of those that name none. Otherwise it is identified.
        width: the number of columns, if they came as a count matrix.
    """

    def __init__(
        self,
        sources: Iterable[Callable[[], Records]],
        given: Vocabulary,
        language: str | None,
        width: int | None = None,
    ) -> None:
        head = list(islice(rest := iter(sources), _MANY))
        self.width, self._large, self._spellings = width, len(head) == _MANY, dict[str, str]()
        calls = ((source, language) for source in chain(head, rest))
        names, undeclared = self._spooled(in_workers(batches.read, calls, large=self._large))
        if identifying := len(undeclared) and not width:
            declared = [name for name in names if name not in (AUTHORS, UNDETERMINED)]
            sample = self.rows(undeclared[:: len(undeclared) // 1000 + 1]).undeclared_texts()
            shares = beside_declared(find_languages(sample, expected := [*declared, *given.languages]), declared)
            shares = shares or dict.fromkeys(expected[:1], 1.0)
            names, _ = self._spooled(self._each(batches.identified, shares))
        self._spellings = spellings_of(names, ())
        self.outline = self._outline()
        if identifying:
            tell_languages(Counter(map(self.outline.holdings.languages.__getitem__, undeclared)), "record")
        self._check_ids()

    def _each[T](self, function: Callable[..., T], *arguments: Any) -> Iterator[T]:
        spool, n_batches = self._spool, len(self._starts) - 1
        return in_workers(function, ((spool[at], *arguments) for at in range(n_batches)), large=self._large)

    def _spooled(self, packed: Iterable[Packed]) -> tuple[list[str], Ints]:
        """Keep these batches. Returns all hosts' languages, and their records that lack one."""
        spool, starts, names, undeclared = Spool(), [0], dict[str, None](), []
        for batch in packed:
            spool.append(batch.content)
            undeclared.append(starts[-1] + batch.undeclared)
            starts.append(starts[-1] + batch.n_records)
            names |= dict.fromkeys(batch.languages)
            check_languages(names.keys() - {AUTHORS, UNDETERMINED}, "The input")
        self._spool, self._starts = spool, rows_before(starts[-1]) + np.array(starts)
        return list(dict.fromkeys(_joined(list(names)))), all_rows(self._starts[0] + np.concatenate(undeclared))

    def _outline(self) -> Outline:
        ids, languages, arrays = list[str](), list[str](), []

        def keywords() -> Iterator[Tokenised]:
            for holdings, written, *others in self._each(batches.outline, self._spellings):
                ids.extend(holdings.ids)
                languages.extend(holdings.languages)
                arrays.append((holdings.numbered, holdings.digests, *others))
                yield written

        written = concatenate(keywords())
        numbered, digests, *others = (all_rows(np.concatenate(some)) for some in zip(*arrays, strict=True))
        holdings = Holdings(_joined(ids), _joined(languages), numbered, digests)
        if jax.process_count() > 1:
            sent = written.tokens.tolist(), written.starts.tolist(), written.words
            written = concatenate(Tokenised(np.array(a, int), np.array(b), c) for a, b, c in all_values(sent))
            _renumber(holdings.ids, numbered, np.arange(len(numbered)))
        return Outline._make([holdings, written, *others])

    def _check_ids(self) -> None:
        holdings = self.outline.holdings
        names = pd.DataFrame({"id": holdings.ids, "languages": holdings.languages}, dtype=object)[~holdings.numbered]
        if len(again := names[names.duplicated()]):
            self.rows(names.index[(names == again.iloc[0]).all(axis=1)].to_numpy()[:2]).check_ids()

    def _by_batch(self, records: Ints) -> Iterator[tuple[bytes, Ints]]:
        """This host's batches that have some of the records, which must be in order, and their rows there."""
        for number, (first, last) in enumerate(pairwise(np.searchsorted(records, self._starts))):
            if first < last or not number:  # there is always one
                yield self._spool[number], records[first:last] - self._starts[number]

    def rows(self, records: Ints) -> Records:
        """A few different records with their texts, from whichever hosts have them."""
        own = []
        for content, rows in self._by_batch(np.sort(records)):
            some = batches.unpacked(content, self._spellings).rows(rows)
            own.append([some.ids, some.keywords, some.places, some.numbered.tolist(), some.parts.to_numpy().tolist()])
        ids, keywords, places, numbered, parts = zip(*_joined(own), strict=True)
        firsts = np.repeat(starts_of(np.array(list(map(len, ids))))[:-1], list(map(len, parts)))
        owners, *columns = np.array(list(chain(*parts)), object).reshape(-1, 4).T
        table, lists = parts_table(owners + firsts, *columns), [list(chain(*some)) for some in (ids, keywords, places)]
        found = Records(lists[0], table, lists[1], lists[2], np.concatenate(numbered), self.width)
        _renumber(found.ids, found.numbered, np.sort(records))
        return found.rows(np.argsort(np.argsort(records)))

    def split(self, records: Ints, rules: WordRules) -> Iterator[SplitBatch]:
        """This host's share of the records, which must be in order, as words."""
        calls = ((content, self._spellings, rows, rules) for content, rows in self._by_batch(records))
        return in_workers(batches.split_rows, calls, large=self._large and not rules.tokeniser)
