"""From a clustering to the model that users keep: its tables, its summary, and what they are told of it."""

from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

import jax
import numpy as np
import pandas as pd

from crosstopic.inference.linalg import one_hot
from crosstopic.inference.matching.confidence.calibration import judge
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.matching.levels import Clustering
from crosstopic.inference.matching.shares import mixups
from crosstopic.matching import tables
from crosstopic.matching.documents import check_of
from crosstopic.matching.examples import choose_examples
from crosstopic.matching.layout import lay_out
from crosstopic.matching.model import MatcherModel, level_columns
from crosstopic.matching.settings import MatcherSettings
from crosstopic.matching.vectoriser import Vectoriser
from crosstopic.progress import counted, log


def _summary(
    table: pd.DataFrame, corpus: Corpus, vectoriser: Vectoriser, fit: Clustering, settings: MatcherSettings
) -> dict[str, Any]:
    filed = table["language"].map({name: number for number, name in enumerate(vectoriser.languages)})
    used = fit.mixture and fit.mixture.space.pretrained
    trust = used.trust.astype(float).round(2) if used else np.zeros(len(fit.tied) * corpus.seen.vectors.any())
    return {
        "method": fit.method,
        "settings": asdict(settings),
        "versions": {name: version(name) for name in ("crosstopic", "jax", "numpy", "scipy", "arviz")},
        "device": jax.devices()[0].device_kind,
        "counts": {
            "documents": len(table),
            "languages": table["language"].value_counts().sort_index().to_dict(),
            "clusters": len(fit.topics.theta),
            "levels": [len(level.parents) for level in fit.levels],
            "topics": fit.topics.theta.shape[1],
            "without_usable_words": int((~corpus.usable).sum()),
            "without_ids": int(table["numbered"].sum()),
            "copies": int((corpus.usable & ~corpus.counted).sum()),
            "in_another_language": int((corpus.languages != filed.to_numpy()).sum()),
            "boilerplate_passages": len(vectoriser.boilerplate),
            "words": dict(zip(corpus.names, corpus.collection.views.sizes, strict=True)),
        },
        "tied_by_shared_words": [name for name, tied in zip(vectoriser.languages, fit.tied, strict=True) if tied],
        "encoder_trust": dict(zip(vectoriser.languages, trust.tolist(), strict=False)),
        "diagnostics": fit.levels[0].posterior.diagnostics,
        "edits": [],
        "names": {},
    }


def _tell(summary: dict[str, Any]) -> None:
    counts = summary["counts"]
    if empty := counts["without_usable_words"]:
        log.warning("There is no cluster for %s with no usable word.", counted(empty, "document"))
    if misfiled := counts["in_another_language"]:
        log.warning("Read %s as written in another language than the one given.", counted(misfiled, "document"))
    if foreign := [name for name, trust in summary["encoder_trust"].items() if trust < 0.1]:
        log.warning("The embeddings of %s are missing or unlike the others', and are not used.", ", ".join(foreign))
    if len(counts["languages"]) == 1:
        log.warning("There is only one language, so this is plain clustering, with nothing to match.")
    elif loose := [name for name in counts["languages"] if name not in summary["tied_by_shared_words"]]:
        log.info("Few or no shared words tie in %s, so look at each match's confidence.", ", ".join(loose))
    log.info("%s", summary["diagnostics"]["verdict"])


def describe(
    documents: pd.DataFrame, vectoriser: Vectoriser, corpus: Corpus, fit: Clustering, settings: MatcherSettings
) -> MatcherModel:
    seen, evidence, found, rng = (
        corpus.seen,
        fit.evidence,
        fit.levels[0].posterior,
        np.random.default_rng(settings.seed),
    )
    clusters, n_clusters = found.clusters, len(fit.topics.theta)
    finer = level_columns([level.clusters for level in fit.levels[1:]])
    table = documents.assign(cluster=clusters, probability=found.probabilities.astype(float).round(6), **finer)
    each = [
        tables.cluster_table(vectoriser, evidence, table.assign(cluster=one.clusters), one.parents, judged)
        for one in fit.levels
        for judged in [judge(one.parts, fit.tied)]
    ]
    parts, finer_parts = tables.by_level(each)
    members = one_hot(clusters[corpus.sample], n_clusters)
    model = MatcherModel(
        vectoriser=vectoriser,
        mixture=fit.mixture,
        topics=fit.topics,
        sizes=np.bincount(clusters[clusters >= 0], minlength=n_clusters).astype(float),
        lengths=np.array([seen.views.view(view).sum(1) @ members for view in range(seen.n_languages)]),
        assignments=table[["id", "language", "cluster", "probability", *finer]],
        clusters=parts,
        subclusters=finer_parts,
        examples=choose_examples(rng, table, evidence.points),
        confusion=tables.confusion_table(table),
        tree=tables.cluster_tree(evidence, clusters),
        mixups=[mixups(evidence.points, one.clusters, found.probabilities, len(one.parents)) for one in fit.levels],
        views=corpus.modelled,
        trace=dict(found.trace) | ({} if found.draws is None else {"cluster": found.draws}),
        summary=_summary(table, corpus, vectoriser, fit, settings),
        evidence=evidence.kept(),
    )
    _tell(model.summary)
    rows = model.examples["document"].to_numpy()
    points = evidence.points[rows]
    if not fit.mixture:  # the topics are then all that says what is similar
        points = np.sqrt(model.place(corpus.collection.rows(rows)).fitted @ fit.topics.theta)
    x, y = lay_out(rng, points).astype(float).round(3).T
    return replace(
        model, examples=model.examples.assign(x=x, y=y, check=list(map(check_of, model.examples["excerpt"])))
    )
