"""The user's corrections of level 1, and the whole model that follows from them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.inference.linalg import one_hot
from crosstopic.inference.matching import edits
from crosstopic.inference.matching.confidence.calibration import judge
from crosstopic.inference.matching.confidence.features import measure
from crosstopic.inference.matching.edits import Step
from crosstopic.inference.matching.evidence import Evidence
from crosstopic.inference.matching.prediction import Level
from crosstopic.inference.matching.shares import estimated_level, mixups, rivals
from crosstopic.inference.parallel import in_chunks
from crosstopic.matching import tables
from crosstopic.matching.model import MatcherModel, level_columns
from crosstopic.models.views import Ints
from crosstopic.progress import listed
from crosstopic.report.notebooks import known_language

type Part = tuple[int, str]  # a cluster and a language


class Edits(NamedTuple):
    """In the order in which they are made. Moves are made together, so two of them can swap parts."""

    move: Mapping[Part, int]
    unmatch: Sequence[Part]
    merge: Sequence[Sequence[int]]
    split: Sequence[int]
    rename: Mapping[int, str]


class _Draft:
    """Level 1 as it is being edited. A cluster that has gone into another can still be called by its number."""

    def __init__(self, model: MatcherModel) -> None:
        self.model, self.evidence, self.steps = model, model.evidence, list(model.steps)
        self.clusters, self.said = model.at_level(1)[0], list(model.summary["edits"])
        self.names = {int(cluster): name for cluster, name in model.summary["names"].items()}
        self.chances = model.assignments["probability"].to_numpy(float, copy=True)
        self._now: dict[int, int] = {cluster: cluster for cluster in model.numbers.tolist()}

    def _cluster(self, number: int) -> int:
        if number not in self._now:
            raise InputError(f"There is no cluster {number!r}. Give one of {listed(sorted(self._now), 30)}.")
        return self._now[number]

    def _unchanged(self) -> Ints:
        """Routes by which every part stays where it is."""
        count = self.steps[-1].n_clusters if self.steps else self.model.n_clusters
        return np.tile(np.arange(count), (len(self.model.vectoriser.languages) + 1, 1))

    def known(self) -> Evidence:
        if not self.evidence:
            raise InputError(
                "A model alone can only have its clusters renamed. For other edits, give the folder that `match` "
                "wrote, with its evidence.safetensors. If it has none, run `match` again."
            )
        return self.evidence

    def _take(self, step: Step, after: Ints | None = None) -> None:
        """Each document's doubt goes through the step too. A part that gets new partners loses its votes."""
        evidence, before, languages = self.known(), self.clusters, self.model.languages
        after = np.where(before < 0, -1, step.routes[languages, before]) if after is None else after
        changed, level = before != after, estimated_level(evidence.points, before, step.routes.shape[1])
        touched = np.flatnonzero(np.isin(after, [before[changed], after[changed]]))

        def carry(some: Ints) -> None:
            rows = touched[some]
            points, own, chance = evidence.points[rows], before[rows], self.chances[rows, None]
            doubts = chance * one_hot(own, len(level.sizes)) + (1 - chance) * rivals(level, points, own)
            self.chances[rows] = step(doubts, points, languages[rows])[np.arange(len(rows)), after[rows]].clip(0, 1)

        in_chunks(carry, len(touched))
        present = np.zeros(step.routes.shape, bool)
        present[languages[before >= 0], before[before >= 0]] = True
        partnered = ((step.routes[:, None] == step.routes) & present).sum(1) > 1
        support = evidence.support * partnered[languages, before][evidence.sample]
        self.evidence, self.clusters = evidence._replace(support=support), after
        self.steps.append(step)
        self._now = {number: int(step.routes[-1, cluster]) for number, cluster in self._now.items()}
        self._now |= {cluster: cluster for cluster in range(step.routes.shape[1], step.n_clusters)}

    def move(self, moves: Iterable[tuple[Part, int | None]]) -> None:
        """Each part to a cluster, or to a new one of its own."""
        routes, parts, known = self._unchanged(), self.model.clusters, self.model.vectoriser.languages
        for (number, name), target in moves:
            cluster, language = self._cluster(number), known_language(name, known)
            if language not in (has := parts["language"][parts["cluster"] == cluster].tolist()):
                raise InputError(f"Cluster {cluster} has no documents in {language}. It has {listed(has)}.")
            if routes[known.index(language), cluster] != cluster:
                raise InputError(f"The part {cluster}:{language} is moved twice. Give it one place.")
            if target == cluster or (target is None and len(has) == 1):
                raise InputError(
                    f"The part {cluster}:{language} is already {'there' if target == cluster else 'alone'}."
                )
            end = routes[known.index(language), cluster] = routes.max() + 1 if target is None else self._cluster(target)
            done = "Unmatched {}, which is now cluster {}." if target is None else "Moved {} to cluster {}."
            self.said.append(done.format(f"the {language} part of cluster {cluster}", end))
        ends = routes[parts["language"].map(known.index), parts["cluster"]]
        for cluster in np.setdiff1d(parts["cluster"], ends):  # it has gone, so new documents follow its largest part
            self.names.pop(cluster, None)
            largest = np.argmax(parts["documents"] * (parts["cluster"] == cluster))
            routes[routes[:, cluster] == cluster, cluster] = ends[largest]
        self._take(Step.regrouping(routes))

    def merge(self, numbers: Sequence[int]) -> None:
        if len(set(numbers)) < 2:
            raise InputError(f"A merge needs two clusters or more, and got {listed(numbers)}.")
        routes, clusters = self._unchanged(), sorted(set(map(self._cluster, numbers)))
        if len(clusters) > 1:
            routes[:, clusters] = clusters[0]
            self._take(Step.regrouping(routes))
            if names := [self.names.pop(cluster) for cluster in clusters if cluster in self.names]:
                self.names[clusters[0]] = names[0]
            self.said.append(f"Merged {listed(clusters[1:], len(clusters))} into cluster {clusters[0]}.")

    def split(self, number: int) -> None:
        points, rows = self.known().points, np.flatnonzero(self.clusters == (cluster := self._cluster(number)))
        if not self.model.mixture:
            raise InputError("A result of --method paper has no space in which to split. Ask for more --clusters.")
        children = self.model.at_level(min(2, len(self.model.mixups)))[0][rows]
        if not (found := edits.split(points[rows], self.model.languages[rows], children, self._unchanged(), cluster)):
            raise InputError(f"Cluster {cluster} cannot be split: in each language its documents are all alike.")
        after = self.clusters.copy()
        step, after[rows] = found
        self._take(step, after)
        self.said.append(f"Split cluster {cluster} into {cluster} and {step.ends.max()}.")

    def rename(self, number: int, name: str) -> None:
        if not (name := " ".join(str(name or "").split())):
            raise InputError(f"The new name of cluster {number} is empty. Give it one.")
        self.names[cluster := self._cluster(number)] = name
        self.said.append(f"Named cluster {cluster} “{name}”.")


def _statuses(fresh: pd.DataFrame, documents: pd.DataFrame, earlier: pd.DataFrame) -> pd.Series:
    """An edit is no evidence that other languages lack a theme, so a part is `alone` only if most of it was before."""
    flows = documents.groupby(["now", "language", "cluster"]).size().reset_index(name="moved")
    largest = flows.merge(earlier, on=["cluster", "language"]).sort_values("moved").groupby(["now", "language"]).last()
    was = largest["status"].reindex(pd.MultiIndex.from_frame(fresh[["cluster", "language"]])).to_numpy()
    return fresh["status"].mask((fresh["status"] == "alone") & (was != "alone"), "doubtful")


def _regrouped(draft: _Draft) -> MatcherModel:
    """The draft's model. Clusters whose documents have changed are described and judged afresh."""
    model, evidence, first, steps = draft.model, draft.known(), draft.clusters, draft.steps
    levels, mixture = [(first, np.zeros(steps[-1].n_clusters, int))], model.mixture
    if mixture:
        placing = mixture.levels[:1]
        for number, level in enumerate(mixture.levels[1:], 2):
            clusters, parents, earlier = edits.nested(model.at_level(number)[0], level.parents, levels[-1][0])
            shares = np.bincount(clusters[clusters >= 0]) / np.bincount(earlier[clusters[clusters >= 0]])[earlier]
            placing.append(Level(level.centroids[earlier], level.sizes[earlier] * shares, parents))
            levels.append((clusters, parents))
        mixture = mixture._replace(levels=placing)

    vectoriser, finer = model.vectoriser, level_columns([clusters for clusters, _ in levels[1:]])
    assignments = model.assignments.assign(cluster=first, probability=draft.chances.round(6), **finer)
    documents = assignments.assign(label=np.array([*vectoriser.labels, ""], object)[evidence.labels])
    tied, each = np.isin(vectoriser.languages, model.summary["tied_by_shared_words"]), []
    for number, (clusters, parents) in enumerate(levels, 1):
        before, parts = model.at_level(number)
        if len(touched := np.union1d(before[before != clusters], clusters[before != clusters])):
            judged = judge(measure(evidence, clusters, len(parents)), tied)
            fresh = tables.cluster_table(vectoriser, evidence, documents.assign(cluster=clusters), parents, judged)
            fresh["status"] = _statuses(fresh, documents.assign(now=clusters, cluster=before), parts)
            parts = pd.concat([parts[~parts["cluster"].isin(touched)], fresh[fresh["cluster"].isin(touched)]])
        each.append(parts.assign(parent=parents[parts["cluster"]]).sort_values("cluster", kind="stable"))
    parts, finer_parts = tables.by_level(each)
    counts = {"clusters": parts["cluster"].nunique(), "levels": [some["cluster"].nunique() for some in each]}
    return replace(
        model,
        mixture=mixture,
        assignments=assignments,
        clusters=parts,
        subclusters=finer_parts,
        confusion=tables.confusion_table(documents),
        tree=tables.cluster_tree(evidence, first),
        mixups=[mixups(evidence.points, clusters, draft.chances, len(parents)) for clusters, parents in levels],
        summary=model.summary | {"counts": model.summary["counts"] | counts},
        steps=tuple(steps),
        evidence=evidence,
    )


def edited(model: MatcherModel, wanted: Edits) -> MatcherModel:
    draft = _Draft(model)
    if wanted.move or wanted.unmatch:
        draft.move([*wanted.move.items(), *((part, None) for part in wanted.unmatch)])
    for numbers in wanted.merge:
        draft.merge(numbers)
    for number in wanted.split:
        draft.split(number)
    for number, name in wanted.rename.items():
        draft.rename(number, name)
    if len(draft.steps) > len(model.steps):
        model = _regrouped(draft)
    parts, names = model.clusters, {str(cluster): name for cluster, name in sorted(draft.names.items())}
    labels = [draft.names.get(part.cluster, part.label) for part in parts.itertuples()]
    summary = model.summary | {"edits": draft.said, "names": names}
    return replace(model, clusters=parts.assign(label=labels), summary=summary)
