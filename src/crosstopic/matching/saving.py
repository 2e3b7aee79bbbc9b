"""A matcher's model as JSON and arrays, and back, with every shape and index checked."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import is_valid_linkage

from crosstopic.inference.matching.edits import Step
from crosstopic.inference.matching.embedding.space import Pretrained, Space
from crosstopic.inference.matching.prediction import Level, Mixture
from crosstopic.inference.matching.shares import mixups
from crosstopic.io.arrays import Reader, require
from crosstopic.io.model_files import Saved
from crosstopic.matching.documents import check_of
from crosstopic.matching.format1 import LinearScorer, Quantiser, migrated
from crosstopic.matching.lexicon import Lexicon, ViewWords
from crosstopic.matching.model import MatcherModel
from crosstopic.matching.vectoriser import Vectoriser
from crosstopic.models.topics import Topics
from crosstopic.models.views import Floats
from crosstopic.text.rules import WordRules, first_edition

_TABLES = ("assignments", "clusters", "subclusters", "examples", "confusion")
_LEVEL = ("poles", "sizes", "parents")
_BY_LANGUAGE = ("weights", "coefficients", "axes")


def _flat(prefix: str, group: Any) -> dict[str, Any]:
    """The arrays of a named tuple, if there is one."""
    named = group._asdict() if group else {}
    return {f"{prefix}/{name}": values for name, values in named.items() if isinstance(values, np.ndarray)}


def to_saved(model: MatcherModel, parameters: dict[str, Any]) -> Saved:
    model = model.without_text()
    vectoriser, lexicon = model.vectoriser, model.vectoriser.lexicon
    arrays: dict[str, Any] = {"boilerplate": vectoriser.boilerplate, "lengths": model.lengths, "tree": model.tree}
    arrays |= {"sizes": model.sizes} | {f"mixups/{level}": some for level, some in enumerate(model.mixups, 1)}
    for number, step in enumerate(model.steps):
        arrays |= _flat(f"step/{number}", step)
    arrays |= model.topics._asdict() | {f"trace/{name}": values for name, values in model.trace.items()}
    arrays |= _flat("quantiser", model.quantiser) | _flat("scorer", model.scorer)
    if model.mixture:
        space, levels, arrays["allowed"] = model.mixture
        arrays |= _flat("space", space) | _flat("pretrained", space.pretrained)
        for number, level in enumerate(levels, 1):
            arrays |= {f"level/{number}/{name}": values for name, values in zip(_LEVEL, level, strict=True)}
    if model.scorer:
        arrays |= {f"scorer/{name}/{m}": a for name in _BY_LANGUAGE for m, a in enumerate(getattr(model.scorer, name))}
    details = {
        "parameters": parameters,
        "lexicon": {name: getattr(lexicon, name) for name in ("analysis", "own", "shared", "entries")},
        "word_rules": lexicon.rules.saved(),
        "vectoriser": {"labels": vectoriser.labels, "n_links": vectoriser.n_links, "widths": vectoriser.widths},
        "tables": {name: {key: cells.tolist() for key, cells in getattr(model, name).items()} for name in _TABLES},
        "views": model.views,
        "trace": list(model.trace),
        "summary": model.summary,
    }
    return Saved("matcher", details, arrays)


def _mixture(read: Reader, n_languages: int, n_words: int, n_clusters: int) -> Mixture:
    rows, vectors, pretrained = n_languages + 1, read("space/vectors", n_words, None), None
    size = joined = vectors.shape[1]
    if "pretrained/axes" in read.arrays:
        width, n_components = (axes := read("pretrained/axes", None, None)).shape
        regression, joined = read("pretrained/regression", size, n_components), size + n_components
        pretrained = Pretrained(read("pretrained/means", rows, width), axes, regression, read("pretrained/trust", rows))
    maps, levels = read("space/maps", rows, joined, None), list[Level]()
    while f"{(name := f'level/{len(levels) + 1}')}/poles" in read.arrays:
        centroids = read(f"{name}/poles", None if levels else n_clusters, maps.shape[2])
        levels.append(Level(centroids, *(read(f"{name}/{part}", len(centroids)) for part in _LEVEL[1:])))
    require(levels, "level/1")
    space = Space(read("space/weights", n_words), vectors, read("space/means", rows, size), maps, pretrained)
    return Mixture(space, levels, read("allowed", rows, n_clusters))


def _quantiser(read: Reader, n_languages: int) -> Quantiser:
    axes = read("quantiser/axes", None, None)
    return Quantiser(read("quantiser/means", n_languages, len(axes)), axes, read("quantiser/understood", n_languages))


def _scorer(read: Reader, own: list[int], shared: dict[str, int], n_clusters: int) -> LinearScorer:
    def each(name: str, more: int, *rest: int) -> list[Floats]:
        """Empty for a language that was too small to be clustered."""
        names = {f"scorer/{name}/{language}": size + more for language, size in enumerate(own)}
        return [read(key, size * bool(len(read.arrays[key])), *rest) for key, size in names.items()]

    more, width = shared.get("embedding", 0) // 2 + 1, read("scorer/axes/0", None, None).shape[1]
    by_language = each("weights", 0), each("coefficients", more, n_clusters), each("axes", more, width)
    offsets = read("scorer/offsets", len(own), n_clusters)
    return LinearScorer(*by_language, offsets, read("scorer/shared", sum(shared.values()), n_clusters))


def _with_rules(saved: Saved) -> Saved:
    """Format 2 as format 3, which keeps its rules for words. It has the stem of each column's commonest spelling."""
    stemmed = saved.details["lexicon"]["analysis"] == "roots"
    own = saved.details["lexicon"]["own"].items()
    rules = first_edition({name: zip(words, keys, strict=True) if stemmed else () for name, (keys, words) in own})
    return saved._replace(details=saved.details | {"word_rules": rules}, version=3)


def _with_mixups(saved: Saved) -> Saved:
    """Format 3 as format 4. It has no points to tell where a doubtful document may belong, so sizes decide."""
    details, tables = saved.details, saved.details["tables"]
    documents, examples = pd.DataFrame(tables["assignments"]), pd.DataFrame(tables["examples"])
    names = [pd.MultiIndex.from_frame(table[["language", "id"]]) for table in (documents, examples)]
    rows = {"document": names[0].get_indexer(names[1]).tolist(), "typicality": tables["examples"]["probability"]}
    shown = rows | {name: tables["examples"][name] for name in ("excerpt", "x", "y")}
    shown["check"], numbers = list(map(check_of, shown["excerpt"])), list(map(str, range(1, len(documents) + 1)))
    counts = details["summary"]["counts"] | {"without_ids": len(numbers) * (list(documents["id"]) == numbers)}
    arrays = {"sizes": np.bincount(tables["clusters"]["cluster"], tables["clusters"]["documents"])}
    points, chances = np.zeros((len(documents), 1)), documents["probability"].to_numpy(float)
    for level, clusters in enumerate(documents.filter(regex="^cluster").to_numpy().T, 1):
        arrays[f"mixups/{level}"] = mixups(points, clusters, chances, clusters.max() + 1)
    changed = {
        "tables": tables | {"examples": shown},
        "summary": details["summary"] | {"counts": counts, "edits": [], "names": {}},
    }
    return saved._replace(details=details | changed, arrays=saved.arrays | arrays, version=4)


def _steps(read: Reader, n_languages: int, n_clusters: int) -> tuple[Step, ...]:
    steps = list[Step]()
    while f"{(name := f'step/{len(steps)}')}/routes" in read.arrays:
        routes = read(f"{name}/routes", n_languages + 1, steps[-1].n_clusters if steps else n_clusters)
        n_pieces = len(poles := read(f"{name}/poles", None, None))
        offsets, ends = read(f"{name}/offsets", n_languages + 1, n_pieces), read(f"{name}/ends", n_pieces)
        steps.append(Step(routes, poles, offsets, ends))
    return tuple(steps)


def from_saved(saved: Saved) -> MatcherModel:
    saved = migrated(saved) if saved.version == 1 else saved
    saved = _with_rules(saved) if saved.version == 2 else saved
    _, details, arrays, _ = _with_mixups(saved) if saved.version == 3 else saved
    read, words = Reader(arrays), details["lexicon"]
    views = [{name: ViewWords(*lists) for name, lists in words[part].items()} for part in ("own", "shared")]
    require(all(len(keys) == len(spellings) for some in views for keys, spellings in some.values()), "lexicon")
    lexicon = Lexicon(
        words["analysis"], WordRules.restored(details["word_rules"]), views[0], views[1], words["entries"]
    )
    vectoriser = Vectoriser(lexicon, read("boilerplate", None), **details["vectoriser"])
    own, shared = [len(view.keys) for view in lexicon.own.values()], vectoriser.shared_sizes
    if quantiser := _quantiser(read, len(own)) if "quantiser/axes" in arrays else None:
        shared["embedding"] = 2 * quantiser.axes.shape[1]

    n_clusters, n_topics = (theta := read("theta", None, None)).shape
    phi = read("phi", sum(own) + sum(shared[name] for name in details["views"][len(own) :]), n_topics)
    steps, tables = (
        _steps(read, len(own), n_clusters),
        {name: pd.DataFrame(details["tables"][name]) for name in _TABLES},
    )
    n_numbers, documents = steps[-1].n_clusters if steps else n_clusters, tables["assignments"]
    for name in ("assignments", "clusters", "confusion"):
        require(tables[name]["cluster"].between(-(name == "assignments"), n_numbers - 1).all(), name)
    require(tables["examples"]["document"].between(0, len(documents) - 1).all(), "examples")
    tree, finer = (
        read("tree", tables["clusters"]["cluster"].nunique() - 1, 4),
        documents.filter(regex="^cluster_").max() + 1,
    )
    require(not len(tree) or is_valid_linkage(tree), "tree")
    return MatcherModel(
        vectoriser=vectoriser,
        mixture=_mixture(read, len(own), sum(own) + sum(shared.values()), n_clusters) if "allowed" in arrays else None,
        scorer=_scorer(read, own, shared, n_clusters) if "scorer/offsets" in arrays else None,
        quantiser=quantiser,
        topics=Topics._make([theta, phi]),
        sizes=read("sizes", n_clusters),
        mixups=[read(f"mixups/{level}", count, count) for level, count in enumerate([n_numbers, *finer], 1)],
        steps=steps,
        lengths=read("lengths", len(own), n_clusters),
        tree=tree,
        views=details["views"],
        trace={name: read(f"trace/{name}", *arrays[f"trace/{name}"].shape) for name in details["trace"]},
        summary=details["summary"],
        **tables,
    )
