"""The models that are fitted by Gibbs sampling: LDA, labelled LDA and PLDA from tomotopy, and PLTM from MALLET."""

import gzip
import subprocess
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from crosstopic.inference.sparse import entry_rows, with_values
from crosstopic.models.views import Floats
from experiments.keywords.protocol import Bagged, Fitted, spelled

SWEEPS, LABELLED_SWEEPS = 200, 12  # labels leave a token few topics to choose from, so it settles sooner
_BETA = 0.01


def fold_in(counts: sparse.csr_array, beta: Floats, alpha: Floats | float, n_steps: int = 15) -> Floats:
    """New records' θ by EM, given words × topics probabilities. Every model here reads new records this way."""
    blocks, beta = [], beta.astype(np.float32)
    for start in range(0, counts.shape[0], 32):
        block = counts[start : start + 32]
        words, columns = np.unique(block.indices, return_inverse=True)
        block, own = sparse.csr_array((block.data, columns, block.indptr), (block.shape[0], len(words))), beta[words]
        rows, theta = entry_rows(block), np.ones((block.shape[0], beta.shape[1]), np.float32)
        for _ in range(n_steps):
            theta = theta * (with_values(block, block.data / (theta @ own.T)[rows, columns]) @ own) + np.float32(alpha)
            theta /= theta.sum(1, keepdims=True)
        blocks.append(theta)
    return np.vstack(blocks)


def _tomotopy(kind: str, tokens: list[list[str]], labels: list[list[str]], n_sweeps: int, **settings: Any) -> Any:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # it would have us use PLDA for LLDA
        import tomotopy

        model = getattr(tomotopy, kind)(eta=_BETA, **settings)
    for number, words in enumerate(tokens):
        model.add_doc(words, *labels[number : number + 1])
    model.train(n_sweeps, workers=1)
    return model


def _estimates(model: Any, n_words: int) -> tuple[Floats, Floats]:
    """The training records' θ, and words × topics, where a word is its number."""
    beta = np.full((n_words, model.k), 1e-12, np.float32)
    beta[list(map(int, model.used_vocabs))] = np.column_stack([model.get_topic_word_dist(k) for k in range(model.k)])
    return np.array([document.get_topic_dist() for document in model.docs]), beta


def _numbered(counts: sparse.csr_array) -> list[list[str]]:
    return spelled(counts, list(map(str, range(counts.shape[1]))))


def lda(train: Bagged, n_topics: int, seed: int) -> Fitted:
    """Keywords are more words in the record's one bag. Counted several times, they form topics of their own."""
    counts = sparse.hstack([train.merged(), train.keywords], "csr")
    model = _tomotopy("LDAModel", _numbered(counts), [], SWEEPS, k=n_topics, seed=seed)
    theta, beta = _estimates(model, counts.shape[1])
    words, keywords = (normalize(part, "l1", axis=0) for part in np.split(beta, [len(train.words)]))

    def predict(records: Bagged) -> tuple[Floats, Floats]:
        return (found := fold_in(records.merged(), words, model.alpha)), found @ keywords.T

    return Fitted(theta, predict, {language: train.top_words(language, words) for language in train.languages})


def labelled(train: Bagged, n_topics: int, seed: int, *, partly: bool) -> Fitted:
    """A topic for each keyword, which only its records may use. PLDA adds a tenth of `n_topics` that all may."""
    settings = {"latent_topics": max(n_topics // 10, 1)} if partly else {}
    tokens, labels = _numbered(train.merged()), _numbered(train.keywords)
    model = _tomotopy("PLDAModel" if partly else "LLDAModel", tokens, labels, LABELLED_SWEEPS, seed=seed, **settings)
    (theta, words), keywords = _estimates(model, len(train.words)), list(map(int, model.topic_label_dict))
    sizes = np.asarray(model.get_count_by_topics(), np.float32)

    def predict(records: Bagged) -> tuple[Floats, Floats]:
        """The prior has the topics' shares of the tokens, as in Prior-LDA, since a new record has no labels."""
        found = fold_in(records.merged(), words, 10 * (sizes + 1) / sizes.sum())
        scores = np.zeros((len(found), train.keywords.shape[1]))
        scores[:, keywords] = found[:, : len(keywords)]
        return found, scores

    return Fitted(theta, predict, {language: train.top_words(language, words) for language in train.languages})


def _mallet(bags: list[sparse.csr_array], n_topics: int, seed: int) -> tuple[pd.DataFrame, Floats]:
    """Each token's `record, language, word, topic` after the last sweep, and α."""
    with TemporaryDirectory() as folder:

        def run(*arguments: object) -> None:
            ran = subprocess.run(["mallet", *map(str, arguments)], cwd=folder, capture_output=True, text=True)
            if ran.returncode:
                raise RuntimeError(f"MALLET failed: {(ran.stderr + ran.stdout)[-1000:]}")

        for language, counts in enumerate(bags):
            lines = (f"{number} - {' '.join(words)}\n" for number, words in enumerate(_numbered(counts)))
            Path(folder, "text").write_text("".join(lines))
            run("import-file", "--input", "text", "--output", language, "--keep-sequence", "--token-regex", r"\d+")
        run(
            *("run", "cc.mallet.topics.PolylingualTopicModel", "--language-inputs", *range(len(bags))),
            *("--num-topics", n_topics, "--num-iterations", SWEEPS, "--random-seed", seed + 1, "--beta", _BETA),
            *("--alpha", n_topics / 10, "--optimize-interval", 10, "--optimize-burn-in", 20),
            *("--output-state", "state.gz", "--output-topic-keys", "keys"),
        )
        with gzip.open(Path(folder, "state.gz")) as state:
            names = ["record", "language", "place", "index", "word", "topic"]
            tokens = pd.read_csv(state, sep=" ", comment="#", names=names)
        keys = Path(folder, "keys").read_text().splitlines()
    return tokens, np.array([float(line.split()[1].replace(",", ".")) for line in keys if not line[0].isspace()])


def polylingual(train: Bagged, n_topics: int, seed: int) -> Fitted:
    """PLTM (Mimno and others, 2009), with the keywords as one more language."""
    bags = [*map(train.merged, train.languages), train.keywords]
    tokens, alpha = _mallet(bags, n_topics, seed)

    def tally(some: pd.DataFrame, column: str, size: int) -> Floats:
        return np.bincount(some[column] * n_topics + some["topic"], minlength=size * n_topics).reshape(size, -1) + 0.0

    *words, keywords = (
        normalize(tally(tokens[tokens["language"] == number], "word", bag.shape[1]) + _BETA, "l1", axis=0)
        for number, bag in enumerate(bags)
    )

    def predict(records: Bagged) -> tuple[Floats, Floats]:
        found = fold_in(sparse.hstack(list(map(records.merged, train.languages)), "csr"), np.vstack(words), alpha)
        return found, found @ keywords.T

    top_words = {language: train.top_words(language, own) for language, own in zip(train.languages, words, strict=True)}
    return Fitted(normalize(tally(tokens, "record", train.keywords.shape[0]) + alpha, "l1"), predict, top_words)
