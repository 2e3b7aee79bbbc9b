"""A matcher, which gives texts their clusters."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from crosstopic.errors import InputError
from crosstopic.matching.estimator import ClusterMatcher
from crosstopic.matching.findings import cluster_names
from crosstopic.report.pages import listed
from crosstopic.service.projects import foreign


class Clusters:
    """Loaded and warm."""

    def __init__(self, name: str, matcher: ClusterMatcher) -> None:
        self.matcher, self._names = matcher, cluster_names(matcher.clusters_)
        self.counts = matcher.model_.vectoriser.lexicon.analysis == "items"
        self._vectors = bool((model := matcher.model_).quantiser or (model.mixture and model.mixture.space.pretrained))
        self._words = {
            cluster: dict(zip(parts["language"], map(listed, parts["words"]), strict=True))
            for cluster, parts in matcher.clusters_.groupby("cluster")
        }
        clusters = matcher.clusters_.to_dict("records")
        self.description = {"matcher_id": name, "languages": matcher.languages_, "clusters": clusters}
        matcher.set_params(text_column="text", language_column="language", id_column="id", embedding_column="embedding")
        word = matcher.topics_.iloc[0]
        self.answer([{"language": word["language"], "text": word["word"], "items": {word["word"]: 1}}])

    def _described(self, row: Any) -> dict[str, Any]:
        """Shared strings alone place a text in another language, and the model's probability then means nothing."""
        cluster = None if pd.isna(row.cluster) else int(row.cluster)
        if notice := foreign(row.language, self.matcher.languages_):
            notice += "" if cluster is None else " The cluster is a guess from the strings that they share."
        elif cluster is None:
            notice = "The model knows none of these words."
        named: dict[str, Any] = (
            {"name": None, "words": {}}
            if cluster is None
            else {"name": self._names[cluster], "words": self._words[cluster]}
        )
        probability = None if notice else float(row.probability)
        return {"cluster": cluster, "probability": probability, **named, "language": row.language, "notice": notice}

    def answer(self, documents: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        rows, field = [], "items" if self.counts else "text"
        for number, document in enumerate(documents):
            row = {
                "id": number,
                "language": document["language"],
                "embedding": document.get("embedding") if self._vectors else None,
            }
            if (content := document.get(field)) is None:
                raise InputError(f"This matcher takes `{field}`. Give that for each document.")
            items = (content or {"": 0}).items() if self.counts else ()
            rows += [row | {"item": item, "count": count} for item, count in items] or [row | {"text": content}]
        return [self._described(row) for table in self.matcher.assign(rows) for row in table.itertuples()]
