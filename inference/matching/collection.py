"""A multilingual corpus: its views, what each is for, and what the user knows of it."""

from typing import NamedTuple

import numpy as np

from crosstopic.models.views import Bools, Floats, Ints, Sparse, Views

TRUSTED = ("links", "labels")  # views in which the user vouches that a word means the same in every language


class Known(NamedTuple):
    """What the user knows of each document."""

    labels: Ints  # its cluster, or −1
    links: Ints  # documents with the same number belong together

    def rows(self, rows: Ints) -> "Known":
        return Known(self.labels[rows], np.unique(self.links[rows], return_inverse=True)[1])


class Collection(NamedTuple):
    """Documents in several languages.

    Attributes:
        views: one for each language, and then the shared ones.
        shared_names: those of the shared views.
        languages: each document's own view, or −1 if it has none.
        known: labels and links.
        vectors: document × dimension, from a pretrained encoder, with zeros where there is none.
    """

    views: Views
    shared_names: tuple[str, ...]
    languages: Ints
    known: Known
    vectors: Floats

    @property
    def n_languages(self) -> int:
        return len(self.views.sizes) - len(self.shared_names)

    def rows(self, rows: Ints) -> "Collection":
        known, vectors = self.known.rows(rows), self.vectors[rows]
        return Collection(self.views.rows(rows), self.shared_names, self.languages[rows], known, vectors)

    @property
    def first_shared(self) -> int:
        """The column at which the shared views begin."""
        return int(self.views.offsets[self.n_languages])

    @property
    def shared_counts(self) -> Sparse:
        return self.views.counts[:, self.first_shared :]

    @property
    def modelled(self) -> list[int]:
        """The views that the topic model has. Cognates would count words again, and linked documents share a row."""
        shared = [number for number, name in enumerate(self.shared_names) if name not in ("cognates", "links")]
        return [*range(self.n_languages), *(self.n_languages + number for number in shared)]

    def shared_view(self, name: str) -> Sparse:
        return self.views.view(self.n_languages + self.shared_names.index(name))

    def columns(self, names: tuple[str, ...], *, own: bool = False) -> Bools:
        """Which columns are those of the named shared views, and with `own` those of the languages too."""
        chosen = np.array([own] * self.n_languages + [name in names for name in self.shared_names])
        return np.asarray(chosen[self.views.word_views])

    def filled(self, names: tuple[str, ...] = ()) -> Bools:
        """The documents that have a word in their own view, or in one of the named shared views."""
        return np.asarray(self.views.counts @ self.columns(names, own=True) > 0)


def draw_samples(rng: np.random.Generator, languages: Ints, known: Known, size: int) -> Ints:
    """Up to `size` documents of each language from 0 on, in order. Up to half are those with labels or links."""
    labels, links = known
    order = rng.permutation(len(labels))
    told = np.flatnonzero((labels >= 0) | (np.bincount(links)[links] > 1))
    first = told[np.argsort(order[links[told]], kind="stable")][: size // 2]
    order[first] -= len(order)
    pools = (np.flatnonzero(languages == language) for language in range(languages.max() + 1))
    return np.sort(np.concatenate([np.arange(0), *(pool[np.argsort(order[pool])[:size]] for pool in pools)]))
