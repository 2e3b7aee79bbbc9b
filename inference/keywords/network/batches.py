"""Sparse batches of a few fixed shapes. Nothing is padded to the longest record, or sized records × keywords."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crosstopic.inference.keywords.bags import random_parts
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.sharding import SPLIT, WHOLE
from crosstopic.inference.sparse import entry_ranks, entry_rows, spans, starts_of
from crosstopic.inference.xla import pad, round_up
from crosstopic.models.jmvae import Parts, SparseRows, WordCounts
from crosstopic.models.jmvae_rnn import Targets
from crosstopic.models.views import Floats, Ints, Sparse, Views

STEPS = 6  # the decoder is trained to read this many keywords; of a longer sequence it reads the last


class Examples(NamedTuple):
    """Some records, as the network learns from them.

    Attributes:
        inputs: parts × table rows. Record r has the parts from `starts[r]` up to `starts[r + 1]`.
        views: the words that topics must reconstruct.
        keywords: records × keywords.
    """

    inputs: Sparse
    starts: Ints
    sources: Ints
    languages: Ints
    views: Views
    keywords: Sparse


class Batch(NamedTuple):
    """One step's arrays. `bags` is (parts, then sampled keywords) × the table's rows.

    `rows` are those that the step touches, and `transposed` is those × the bags.
    Every device has `rows` and `transposed`. The rest are equal blocks, one for each device, with its own numbering.
    """

    rows: Any
    bags: SparseRows
    transposed: SparseRows
    parts: Parts
    tokens: WordCounts
    targets: Targets


LAYOUT = Batch._make([WHOLE, SPLIT, WHOLE, SPLIT, SPLIT, SPLIT])


def padded_rows(matrix: Sparse, n_rows: int, n_entries: int) -> SparseRows:
    values, columns = pad(matrix.data, n_entries), pad(matrix.indices, n_entries)
    return SparseRows(values, columns, pad(matrix.indptr, n_rows + 1, matrix.nnz))


def log_shares(counts: Floats) -> Floats:
    """Each keyword's smoothed log frequency, measured from that of the average keyword."""
    shares: Floats = np.log((counts + 0.5) / (counts.mean() + 0.5)).astype(np.float32)
    return shares


class Batcher:
    """Cuts examples into batches.

    Args:
        descriptions: keywords × table rows. A keyword is its own row plus its labels' words.
        counts: how many of the `n_records` training records have each keyword.
        frequent_first: order keywords as the CNN-RNN does. Otherwise any keyword not yet chosen may come next.
        n_devices: how many share a batch. They get the same records and the same noise as one device would.
    """

    def __init__(
        self,
        descriptions: Sparse,
        counts: Floats,
        n_records: int,
        size: int,
        frequent_first: bool,
        n_devices: int = 1,
    ) -> None:
        self.descriptions, self.counts, self.n_records = descriptions, counts, n_records
        self.size, self.frequent_first, self.n_devices = size, frequent_first, n_devices
        self.share = -(-size // n_devices)
        self.log_shares, self.seen = log_shares(counts), np.flatnonzero(counts)
        self.capacity: dict[str, int] = {}  # the batches' shapes. Each new one costs seconds of compiling
        self._sizes: dict[str, list[int]] = defaultdict(list)

    def fix_capacity(self, examples: Examples) -> None:
        """The sizes of a few batches, and their spread, fix shapes that nearly all will fit."""
        rng, n_records = np.random.default_rng(0), len(examples.starts) - 1
        for _ in range(16):
            self(examples, rng.choice(n_records, min(self.size, n_records), replace=False), rng, noisy=False)
        for name, sizes in self._sizes.items():
            size = max(int(np.ceil(np.mean(sizes) + 5 * np.std(sizes))), 1)
            step = round_up(size, 64) // (32 if size > 256 else 2)
            self.capacity[name] = -(-size // step) * step

    def _capacity(self, name: str, size: int) -> int:
        if name not in self.capacity:
            self._sizes[name].append(size)
            return max(size, 1)
        return self.capacity[name] if size <= self.capacity[name] else round_up(size)

    def _blocks(self, name: str, owners: Ints) -> tuple[Ints, int]:
        """For items in order of their records: each one's place in its device's block, and all blocks' length."""
        devices = owners // self.share
        starts = np.searchsorted(devices, np.arange(self.n_devices + 1))
        capacity = self._capacity(name, int(np.diff(starts).max()))
        shifts = capacity * np.arange(self.n_devices) - starts[:-1]
        return np.arange(len(owners)) + shifts[devices], capacity * self.n_devices

    def _sample(self, right: Ints, n_records: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """The batch's own keywords and a uniform sample of the rest, with each one's chance of being there."""
        if len(self.seen) <= TUNING.sampled:
            sample = np.union1d(right, self.seen)
            return sample, np.ones(len(sample))
        present = np.zeros(len(self.counts), bool)
        present[right] = True
        extra = max(TUNING.sampled - int(present.sum()), TUNING.sampled // 4)
        present[rng.choice(self.seen, extra)] = True
        sample = np.flatnonzero(present)
        missed = np.exp(-n_records * self.counts[sample] / self.n_records - extra / len(self.seen))
        return sample, 1 - missed

    def _targets(self, known: Sparse, rng: np.random.Generator) -> tuple[Ints, Targets]:
        owners, steps, lengths = entry_rows(known), entry_ranks(known), np.diff(known.indptr)
        order = -self.counts[known.indices] if self.frequent_first else rng.random(known.nnz)
        right = known.indices[np.lexsort((known.indices, order, owners))]
        sample, inclusion = self._sample(right, int(np.count_nonzero(lengths)), rng)
        places = np.searchsorted(sample, right)

        cut = 1 + (rng.random(len(lengths)) * lengths).astype(int)  # keywords read before the later step
        ahead = steps - cut[owners]
        chosen = np.full((self.share * self.n_devices, STEPS), -1, np.int32)
        read = (ahead < 0) & (ahead >= -STEPS)
        chosen[owners[read], STEPS + ahead[read]] = places[read]
        # One step stands for all the later ones, so it is weighted by their number.
        if self.frequent_first:
            first, later, weights = 1.0 * (steps == 0), 1.0 * (ahead == 0), 1.0 * lengths
        else:  # the root keeps records with many keywords from drowning the rest
            weights = np.sqrt(lengths)
            first, later = 1 / weights[owners], 1 / np.maximum(lengths - cut, 1)[owners]
        going_on = cut < lengths
        later = np.where(ahead < 0, -1.0, later * weights[owners]) * going_on[owners]
        at, n_going_on = self._blocks("going on", np.flatnonzero(going_on))
        takers = pad(at % (n_going_on // self.n_devices), len(lengths), 0, going_on)[owners]

        n_sampled = -(-self._capacity("sample", len(sample)) // self.n_devices) * self.n_devices
        pairs, n_pairs = self._blocks("pairs", owners)
        sampled = pad(self.log_shares[sample], n_sampled), pad(np.log(inclusion), n_sampled, 1e4)
        by_pair = (pad(values, n_pairs, 0, pairs) for values in (owners % self.share, places, first, later, takers))
        ends = pad(weights * (cut == lengths), len(chosen))
        continuing = pad(np.flatnonzero(going_on) % self.share, n_going_on, 0, at)
        return sample, Targets._make([*sampled, chosen, *by_pair, continuing, ends])

    def _bags(self, stacked: Sparse, places: Ints, n_bags: int) -> tuple[Ints, SparseRows, SparseRows]:
        """`Batch`'s first three, from bags × the whole table and each bag's place."""
        starts = starts_of(pad(np.diff(stacked.indptr), n_bags, 0, places))
        stacked = stacked[np.argsort(places)]
        touched, numbers = np.zeros(stacked.shape[1], bool), np.empty(stacked.shape[1], np.int32)
        touched[stacked.indices] = True
        rows = np.flatnonzero(touched)
        numbers[rows] = np.arange(len(rows))
        bags = sparse.csr_array((stacked.data, stacked.indices, starts), (n_bags, stacked.shape[1]))
        touching = sparse.csr_array((stacked.data, numbers[stacked.indices], starts), (n_bags, len(rows)))
        size = n_bags // self.n_devices
        blocks = [bags[start : start + size] for start in range(0, n_bags, size)] if size < n_bags else [bags]
        capacity = self._capacity("entries", max(block.nnz for block in blocks))
        n_rows = self._capacity("rows", len(rows))
        split = zip(*(padded_rows(block, size, capacity) for block in blocks), strict=True)
        transposed = padded_rows(touching.T.tocsr(), n_rows, self._capacity("all entries", bags.nnz))
        return pad(rows, n_rows, bags.shape[1]), SparseRows._make(map(np.concatenate, split)), transposed

    def __call__(self, examples: Examples, records: Ints, rng: np.random.Generator, *, noisy: bool) -> Batch:
        """A batch of at most `size` records. A noisy one hides sources from the encoder, not the decoder."""
        sample, targets = self._targets(examples.keywords[records], rng)
        parts, owners = spans(examples.starts, records)
        if noisy:
            kept = random_parts(owners, examples.languages[parts], TUNING.source_dropout, rng)
            parts, owners = parts[kept], owners[kept]

        at, n_parts = self._blocks("parts", owners)
        n_sampled, keywords = len(targets.log_shares), np.arange(len(sample))
        own_parts, own_keywords = n_parts // self.n_devices, n_sampled // self.n_devices
        places = np.r_[at + at // own_parts * own_keywords, keywords + (keywords // own_keywords + 1) * own_parts]
        stacked = sparse.vstack([examples.inputs[parts], self.descriptions[sample]], format="csr")

        words = examples.views.counts[records]
        tokens, n_tokens = self._blocks("tokens", writers := entry_rows(words))
        triples = writers % self.share, words.indices, 1.0 * words.data
        sources = Parts(pad(owners % self.share, n_parts, -1, at), pad(examples.sources[parts], n_parts, 0, at))
        counts = WordCounts(*(pad(array, n_tokens, 0, tokens) for array in triples))
        return Batch(*self._bags(stacked, places, n_parts + n_sampled), sources, counts, targets)
