"""A small data folder for quick runs, cut from the embedded sample or from the benchmark data."""

import json
from pathlib import Path

import pandas as pd

import crosstopic
from crosstopic.io.writing import staged

NAME = "sample"
_PER_CATEGORY = 20


def _embedded() -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The sample has no translations, so records of one category in different languages stand in for them."""
    folder = Path(crosstopic.__file__).parent / "sample"
    records = pd.read_csv(folder / "records.csv")
    ids = records["category"] + records.groupby(["language", "category"]).cumcount().astype(str)
    documents = records[["language", "category"]].assign(id=ids, text=records["title"] + "\n" + records["abstract"])
    records = records.drop(columns="category").assign(keywords=records["keywords"].str.split(";"))
    return documents, records, pd.read_csv(folder / "vocabulary.csv")


def _cut(data: Path) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Debian's packages that are in all three languages, and TIB's records that have its commonest keywords."""
    documents = pd.read_parquet(data / "matching" / "packages.parquet")
    documents = documents[documents.groupby("id")["language"].transform("nunique") == 3].sort_values("id")
    documents = documents[documents["category"].isin(documents["category"].value_counts().index[:5])]
    records = pd.read_parquet(data / "keywords" / "tib-train.parquet")
    commonest = set(records["keywords"].explode().value_counts().index[:20])
    records["keywords"] = records["keywords"].map(lambda names: [name for name in names if name in commonest])
    subjects = pd.read_csv(data / "keywords" / "tib-subjects.csv")
    return (
        documents.groupby(["language", "category"]).head(_PER_CATEGORY),
        records[records["keywords"].map(len) > 0].sample(300, random_state=0),
        subjects[subjects["uri"].isin(commonest)],
    )


def _collection(data: Path | None) -> pd.DataFrame:
    """Documents in no order, of which none translates another."""
    documents = pd.read_parquet(data / "matching" / "packages.parquet") if data else _embedded()[0]
    documents = documents.sample(frac=1, random_state=0)
    if data:
        documents = documents.drop_duplicates("id").groupby(["language", "category"]).head(_PER_CATEGORY)
    return documents.assign(id=[f"d{row}" for row in range(len(documents))])[["id", "language", "category", "text"]]


def write(data: Path | None, folder: Path) -> Path:
    """The folder, with one matching task, one collection and one table of records, all called `NAME`."""
    if not all((folder / last).exists() for last in (f"collections/{NAME}.parquet", "matching/tasks.toml")):
        documents, records, subjects = _cut(data) if data else _embedded()
        with staged(folder / "collections") as scratch:
            _collection(data).to_parquet(scratch / f"{NAME}.parquet", index=False)
        with staged(folder / "keywords") as scratch:
            records.to_parquet(scratch / f"{NAME}.parquet", index=False)
            subjects.to_csv(scratch / f"{NAME}-subjects.csv", index=False)
        sizes = {"per_category": _PER_CATEGORY // 2, "vocabulary": 200}
        task = {"file": NAME, "languages": ["en", "ja"], "categories": sorted(set(documents["category"])), **sizes}
        with staged(folder / "matching") as scratch:
            documents.to_parquet(scratch / f"{NAME}.parquet", index=False)
            lines = [f"[{NAME}]", *(f"{key} = {json.dumps(value)}" for key, value in task.items()), ""]
            (scratch / "tasks.toml").write_text("\n".join(lines), "utf-8")
    return folder
