"""From what records call their keywords to the keywords: labels, lists with commas, and spellings of one name."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import chain

from crosstopic.io.vocabulary import Vocabulary, heading_label, keyword_name, spelling_key
from crosstopic.text.uris import is_uri

type Keywords = Sequence[Sequence[str]]  # of each record


def _pieces(name: str) -> list[str]:
    """A heading with dates, as "Washington, George, 1732-1799", is one piece, and so is "1,2,3-triazole"."""
    if heading_label(name) is not None or re.search(r", *\d{3,4}\??-(\d{3,4})?\.?$|\d,\d+-[^\W\d]", name):
        return [name]
    return list(filter(None, map(keyword_name, re.split("[,，、]", name))))


def _commas_separate(lists: Sequence[Sequence[str]], known: set[str]) -> bool:
    """Whether different cells with commas, cut at them, are lists, and not headings such as "Art, Modern"."""
    pieces = list(chain(*lists))
    mostly_long = 2 * sum(len(some) > 2 for some in lists) > len(lists) > 1
    return 2 * sum(piece in known for piece in pieces) > len(pieces) or len(set(pieces)) < len(lists) or mostly_long


def meanings(names: Collection[str], n_lists: int, vocabulary: Vocabulary) -> dict[str, list[str]]:
    """The vocabulary's keywords for each name, and other names as they are. `n_lists` records have several names.

    Commas split a name whose pieces are all keywords or URIs. In a column that has hardly any other separator, they
    split all names if they evidently do most.
    """
    resolve = cache(vocabulary.resolve)
    cut = {name: some for name in names if len(some := _pieces(name)) > 1 and resolve(name) not in vocabulary.numbers}
    known = {piece for piece in chain(*cut.values()) if resolve(piece) in vocabulary.numbers or is_uri(piece)}
    if 10 * n_lists > len(cut) or not _commas_separate(list(cut.values()), known):
        cut = {name: some for name, some in cut.items() if known.issuperset(some)}
    return {name: list(map(resolve, cut.get(name, [name]))) for name in names}


def resolved(keywords: Keywords, vocabulary: Vocabulary) -> list[list[str]]:
    """Each record's different keywords, by `meanings`."""
    meant = meanings(set(chain.from_iterable(keywords)), sum(len(some) > 1 for some in keywords), vocabulary)
    return [list(dict.fromkeys(chain.from_iterable(map(meant.__getitem__, some)))) for some in keywords]


def usual_spellings(counts: Mapping[str, int], vocabulary: Vocabulary) -> dict[str, str]:
    """For each keyword that is neither the vocabulary's nor a URI, its commonest spelling, if that is another."""
    free, commonest = (name for name in counts if not (name in vocabulary.numbers or is_uri(name))), dict[str, str]()
    ordered = sorted(free, key=lambda name: (-counts[name], name))
    return {name: usual for name in ordered if (usual := commonest.setdefault(spelling_key(name), name)) != name}


def one_spelling(keywords: list[list[str]], vocabulary: Vocabulary) -> list[list[str]]:
    spelled = usual_spellings(Counter(chain.from_iterable(keywords)), vocabulary)
    return [list(dict.fromkeys(spelled.get(name, name) for name in some)) for some in keywords] if spelled else keywords
