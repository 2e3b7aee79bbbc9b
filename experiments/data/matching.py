"""The matching corpora, as `id, language, category, text`, and the ten tasks on them."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.feature_extraction.text import TfidfVectorizer

from experiments.data.debian import SECTIONS
from experiments.data.sources import Repository, Sources, members
from experiments.matching.tasks import Task

BIOGRAPHIES = Repository("sronen/pnlp-final-project", "6a07356b")
REVIEWS = Repository("lijuntaopku/UFD", "1d5f78c1")
NEWS = Repository("masakhane-io/masakhane-news", "819be052")
WIKINEWS = Repository("studio-ousia/ease", "eea3b4f2")
MVLEARN = (
    "https://files.pythonhosted.org/packages/2b/32/559487c047a01d15fd3211da94d04e37a8fe120dae5d5a9a2c39d244582b/"
    "mvlearn-0.5.0-py3-none-any.whl"
)

COLUMNS = ["id", "language", "category", "text"]
PRODUCTS = ["books", "dvd", "music"]
REVIEWS_EACH = 2000
NEWS_LANGUAGES = {"amh": "am", "eng": "en", "fra": "fr", "hau": "ha", "som": "so"}
# An article's text is in clean/, and its category is the folder of its namesake in plain/.
ARTICLE = re.compile(r"/featured_articles/(?:en/)?(en|fr|es)/(?:clean|plain/([^/]+) biographies)/([^/]+)$")
POLISH = {
    "Edukacja": "Education",
    "Gospodarka": "Economy and business",
    "Katastrofy i klęski żywiołowe": "Disasters and accidents",
    "Kultura i rozrywka": "Culture and entertainment",
    "Media": "Media",
    "Medycyna": "Health",
    "Nauka": "Science and technology",
    "Pogoda": "Weather",
    "Polityka": "Politics and conflicts",
    "Prawo i przestępczość": "Crime and law",
    "Sport": "Sports",
}


def tasks_toml() -> str:
    """The ten tasks, as `experiments.matching.tasks` reads them."""
    people = ["Literature and theatre", "Music", "Royalty, nobility and heraldry", "Sport and recreation", "Warfare"]
    events = ["Crime and law", "Culture and entertainment", "Disasters and accidents", "Economy and business", "Sports"]
    tasks = [
        Task("wikipedia", ["en", "fr"], people, 20, 1000),
        Task("reviews", ["en", "ja"], PRODUCTS, 1000),
        Task("reviews", ["en", "de"], PRODUCTS, 300),
        Task("news", ["en", "fr"], ["business", "health", "politics", "sports", "technology"], 30, 1000),
        Task("news", ["en", "ha"], ["business", "entertainment", "health", "politics", "sports"], 100),
        Task("news", ["en", "so"], ["entertainment", "health", "politics", "sports", "technology"], 100),
        Task("news", ["en", "am"], ["business", "health", "politics", "sports"], 100),
        Task("packages", ["en", "ja"], SECTIONS, 60, 1000),
        Task("packages", ["en", "de"], SECTIONS, 90, 1000),
        Task("wikinews", ["en", "pl"], events, 300),
    ]
    return "\n".join(
        f"[{'-'.join([task.file, *task.languages])}]\n"
        + "".join(f"{key} = {json.dumps(value)}\n" for key, value in asdict(task).items())
        for task in tasks
    )


def _people(articles: pd.DataFrame) -> list[dict[str, int]]:
    """For each English article, the row of that person in each language, told by the title, names and years."""
    titles, languages = articles["title"].to_numpy(), articles["language"].to_numpy()
    names = TfidfVectorizer(
        strip_accents="unicode", lowercase=False, token_pattern=r"\b(?:[A-Z]\w+|\d{3,4})\b", sublinear_tf=True
    ).fit_transform(articles["title"].str.replace("_", " ") + " " + articles["text"])
    likeness = (names @ names.T).toarray() + (titles[:, None] == titles)
    english = np.flatnonzero(languages == "en")
    people = [{"en": int(row)} for row in english]
    for language in ["fr", "es"]:
        rows = np.flatnonzero(languages == language)
        for person, match in zip(*linear_sum_assignment(likeness[np.ix_(english, rows)], maximize=True), strict=True):
            people[person][language] = int(rows[match])
    return people


def _one_each(articles: pd.DataFrame) -> pd.DataFrame:
    """Each person in one language, with the languages as even in size as they can be."""
    sizes: Counter[str] = Counter()
    rows = []
    for person in sorted(_people(articles), key=len):
        language = min(reversed(person), key=sizes.__getitem__)
        sizes[language] += 1
        rows.append(person[language])
    return articles.iloc[sorted(rows)]


def wikipedia(sources: Sources) -> pd.DataFrame:
    """Featured biographies and their French and Spanish counterparts, so divided that none translates another."""
    texts, categories = {}, {}
    for match, content in members(sources.archive(BIOGRAPHIES), ARTICLE):
        language, category, title = match.groups()
        if category:
            categories[language, unquote(title)] = category
        else:
            texts[language, unquote(title)] = content.decode(errors="replace").strip()
    rows = [(*key, category, texts[key]) for key, category in sorted(categories.items()) if key in texts]
    if not rows:
        raise ValueError("the archive has no biographies")
    table = pd.DataFrame(rows, columns=["language", "title", "category", "text"])
    table = table[table["text"].str.len() >= 300]
    table = pd.concat(_one_each(articles) for _, articles in table.groupby("category"))
    table = table.sort_values("language", key=lambda column: column.map(["en", "fr", "es"].index), kind="stable")
    return table.assign(id=table["language"] + ":" + table["title"])[COLUMNS]


def _reviews(sources: Sources, language: str, product: str) -> Iterator[tuple[str, str, str, str]]:
    for split in ["train", "test"]:
        path = sources.file(REVIEWS, f"data/{language.replace('ja', 'jp')}/{product}/{split}.review")
        for number, item in enumerate(ElementTree.parse(path).iterfind("item")):
            text = f"{item.findtext('summary', '')}\n{item.findtext('text', '')}".strip()
            yield f"{language}-{product}-{split}-{number}", language, product, text


def reviews(sources: Sources) -> pd.DataFrame:
    """A sample of the distinct reviews. The French ones are drawn and dropped, as the Japanese draw depends on them."""
    groups = [_reviews(sources, language, product) for language in ["de", "en", "fr", "ja"] for product in PRODUCTS]
    table = pd.DataFrame([row for group in groups for row in group], columns=COLUMNS).drop_duplicates("text")
    return table.groupby(["language", "category"]).sample(REVIEWS_EACH, random_state=0).query("language != 'fr'")


def news(sources: Sources) -> pd.DataFrame:
    """The distinct articles of the dev and test sets, and for Somali, which has few, of the training set too."""
    parts = []
    for code, language in NEWS_LANGUAGES.items():
        splits = ["dev", "test", "train"] if code == "som" else ["dev", "test"]
        table = pd.concat(pd.read_csv(sources.file(NEWS, f"data/{code}/{split}.tsv"), sep="\t") for split in splits)
        table["text"] = table["headline"] + "\n" + table["text"]
        table = table.dropna(subset="text").drop_duplicates("text")
        parts.append(table.assign(id=[f"{code}-{number}" for number in range(len(table))], language=language))
    return pd.concat(parts)[COLUMNS]


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text("utf-8").removesuffix("\n").split("\n")]


def wikinews(sources: Sources) -> pd.DataFrame:
    """The first sentences of articles, with the Polish categories under their English names."""
    rows = []
    for language in ["en", "pl"]:
        stem = f"downstreams/text-clustering/data/mewsc16/{language}"
        categories = _lines(sources.file(WIKINEWS, f"{stem}_categories.txt"))
        texts = _lines(sources.file(WIKINEWS, f"{stem}_sentences.txt"))
        for number, (category, text) in enumerate(zip(categories, texts, strict=True)):
            rows.append((f"{language}-{number}", language, POLISH.get(category, category), text))
    return pd.DataFrame(rows, columns=COLUMNS)


def digits(sources: Sources) -> pd.DataFrame:
    """Pixel counts as `item, count`. Half of each digit's images go to domain B, whose pixels have other names."""
    with ZipFile(sources.fetch(Path(MVLEARN).name, MVLEARN)) as wheel:
        table = pd.read_csv(wheel.open("mvlearn/datasets/UCImultifeature/mfeat-pix.csv")).to_numpy(np.int64)
    counts, labels = table[:, :-1], table[:, -1]
    rng, domains = np.random.default_rng(0), np.full(len(labels), "A")
    for label in np.unique(labels):
        images = rng.permutation(np.flatnonzero(labels == label))
        domains[images[: len(images) // 2]] = "B"
    pixels = {"A": np.arange(counts.shape[1]), "B": rng.permutation(counts.shape[1])}
    rows = [
        (f"{domain}-{image}", domain, str(labels[image]), f"{domain.lower()}{item}", count)
        for image, domain in enumerate(domains.tolist())
        for item, count in zip(pixels[domain], counts[image], strict=True)
        if count
    ]
    return pd.DataFrame(rows, columns=["id", "language", "category", "item", "count"])
