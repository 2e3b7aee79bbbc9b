"""The page for a recommender."""

import numpy as np
import pandas as pd

from crosstopic.inference.keywords.bags import FIELDS
from crosstopic.inference.keywords.metrics import relevant_words
from crosstopic.keywords.model import RecommenderModel
from crosstopic.report.charts import Chart, line_chart
from crosstopic.report.pages import render

_CURVES = {
    "Keyword loss": ("network", "training", "loss"),
    "Negative log likelihood of words": ("network", "training_words", "validation_words"),
    "The reranker's log loss": ("scorer", "training", "loss"),
}


def _learning(history: pd.DataFrame) -> list[Chart]:
    """Of the first network, where a small collection has trained several."""
    charts = []
    for title, (stage, *columns) in _CURVES.items():
        if (named := history["stage"][history["stage"].str.startswith(stage)]).size:
            rows = history[history["stage"] == named.iloc[0]].reindex(columns=["epoch", *columns])
            lines = rows.set_axis(["epoch", "training", "held out"], axis=1)
            charts += [line_chart(title, lines, "epoch")] if rows[columns].notna().any(axis=None) else []
    return charts


def _topics(model: RecommenderModel) -> list[dict[str, tuple[str, list[str]]]]:
    """For each topic and source, the source's language and the topic's words."""
    labels = [model.vocabulary.label(keyword, model.analyser.languages[0]) for keyword in model.topic_words.keywords]
    names = [(f"{FIELDS[field]} {name}".removeprefix("authors "), name) for field, name in model.analyser.sources]
    blocks = np.split(model.predictor.beta, np.cumsum(model.topic_words.sizes)[:-1])
    views = zip([*names, ("keywords", "")], [*model.topic_words.spellings, labels], blocks, strict=True)
    best = {name: (words, relevant_words(block, 8)) for name, words, block in views if words}
    return [
        {name: (language, [words[word] for word in top[topic]]) for (name, language), (words, top) in best.items()}
        for topic in range(model.predictor.beta.shape[1])
    ]


def keyword_page(model: RecommenderModel) -> str:
    """What `crosstopic report` writes."""
    curve, best, charts = pd.DataFrame(model.held_out["curve"]), None, []
    if len(curve):
        best = curve.loc[curve["f1"].idxmax()]
        marks = (
            {"recall": best["recall"], "value": best["precision"]},
            {"threshold": best["threshold"], "value": best["f1"]},
        )
        charts.append(line_chart("Precision against recall", curve[["recall", "precision"]], "recall", mark=marks[0]))
        charts.append(line_chart("By threshold", curve, "threshold", mark=marks[1]))
    return render(
        "keywords.html",
        "figures.js",
        n_keywords=int(model.allowed.sum()),
        n_records=len(model.record_ids),
        languages=model.analyser.languages,
        held_out=model.held_out,
        best=best,
        charts=charts,
        learning=_learning(pd.DataFrame(model.history)) if model.history else [],
        topics=_topics(model),
    )
