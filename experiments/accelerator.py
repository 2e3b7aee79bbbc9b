"""Both jobs' compiled steps on this machine's accelerator, checked against its CPU's results and timed beside them.

It needs only JAX, Flax, Optax and SciPy, and Python 3.12.
From a clone, with nothing installed: `PYTHONPATH=src python -m experiments accelerator`.
"""

import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

from crosstopic.inference.keywords.network import steps
from crosstopic.inference.keywords.network.batches import Batcher, Examples
from crosstopic.inference.keywords.reranking import training
from crosstopic.inference.keywords.reranking.features import CANDIDATE, PAIR, RECORD
from crosstopic.inference.linalg import unit
from crosstopic.inference.matching import em, uncollapsed
from crosstopic.inference.matching.embedding.products import Pieces, times
from crosstopic.inference.matching.state import init, lay_out, make_priors
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.sparse import compact, group_matrix, unit_rows
from crosstopic.models.jmvae_rnn import Architecture
from crosstopic.models.reranker import Features
from crosstopic.models.views import Floats, Sparse, Views

TURNS = 5
_TOKENS, _CHAINS = 8_000_000, 4  # of a Gibbs sweep
type Work = Callable[[], Floats]  # one step, from where the last one ended, and numbers that it gave


class Measured(NamedTuple):
    device: str
    first: float  # seconds, with compiling
    seconds: float  # the median of the later steps
    results: Floats
    repeats: bool  # whether the same steps gave the same bits again


def _counts(rng: np.random.Generator, n_rows: int, n_columns: int, length: int) -> Sparse:
    """Rows of `length` tokens, whose words' frequencies follow Zipf's law."""
    words = (n_columns ** rng.random(n_rows * length)).astype(np.int32) - 1
    rows = np.repeat(np.arange(n_rows, dtype=np.int32), length)
    return sparse.csr_array((np.ones(len(words), np.int32), (rows, words)), (n_rows, n_columns))


def _space(rng: np.random.Generator, scale: float) -> Work:
    """A round of the matcher's space: 100,000 documents of 100 tokens."""
    features = unit_rows(_counts(rng, n := int(100_000 * scale), n, 100))
    pieces, points = (Pieces.of(features), Pieces.of(features.T.tocsr())), rng.standard_normal((n, 48), np.float32)
    product = jax.jit(lambda by_document, by_word, points: times(by_document, times(by_word, points, n), n))
    return lambda: np.asarray(product(*pieces, points))


def _sweep(rng: np.random.Generator, scale: float) -> Work:
    """A sweep of the matcher's EM: a million documents in 100 clusters."""
    n_documents, n_words, n_clusters, n_topics = int(1_000_000 * scale), int(50_000 * scale), 100, 20
    views, clusters = (
        Views(_counts(rng, n_documents, n_words, 8), (n_words,)),
        rng.integers(n_clusters, size=n_documents),
    )
    noise = rng.standard_normal((n_clusters + n_documents, TUNING.dimensions), np.float32)
    points, members = unit(noise[clusters] + 2 * noise[n_clusters:]), group_matrix(clusters, n_clusters)
    topics = rng.dirichlet(np.ones(n_topics), n_clusters), rng.dirichlet(np.ones(n_words), n_topics).T
    start = em.Estimates._make([*topics, members.sum(1), members @ points])
    estimates, constants = em.init(views, start, np.ones((1, n_clusters), bool), 0.1, 1.0, TUNING.kappa)
    blocks = em.lay_out(views, points, np.zeros(n_documents, int))

    def work() -> Floats:
        nonlocal estimates
        estimates, _, (_, probabilities) = em.sweep(estimates, blocks, constants)
        return np.asarray(probabilities)

    return work


def _gibbs(rng: np.random.Generator, scale: float, length: int, n_topics: int) -> Work:
    """A sweep of four Gibbs chains in ten clusters. Documents that are thinned, as by default, have points too."""
    n_documents, n_words, n_clusters = int(_TOKENS * scale) // length, int(25_000 * scale), 10
    views = Views(_counts(rng, n_documents, 2 * n_words, length), (n_words, n_words))
    points = unit(rng.standard_normal((n_documents, TUNING.dimensions), np.float32))
    tokens = lay_out(views, points if length <= TUNING.thinned else None)
    priors = make_priors(n_topics, 2, _CHAINS, beta=0.1, n_clusters=n_clusters, kappa=TUNING.kappa)
    clusters = rng.integers(n_clusters, size=(n_documents, _CHAINS))
    start = init(tokens, clusters, rng.integers(n_topics, size=(n_documents * length, _CHAINS), dtype=np.int16), priors)
    arguments, sweep = jax.device_put((jax.random.key(0), start, tokens), jax.devices()[0]), jax.jit(uncollapsed.sweep)
    return lambda: np.asarray(sweep(*arguments).counts.cluster_topic_counts, float)


def _reranker(rng: np.random.Generator, scale: float) -> Work:
    """A training step of the reranker, with its batch's transfer."""
    shape, valid = (training.BATCH, 64), np.ones((training.BATCH, 64), bool)
    shapes = (*shape, len(CANDIDATE)), (*shape, 6, len(PAIR)), (training.BATCH, len(RECORD)), shape
    features = Features._make([*(rng.random(one, np.float32) for one in shapes), valid])
    state, right = training.init(features, jax.random.key(0)), (features.candidates[..., 0] > 0.9).astype(np.float32)

    def work() -> Floats:
        nonlocal state
        state, loss = training.step(state, features, right)
        return np.array(loss)

    return work


def _network(rng: np.random.Generator, scale: float) -> Work:
    """A training step of JMVAE-RNN, with its batch's transfer: 512 records, 180,000 words and 30,000 keywords."""
    n, n_words, n_keywords, size = (int(full * scale) for full in (20_000, 180_000, 30_000, 512))
    n_rows, keywords = n_words + n_keywords, compact(_counts(rng, n, n_keywords, 3))
    inputs, descriptions = unit_rows(_counts(rng, 2 * n, n_rows, 60)), unit_rows(_counts(rng, n_keywords, n_rows, 4))
    views, sources = Views(_counts(rng, n, n_keywords, 60), (n_keywords,)), np.arange(2 * n) % 2
    examples = Examples(inputs, 2 * np.arange(n + 1), sources, 0 * sources, views, keywords)
    counts = np.bincount(keywords.indices, minlength=n_keywords).astype(np.float32)
    (batcher := Batcher(descriptions, counts, n, size, False)).fix_capacity(examples)
    batches = (batcher(examples, rng.choice(n, size, replace=False), rng, noisy=True) for _ in range(TURNS + 1))
    architecture, key, ready = Architecture(n_rows, 2, views.sizes, 100), jax.random.key(0), list(batches)
    state = steps.init(architecture, rng.random((n_keywords, 100), np.float32), key)

    def work() -> Floats:
        nonlocal state
        state, losses = steps.step(architecture, state, ready.pop(), steps.Rates.of(paper=False), key)
        return np.array(losses)

    return work


# Each piece of work, and the most that a device's results may differ from the CPU's, as a share of the largest.
WORK: dict[str, tuple[Callable[[np.random.Generator, float], Work], float]] = {
    "space": (_space, 1e-4),
    "em-sweep": (_sweep, 1e-3),
    "gibbs-thinned": (partial(_gibbs, length=TUNING.thinned, n_topics=10), 1e-2),
    "gibbs-long": (partial(_gibbs, length=200, n_topics=30), 1e-2),
    "network-step": (_network, 1e-2),
    "reranker-step": (_reranker, 1e-2),
}


def _turns(work: Work) -> tuple[list[float], Floats]:
    seconds = []
    for _ in range(TURNS + 1):
        start, results = time.perf_counter(), work()
        seconds.append(time.perf_counter() - start)
    return seconds, results


def _measure(platform: str | None, scale: float) -> dict[str, Measured]:
    """The machine's own choice of platform is run twice, to see whether it repeats itself."""
    jax.config.update("jax_platforms", platform)
    found = {}
    for name, (prepare, _) in WORK.items():
        runs = [_turns(prepare(np.random.default_rng(0), scale)) for _ in range(1 if platform else 2)]
        (seconds, results), same = runs[0], np.array_equal(runs[0][1], runs[-1][1])
        found[name] = Measured(jax.devices()[0].device_kind, seconds[0], float(np.median(seconds[1:])), results, same)
    return found


def _compared(name: str, cpu: Measured, other: Measured, scale: float) -> dict[str, Any]:
    difference = float(np.abs(other.results - cpu.results).max() / np.abs(cpu.results).max())
    times = {"cpu_ms": 1000 * cpu.seconds, "device_ms": 1000 * other.seconds, "ratio": cpu.seconds / other.seconds}
    checks = {"difference": difference, "agrees": difference <= WORK[name][1], "repeats": other.repeats}
    rate = _CHAINS * _TOKENS * scale / other.seconds / 1e6 if name.startswith("gibbs") else ""
    return {"work": name, "device": other.device, **times, "first_s": other.first, **checks, "million_tokens_s": rate}


def main() -> None:
    arguments = ArgumentParser(description=__doc__)
    arguments.add_argument("--quick", action="store_true", help="a fiftieth of the sizes")
    scale = 0.02 if arguments.parse_known_args()[0].quick else 1.0
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        cpu, other = pool.map(_measure, ("cpu", None), (scale, scale))
    rows = [_compared(name, cpu[name], other[name], scale) for name in WORK]
    for cells in (rows[0], *(row.values() for row in rows)):
        print(*(f"{cell:.3g}" if isinstance(cell, float) else cell for cell in cells), sep="\t")
    if wrong := [row["work"] for row in rows if not row["agrees"]]:
        sys.exit(f"The device's results differ from the CPU's for {', '.join(wrong)}.")
