"""The page for a recommender."""

from typing import Any

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.inference.keywords.bags import FIELDS
from crosstopic.inference.keywords.metrics import relevant_words
from crosstopic.keywords.evaluation import answers
from crosstopic.keywords.held_out import SHOWN, assess, outcome
from crosstopic.keywords.holdings import digests
from crosstopic.keywords.model import RecommenderModel
from crosstopic.keywords.records import Records
from crosstopic.progress import counted, log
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


def _topics(model: RecommenderModel) -> list[dict[str, Any]]:
    """Each topic's `number`, `share`, `name`, and its `sources`' languages and words. The largest is first."""
    labels = [model.vocabulary.label(keyword, model.analyser.languages[0]) for keyword in model.topic_words.keywords]
    names = [(f"{FIELDS[field]} {name}".removeprefix("authors "), name) for field, name in model.analyser.sources]
    blocks = np.split(model.predictor.beta, np.cumsum(model.topic_words.sizes)[:-1])
    views = zip([*names, ("keywords", "")], [*model.topic_words.spellings, labels], blocks, strict=True)
    best = {name: (words, relevant_words(block, 8)) for name, words, block in views if words}
    sizes, topics = np.asarray(model.predictor.topic_counts).sum(0), []
    for topic in np.argsort(-sizes, kind="stable").tolist():
        sources = {
            name: (language, [words[at] for at in top[topic]]) for (name, language), (words, top) in best.items()
        }
        name = ", ".join(list(sources.values())[-1][1][:3]) if sources else ""
        topics.append(
            {"number": topic, "share": sizes[topic] / max(sizes.sum(), 1e-9), "name": name, "sources": sources}
        )
    return topics


def _tested(model: RecommenderModel, records: Records) -> dict[str, Any]:
    """On the user's records, less any that the model was trained on or has learned."""
    held = np.concatenate([model.holdings.digests, *([model.learned.holdings.digests] if model.learned else [])])
    if not len(new := np.flatnonzero(~np.isin(digests(records), held))):
        raise InputError("The model has seen all these records, so they cannot test it. Give others, or none.")
    if len(new) < len(records):
        log.warning("Left out %s that the model has seen.", counted(len(records) - len(new), "record"))
    return assess(model, [outcome(model, *answers(model, records.rows(new))[:3])])


def keyword_page(model: RecommenderModel, records: Records | None = None) -> str:
    """What `crosstopic report` writes."""
    scores = model.held_out if records is None else _tested(model, records)
    curve, best, charts = pd.DataFrame(scores["curve"]), None, []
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
        "folding.js",
        "keywords.js",
        n_keywords=int(model.allowed.sum()),
        n_records=len(model.record_ids),
        languages=model.analyser.languages,
        held_out=scores,
        own=records is not None,
        shown=SHOWN,
        best=best,
        charts=charts,
        learning=_learning(pd.DataFrame(model.history)) if model.history else [],
        topics=_topics(model),
    )
