"""A matcher's model as JSON and arrays, and back, with every shape and index checked."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import is_valid_linkage

from crosstopic.inference.matching.embedding.space import Pretrained, Space
from crosstopic.inference.matching.prediction import Level, Mixture
from crosstopic.io.arrays import Reader, require
from crosstopic.io.model_files import Saved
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
    vectoriser, lexicon = model.vectoriser, model.vectoriser.lexicon
    arrays: dict[str, Any] = {"boilerplate": vectoriser.boilerplate, "lengths": model.lengths, "tree": model.tree}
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


def from_saved(saved: Saved) -> MatcherModel:
    saved = migrated(saved) if saved.version == 1 else saved
    _, details, arrays, _ = _with_rules(saved) if saved.version == 2 else saved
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
    tree, tables = read("tree", n_clusters - 1, 4), {name: pd.DataFrame(details["tables"][name]) for name in _TABLES}
    require(n_clusters == 1 or is_valid_linkage(tree), "tree")
    for name in ("assignments", "clusters", "examples", "confusion"):
        require(tables[name]["cluster"].between(-(name == "assignments"), n_clusters - 1).all(), name)
    return MatcherModel(
        vectoriser=vectoriser,
        mixture=_mixture(read, len(own), sum(own) + sum(shared.values()), n_clusters) if "allowed" in arrays else None,
        scorer=_scorer(read, own, shared, n_clusters) if "scorer/offsets" in arrays else None,
        quantiser=quantiser,
        topics=Topics._make([theta, phi]),
        lengths=read("lengths", len(own), n_clusters),
        tree=tree,
        views=details["views"],
        trace={name: read(f"trace/{name}", *arrays[f"trace/{name}"].shape) for name in details["trace"]},
        summary=details["summary"],
        **tables,
    )
