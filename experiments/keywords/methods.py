"""crosstopic and its peers behind one interface."""

import pickle
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd

from experiments.keywords.tasks import Task

type Ranker = Callable[[pd.DataFrame], list[list[str]]]


class Method(NamedTuple):
    """`train` writes a model into a folder, and `load` gives a function from records to ten keywords for each."""

    train: Callable[[Task, Path], None]
    load: Callable[[Path], Ranker]


def keyword_lists(suggestions: pd.DataFrame, n_records: int) -> list[list[str]]:
    ranked: list[list[str]] = [[] for _ in range(n_records)]
    for record, keyword in zip(suggestions.index, suggestions["keyword"].tolist(), strict=True):
        ranked[record].append(keyword)
    return ranked


def ranked_keywords(recommender: Any, records: pd.DataFrame) -> list[list[str]]:
    return keyword_lists(recommender.suggest(records.drop(columns="keywords").reset_index(drop=True)), len(records))


def _train_ours(task: Task, folder: Path, **parameters: Any) -> None:
    from crosstopic import KeywordRecommender

    recommender = KeywordRecommender(vocabulary=task.vocabulary, min_records=task.min_records, **parameters)
    recommender.fit(task.train).save(folder / "model.safetensors")


def _load_ours(folder: Path) -> Ranker:
    from crosstopic import load

    return partial(ranked_keywords, load(folder))


def ours(**parameters: Any) -> Method:
    return Method(partial(_train_ours, **parameters), _load_ours)


@cache
def _stemmer(language: str) -> Any:
    import Stemmer

    return Stemmer.Stemmer(language, 1_000_000)


def _stemmed(records: pd.DataFrame) -> Iterator[str]:
    """Titles and abstracts as Annif's Snowball analyzer leaves them: stems of words of three or more characters.

    The tokeniser and stemmer here are faster than Annif's, which are NLTK's. Japanese is split as crosstopic splits it.
    """
    from crosstopic.text.words import tokenise

    columns = [name for name in records.columns if name.startswith(("title", "abstract"))]
    for row in records.to_dict("records"):
        words: list[str] = []
        for column in (name for name in columns if isinstance(row[name], str)):
            language = column.partition("_")[2] or row["language"]
            if language == "ja":
                split = tokenise([row[column]], language)
                words += [split.words[token] for token in split.tokens]
            else:
                found = re.findall(r"\w[\w-]{2,}", row[column].lower())
                words += _stemmer(language).stemWords([word for word in found if not word.isdigit()])
        yield " ".join(words)


def _train_omikuji(task: Task, folder: Path, bonsai: bool) -> None:
    import omikuji
    from sklearn.datasets import dump_svmlight_file
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import MultiLabelBinarizer

    vectoriser = TfidfVectorizer(token_pattern=r"\S+", ngram_range=(1, 1 + bonsai), min_df=5 if bonsai else 1)
    vectors, binariser = vectoriser.fit_transform(_stemmed(task.train)), MultiLabelBinarizer(sparse_output=True)
    usable = vectors.getnnz(axis=1) > 0
    vectors, keywords = vectors[usable], binariser.fit_transform(task.train["keywords"][usable])
    settings = omikuji.Model.default_hyper_param()
    if bonsai:
        settings.cluster_balanced, settings.cluster_k, settings.max_depth = False, 100, 3
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / "train.txt"
        with path.open("wb") as file:
            file.write(f"{vectors.shape[0]} {vectors.shape[1]} {keywords.shape[1]}\n".encode())
            dump_svmlight_file(vectors, keywords, file, multilabel=True)
        omikuji.Model.train_on_data(str(path), settings).save(str(folder / "trees"))
    (folder / "vectoriser.pickle").write_bytes(pickle.dumps((vectoriser, list(binariser.classes_))))


def _load_omikuji(folder: Path) -> Ranker:
    import omikuji

    vectoriser, names = pickle.loads((folder / "vectoriser.pickle").read_bytes())
    model = omikuji.Model.load(str(folder / "trees"))

    def rank(records: pd.DataFrame) -> list[list[str]]:
        rows = vectoriser.transform(_stemmed(records))
        pairs = (list(zip(row.indices.tolist(), row.data.tolist(), strict=True)) for row in rows)
        return [[names[number] for number, _ in model.predict(features)] if features else [] for features in pairs]

    return rank


def _train_popular(task: Task, folder: Path) -> None:
    commonest = task.train["keywords"].explode().value_counts().index[:10]
    (folder / "keywords.txt").write_text("\n".join(commonest), "utf-8")


def _load_popular(folder: Path) -> Ranker:
    commonest = (folder / "keywords.txt").read_text("utf-8").splitlines()
    return lambda records: [commonest] * len(records)


METHODS = {
    "crosstopic": ours(),
    "paper": ours(method="paper"),
    "popular": Method(_train_popular, _load_popular),
    "bonsai": Method(partial(_train_omikuji, bonsai=True), _load_omikuji),
    "parabel": Method(partial(_train_omikuji, bonsai=False), _load_omikuji),
}


def installed(names: list[str]) -> list[str]:
    """The methods that can run here."""
    absent = [name for name in names if name in ("bonsai", "parabel") and not find_spec("omikuji")]
    if absent:
        print(f"Skipping {' and '.join(absent)}: omikuji is not installed.", flush=True)
    return [name for name in names if name not in absent]
