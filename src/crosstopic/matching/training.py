"""From documents to a model: encode them, fit, number the clusters, and describe them."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.inference.matching.confidence import assess
from crosstopic.inference.matching.refinement import Known
from crosstopic.inference.matching.spaces import one_hot
from crosstopic.inference.matching.starts import draw_samples
from crosstopic.inference.sharding import all_rows
from crosstopic.limits import MOST_LABELS
from crosstopic.matching import describing, fitting, hosts
from crosstopic.matching.cleaning import originals
from crosstopic.matching.documents import Documents
from crosstopic.matching.encoding import Encoder
from crosstopic.matching.fitting import Corpus, Fit
from crosstopic.matching.lexicon import Analysis
from crosstopic.matching.model import PLACING, Model
from crosstopic.matching.settings import Settings
from crosstopic.matching.supervision import link_groups, read_dictionary
from crosstopic.models.topics import Topics
from crosstopic.models.views import Bools, Ints
from crosstopic.progress import Report, counted, log
from crosstopic.words import Tokeniser

SAMPLE = 20_000  # documents of each language that the words and the first topics are chosen from
LEAST_SAMPLE = 1000  # however many languages there are


class Given(NamedTuple):
    """What the user brings beside the documents. Each may be None."""

    links: Any
    dictionary: Any
    tokeniser: Tokeniser | None


def _choose(documents: Documents, links: Any, settings: Settings) -> tuple[Ints, Ints, Ints]:
    """Each document's link group and original, and the sample. This needs no document's content."""
    groups, numbers = link_groups(links, documents), np.arange(len(documents))
    labelled = np.asarray(documents.table["label"] != "")
    first = np.where(labelled | (np.bincount(groups)[groups] > 1) | settings.paper, numbers, originals(documents))
    languages = np.where(first == numbers, pd.factorize(documents.table["language"])[0], -1)
    size = max(min(SAMPLE, 10 * SAMPLE // (languages.max() + 1)), LEAST_SAMPLE)
    samples = draw_samples(np.random.default_rng(settings.seed), languages, Known(labelled - 1, groups), size)
    return groups, first, np.sort(np.concatenate(samples))


def _check(corpus: Corpus, encoder: Encoder, settings: Settings) -> None:
    n_usable, n_labels = int(corpus.counted.sum()), len(encoder.labels)
    if not corpus.sample.any():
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


def _prepare(own: Documents, given: Given, settings: Settings) -> tuple[Documents, Encoder, Corpus]:
    named, mine = hosts.everyone(own)
    groups, first, rows = _choose(named, given.links, settings)
    documents = hosts.with_content(named, own, mine, rows)
    text: Analysis = "tokens" if given.tokeniser else "words" if settings.paper else "roots"
    analysis: Analysis = text if documents.amounts is None else "items"
    entries = read_dictionary(given.dictionary, documents, given.tokeniser)
    encoder, check = Encoder.fit(documents, rows, groups, analysis, settings.blind, entries)
    collection, hollow = encoder.encode(documents, encoder.known(documents, groups), check)
    usable = np.bincount(groups, all_rows(collection.filled(PLACING)[mine]))[groups] > 0
    sample: Bools = np.isin(np.arange(len(documents)), rows) & collection.filled(("embedding",))
    sample &= ~hollow | (hollow[rows].mean() >= 0.5)
    names = [*encoder.languages, *collection.shared_names]
    corpus = Corpus(collection, names, analysis != "items", first, usable[first], sample, mine)
    _check(corpus, encoder, settings)
    return documents, encoder, corpus


def _largest_first(fit: Fit) -> Fit:
    """The same fit without its empty clusters, and with the rest in order of size."""
    sizes = np.bincount(fit.clusters[fit.clusters >= 0], minlength=fit.probabilities.shape[1])
    order = np.argsort(-sizes, kind="stable")
    clusters, order = np.where(fit.clusters < 0, -1, np.argsort(order)[fit.clusters]), order[: np.count_nonzero(sizes)]
    theta = np.asarray(fit.topics.theta)[order]
    topics = np.lexsort(
        (-theta.max(0), theta.argmax(0), theta.max(0) < 0.5)
    )  # each cluster's own topic gets its number
    return fit._replace(
        clusters=clusters,
        probabilities=fit.probabilities[:, order],
        topics=Topics._make([theta[:, topics], fit.topics.phi[:, topics]]),
        scorer=fit.scorer and fit.scorer.renumbered(order),
        draws=None if fit.draws is None else fitting.aligned(fit.draws, clusters),
    )


def _summary(table: pd.DataFrame, corpus: Corpus, encoder: Encoder, fit: Fit, settings: Settings) -> dict[str, Any]:
    filed = table["language"].map({name: number for number, name in enumerate(encoder.languages)})
    merits = sorted(fit.start.merits) if fit.start else []
    return {
        "method": fit.method,
        "settings": asdict(settings),
        "versions": {name: version(name) for name in ("crosstopic", "jax", "numpy", "scipy", "arviz")},
        "device": jax.devices()[0].device_kind,
        "counts": {
            "documents": len(table),
            "languages": table["language"].value_counts().sort_index().to_dict(),
            "clusters": len(fit.topics.theta),
            "topics": fit.topics.theta.shape[1],
            "without_usable_words": int((~corpus.usable).sum()),
            "copies": int((corpus.usable & ~corpus.counted).sum()),
            "in_another_language": int(all_rows((corpus.collection.languages != filed.to_numpy())[corpus.mine]).sum()),
            "boilerplate_passages": len(encoder.boilerplate),
            "words": dict(zip(corpus.names, corpus.collection.views.sizes, strict=True)),
        },
        "tied_by_shared_words": [
            name for name, tied in zip(encoder.languages, fit.resampled.tied, strict=True) if tied
        ],
        "counts_tried": [merit._asdict() | {"score": merit.score} for merit in merits],
        "diagnostics": fit.diagnostics,
    }


def _tell(summary: dict[str, Any]) -> None:
    counts = summary["counts"]
    if empty := counts["without_usable_words"]:
        log.warning("There is no cluster for %s with no usable word.", counted(empty, "document"))
    if misfiled := counts["in_another_language"]:
        log.warning("Read %s as written in another language than the one given.", counted(misfiled, "document"))
    if len(counts["languages"]) == 1:
        log.warning("There is only one language, so this is plain clustering, with nothing to match.")
    elif loose := [name for name in counts["languages"] if name not in summary["tied_by_shared_words"]]:
        log.info("Few or no shared words tie in %s, so look at each match's confidence.", ", ".join(loose))
    log.info("%s", summary["diagnostics"]["verdict"])


def train(
    own: Documents,
    given: Given,
    settings: Settings,
    checkpoint: Path | None,
    report: Report,
) -> Model:
    """Fit a model to this host's documents, and those of any other hosts."""
    documents, encoder, corpus = _prepare(own, given, settings)
    fit, collection = _largest_first(fitting.fit(corpus, settings, checkpoint, report)), corpus.collection
    chance = np.where(
        fit.clusters < 0, np.nan, fit.probabilities[np.arange(len(documents)), fit.clusters].astype(float)
    )
    table = documents.table.assign(cluster=fit.clusters, probability=chance.round(6))
    assignments, n_clusters = table[["id", "language", "cluster", "probability"]], len(fit.topics.theta)

    rows = np.flatnonzero(corpus.sample)
    seen, members = collection.rows(rows), one_hot(fit.clusters[rows], n_clusters)
    matches = assess(collection.rows(fit.judged), fit.clusters[fit.judged], n_clusters, fit.resampled)
    labelled = table[(table["label"] != "") & (table["cluster"] >= 0)]
    names = labelled.groupby("cluster")["label"].agg(lambda labels: labels.mode().iloc[0]).to_dict()
    clusters = describing.cluster_table(encoder, seen, members, assignments, matches)
    clusters["label"] = [names.get(cluster, "") for cluster in clusters["cluster"]]
    tree = describing.cluster_tree(seen, members)

    shown = describing.choose_examples(np.random.default_rng(settings.seed), table[[*assignments, "label", "excerpt"]])
    at, rng = shown.index.to_numpy(), np.random.default_rng(settings.seed)
    points = fit.start.scorer.points(collection.rows(at)) if fit.start else np.zeros((len(at), 2))
    points = points + rng.normal(0, 1e-3, points.shape)  # documents outside the joint space are scattered
    summary = _summary(table, corpus, encoder, fit, settings)
    _tell(summary)
    return Model(
        encoder=encoder,
        scorer=fit.scorer,
        topics=fit.topics,
        lengths=np.array([seen.views.view(view).sum(1) @ members for view in range(seen.n_languages)]),
        assignments=assignments,
        clusters=clusters,
        examples=describing.example_table(shown, fit.probabilities[at], points, tree),
        confusion=labelled.groupby(["label", "language", "cluster"]).size().reset_index(name="documents"),
        tree=tree,
        views=[corpus.names[view] for view in collection.modelled],
        trace=dict(fit.trace) | ({} if fit.draws is None else {"cluster": fit.draws}),
        summary=summary,
    )
