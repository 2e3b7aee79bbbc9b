"""The peers that use a pretrained multilingual sentence encoder: k-means told the true count, and BERTopic.

As a script it is the former, for timing: `python -m experiments.matching.encoder DOCUMENTS.csv CLUSTERS OUT.csv`.
"""

import dbm.dumb
import hashlib
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from crosstopic.text.encoders import encode

NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def stored_vectors(texts: Sequence[str], folder: Path) -> tuple[NDArray[np.float32], float]:
    """The texts' vectors, and their CPU seconds. Each is encoded once, and kept in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    keys = {text: hashlib.sha256(text.encode()).digest() for text in texts}
    with FileLock(folder / "lock"), dbm.dumb.open(str(folder / "timed")) as store:
        missing = sorted((text for text, key in keys.items() if key not in store), key=len)
        if missing:
            encode(NAME, ["so that loading is not timed"])
        for first in range(0, len(missing), 256):
            batch, start = missing[first : first + 256], time.process_time()
            vectors = encode(NAME, batch)
            seconds = (time.process_time() - start) / len(batch)
            for text, vector in zip(batch, vectors, strict=True):
                store[keys[text]] = np.array([*vector, seconds], np.float32).tobytes()
        rows = np.stack([np.frombuffer(store[keys[text]], np.float32) for text in texts])
    return rows[:, :-1], float(rows[:, -1].sum())


def _centred(vectors: NDArray[np.float32], languages: pd.Series) -> Any:
    raw = normalize(vectors)
    return normalize(raw - pd.DataFrame(raw).groupby(languages.to_numpy()).transform("mean").to_numpy())


def clusterings(vectors: NDArray[Any], languages: pd.Series, n_clusters: int) -> list[NDArray[np.int64]]:
    """K-means on the raw vectors, and on vectors centred in each language."""
    kinds = normalize(vectors), _centred(vectors, languages)
    return [KMeans(n_clusters, n_init=10, random_state=0).fit_predict(points) for points in kinds]


def bertopic(table: pd.DataFrame, vectors: NDArray[np.float32], n_clusters: int | None, seed: int) -> NDArray[np.int64]:
    """BERTopic's defaults, on vectors centred in each language, with outliers given to their nearest topic.

    With a number, its topics are merged down to so many.
    """
    from bertopic import BERTopic

    texts, vectors = table["text"].tolist(), _centred(vectors, table["language"])
    model = BERTopic(language="multilingual")
    model.umap_model.random_state = seed
    topics = model.fit_transform(texts, vectors)[0]
    if n_clusters:
        topics = model.reduce_topics(texts, n_clusters + (-1 in topics)).topics_  # it counts the outliers as a topic
    if min(topics) < 0 <= max(topics):
        topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors, threshold=-1)
    return np.array(topics, np.int64).clip(0)


if __name__ == "__main__":
    documents = pd.read_csv(sys.argv[1], keep_default_na=False)
    vectors = encode(NAME, documents["text"].tolist())  # in bfloat16, where the processor has that
    clusters = clusterings(vectors, documents["language"], int(sys.argv[2]))[1]
    documents[["language"]].assign(cluster=clusters).to_csv(sys.argv[3])
