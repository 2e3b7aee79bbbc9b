"""From documents to a model: encode them, fit, number the clusters, and describe them."""

from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.inference.linalg import one_hot
from crosstopic.inference.matching.collection import Known, draw_samples
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.sharding import all_rows
from crosstopic.limits import MOST_LABELS
from crosstopic.matching import hosts, pipeline, tables
from crosstopic.matching.cleaning import originals
from crosstopic.matching.documents import Documents
from crosstopic.matching.lexicon import Analysis
from crosstopic.matching.model import PLACING, MatcherModel, level_columns
from crosstopic.matching.pipeline import Fit
from crosstopic.matching.settings import MatcherSettings
from crosstopic.matching.supervision import link_groups, read_dictionary
from crosstopic.matching.vectoriser import Vectoriser
from crosstopic.models.views import Ints
from crosstopic.progress import Report, counted, log
from crosstopic.text.words import Tokeniser

SAMPLE = 20_000  # documents of each language that the words are chosen from
LEAST_SAMPLE = 1000  # however many languages there are


class Given(NamedTuple):
    """What the user brings beside the documents. Each may be None."""

    links: Any
    dictionary: Any
    tokeniser: Tokeniser | None


def _choose(documents: Documents, links: Any, settings: MatcherSettings) -> tuple[Ints, Ints, Ints]:
    """Each document's link group and original, and the sample. This needs no document's content."""
    groups, numbers = link_groups(links, documents), np.arange(len(documents))
    labelled = np.asarray(documents.table["label"] != "")
    first = np.where(labelled | (np.bincount(groups)[groups] > 1) | settings.paper, numbers, originals(documents))
    languages = np.where(first == numbers, pd.factorize(documents.table["language"])[0], -1)
    size = max(min(SAMPLE, 10 * SAMPLE // (languages.max() + 1)), LEAST_SAMPLE)
    return (
        groups,
        first,
        draw_samples(np.random.default_rng(settings.seed), languages, Known(labelled - 1, groups), size),
    )


def _check(corpus: Corpus, vectoriser: Vectoriser, settings: MatcherSettings) -> None:
    n_usable, n_labels = int(corpus.rows.max()) + 1, len(vectoriser.labels)
    if not len(corpus.sample):
        raise InputError("No document has a usable word. Check which column is the text, or give more documents.")
    if (settings.n_clusters or 0) > n_usable:
        raise InputError(
            f"{settings.n_clusters} clusters were asked for, but {n_usable} different documents have usable words. "
            "Ask for fewer."
        )
    if n_labels > (settings.n_clusters or MOST_LABELS):
        most = (
            f"{settings.n_clusters} clusters were asked for" if settings.n_clusters else f"the limit is {MOST_LABELS}"
        )
        raise InputError(f"There are {n_labels} different labels, and {most}. Each label needs a cluster of its own.")


def prepare(own: Documents, given: Given, settings: MatcherSettings) -> tuple[Documents, Vectoriser, Corpus]:
    """All hosts' documents, what turns them into views, and those views."""
    named, mine = hosts.everyone(own)
    groups, first, rows = _choose(named, given.links, settings)
    documents = hosts.with_content(named, own, mine, rows)
    text: Analysis = "tokens" if given.tokeniser else "words" if settings.paper else "roots"
    analysis: Analysis = text if documents.amounts is None else "items"
    entries = read_dictionary(given.dictionary, documents, given.tokeniser)
    vectoriser, check = Vectoriser.fit(documents, rows, groups, analysis, settings.blind, entries)
    collection, hollow = vectoriser.encode(documents, vectoriser.known(documents, groups), check)
    has_vector = collection.vectors.any(1) & (not settings.paper)
    usable = np.bincount(groups, all_rows((collection.filled(PLACING) | has_vector)[mine]))[groups] > 0
    solid = (collection.filled() | has_vector) & (~hollow | (hollow[rows].mean() >= 0.5))
    names = [*vectoriser.languages, *collection.shared_names]
    corpus = Corpus(collection, names, analysis != "items", first, usable[first], solid, rows[solid[rows]], mine)
    _check(corpus, vectoriser, settings)
    return documents, vectoriser, corpus


def _summary(
    table: pd.DataFrame, corpus: Corpus, vectoriser: Vectoriser, fit: Fit, settings: MatcherSettings
) -> dict[str, Any]:
    filed = table["language"].map({name: number for number, name in enumerate(vectoriser.languages)})
    used = fit.mixture and fit.mixture.space.pretrained
    trust = (
        used.trust.astype(float).round(2).tolist() if used else [0.0] * len(fit.tied) * bool(corpus.seen.vectors.any())
    )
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
            "copies": int((corpus.usable & ~corpus.counted).sum()),
            "in_another_language": int((corpus.languages != filed.to_numpy()).sum()),
            "boilerplate_passages": len(vectoriser.boilerplate),
            "words": dict(zip(corpus.names, corpus.collection.views.sizes, strict=True)),
        },
        "tied_by_shared_words": [name for name, tied in zip(vectoriser.languages, fit.tied, strict=True) if tied],
        "encoder_trust": dict(zip(vectoriser.languages, trust, strict=False)),
        "diagnostics": fit.posterior.diagnostics,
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


def train(
    own: Documents,
    given: Given,
    settings: MatcherSettings,
    checkpoint: Path | None,
    report: Report,
) -> MatcherModel:
    """Fit a model to this host's documents, and those of any other hosts."""
    documents, vectoriser, corpus = prepare(own, given, settings)
    fit, seen = pipeline.fit(corpus, settings, checkpoint, report), corpus.seen
    clusters, n_clusters, found = fit.posterior.clusters, len(fit.topics.theta), fit.posterior
    finer = level_columns([level.clusters for level in fit.levels[1:]])
    table = documents.table.assign(cluster=clusters, probability=found.probabilities.astype(float).round(6), **finer)

    def parts_of(number: int, level: pipeline.Found) -> pd.DataFrame:
        named, some = table[["language", "label"]].assign(cluster=level.clusters), level.clusters[corpus.sample]
        parts = tables.cluster_table(vectoriser, seen, some, named, level.parts, fit.tied)
        return parts.assign(level=number, parent=level.parents[parts["cluster"]])

    parts = pd.concat([parts_of(*level) for level in enumerate(fit.levels, 1)], ignore_index=True)
    labelled, members = table[(table["label"] != "") & (clusters >= 0)], one_hot(clusters[corpus.sample], n_clusters)
    model = MatcherModel(
        vectoriser=vectoriser,
        mixture=fit.mixture,
        topics=fit.topics,
        lengths=np.array([seen.views.view(view).sum(1) @ members for view in range(seen.n_languages)]),
        assignments=table[["id", "language", "cluster", "probability", *finer]],
        clusters=parts[parts["level"] == 1].drop(columns=["level", "parent"]),
        subclusters=parts[parts["level"] > 1].reset_index(drop=True),
        examples=pd.DataFrame(),
        confusion=labelled.groupby(["label", "language", "cluster"]).size().reset_index(name="documents"),
        tree=tables.cluster_tree(seen, clusters[corpus.sample], n_clusters),
        views=corpus.modelled,
        trace=dict(found.trace) | ({} if found.draws is None else {"cluster": found.draws}),
        summary=_summary(table, corpus, vectoriser, fit, settings),
    )
    _tell(model.summary)
    rng = np.random.default_rng(settings.seed)
    shown = tables.choose_examples(rng, table[["id", "language", "cluster", "probability", "label", "excerpt"]])
    placed = model.place(corpus.collection.rows(shown.index.to_numpy()))
    return replace(model, examples=tables.example_table(rng, shown, placed.probabilities, placed.points, model.tree))
