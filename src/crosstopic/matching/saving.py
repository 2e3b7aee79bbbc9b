"""A matcher's model as JSON and arrays, and back, with every shape and index checked."""

from collections.abc import Callable
from dataclasses import fields
from itertools import count, takewhile
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import is_valid_linkage

from crosstopic.inference.matching.embedding.space import Pretrained, Space
from crosstopic.inference.matching.prediction import Level, Mixture
from crosstopic.io.model_files import Saved
from crosstopic.matching.format1 import LinearScorer, Quantiser, migrated
from crosstopic.matching.lexicon import Lexicon, ViewWords
from crosstopic.matching.model import MatcherModel
from crosstopic.matching.vectoriser import Vectoriser
from crosstopic.models.topics import Topics

_TABLES = ("assignments", "clusters", "subclusters", "examples", "confusion")
_LEVEL = ("poles", "sizes", "parents")
_BY_LANGUAGE = ("weights", "coefficients", "axes")


def _flat(prefix: str, group: Any) -> dict[str, Any]:
    """The arrays of a named tuple, if there is one."""
    named = group._asdict() if group else {}
    return {f"{prefix}/{name}": values for name, values in named.items() if isinstance(values, np.ndarray)}


def _group[T](kind: Callable[..., T], prefix: str, arrays: dict[str, NDArray[Any]]) -> T | None:
    """The named tuple that `_flat` was given."""
    found = {
        name.removeprefix(f"{prefix}/"): values for name, values in arrays.items() if name.startswith(f"{prefix}/")
    }
    return kind(**found) if found else None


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
        "lexicon": {part.name: getattr(lexicon, part.name) for part in fields(lexicon)},
        "vectoriser": {"labels": vectoriser.labels, "n_links": vectoriser.n_links, "widths": vectoriser.widths},
        "tables": {name: {key: cells.tolist() for key, cells in getattr(model, name).items()} for name in _TABLES},
        "views": model.views,
        "trace": list(model.trace),
        "summary": model.summary,
    }
    return Saved("matcher", details, arrays)


def _mixture_shapes(mixture: Mixture, n_languages: int, n_words: int, n_clusters: int) -> dict[str, tuple[int, ...]]:
    space, rows = mixture.space, n_languages + 1
    n_coordinates, n_dimensions, n_components = space.vectors.shape[1], space.maps.shape[2], 0
    shapes: dict[str, tuple[int, ...]] = {"allowed": (rows, n_clusters), "level/1/parents": (n_clusters,)}
    if space.pretrained:
        width, n_components = space.pretrained.axes.shape
        shapes |= {"pretrained/means": (rows, width), "pretrained/trust": (rows,)}
        shapes["pretrained/regression"] = n_coordinates, n_components
    shapes |= {
        "space/weights": (n_words,),
        "space/vectors": (n_words, n_coordinates),
        "space/means": (rows, n_coordinates),
    }
    shapes["space/maps"] = rows, n_coordinates + n_components, n_dimensions
    for number, level in enumerate(mixture.levels, 1):
        shapes |= {
            f"level/{number}/poles": (len(level.parents), n_dimensions),
            f"level/{number}/sizes": level.parents.shape,
        }
    return shapes


def _check(model: MatcherModel, arrays: dict[str, NDArray[Any]]) -> None:
    vectoriser, n_clusters = model.vectoriser, model.n_clusters
    own, shared = [len(vocabulary.keys) for vocabulary in vectoriser.lexicon.own.values()], vectoriser.shared_sizes
    shared |= {"embedding": 2 * model.quantiser.axes.shape[1]} if model.quantiser else {}
    modelled = sum(own) + sum(shared[name] for name in model.views[len(own) :])
    shapes: dict[str, tuple[int, ...]] = {
        "phi": (modelled, model.topics.theta.shape[1]),
        "lengths": (len(own), n_clusters),
        "tree": (n_clusters - 1, 4),
    }
    if model.mixture:
        shapes |= _mixture_shapes(model.mixture, len(own), sum(own) + sum(shared.values()), n_clusters)
    if model.quantiser:
        shapes |= {"quantiser/means": (len(own), len(model.quantiser.axes)), "quantiser/understood": (len(own),)}
    if model.scorer:
        shapes |= {"scorer/offsets": (len(own), n_clusters), "scorer/shared": (sum(shared.values()), n_clusters)}
        for language, size in enumerate(own):
            features, fitted = size + shared.get("embedding", 0) // 2 + 1, len(model.scorer.coefficients[language]) > 0
            shapes[f"scorer/coefficients/{language}"] = features * fitted, n_clusters
            shapes[f"scorer/weights/{language}"] = (size * fitted,)
            shapes[f"scorer/axes/{language}"] = (
                features * (len(model.scorer.axes[language]) > 0),
                model.scorer.axes[0].shape[1],
            )
    for name, shape in shapes.items():
        if arrays[name].shape != shape:
            raise ValueError(f"{name} has the shape {arrays[name].shape}, not {shape}")
    for name in (name for name, values in arrays.items() if not np.isfinite(values).all()):
        raise ValueError(f"{name} is not finite")
    columns = {name: getattr(model, name)["cluster"] for name in _TABLES if name != "subclusters"}
    if not all(column.between(-(name == "assignments"), n_clusters - 1).all() for name, column in columns.items()):
        raise ValueError("a table names a cluster that the model lacks")
    vocabularies = (*vectoriser.lexicon.own.values(), *vectoriser.lexicon.shared.values())
    if any(len(keys) != len(words) for keys, words in vocabularies) or (
        n_clusters > 1 and not is_valid_linkage(model.tree)
    ):
        raise ValueError("its words or its tree do not fit together")


def from_saved(saved: Saved) -> MatcherModel:
    _, details, arrays, _ = migrated(saved) if saved.version == 1 else saved
    words = details["lexicon"]
    own, shared = ({name: ViewWords(*lists) for name, lists in words[part].items()} for part in ("own", "shared"))
    lexicon, scorer = Lexicon(words["analysis"], own, shared, words["entries"]), None
    if "scorer/offsets" in arrays:
        lists = [[arrays[f"scorer/{name}/{language}"] for language in range(len(own))] for name in _BY_LANGUAGE]
        scorer = LinearScorer._make([*lists, arrays["scorer/offsets"], arrays["scorer/shared"]])
    mixture = None
    if space := _group(Space, "space", arrays):
        numbers = takewhile(lambda number: f"level/{number}/poles" in arrays, count(1))
        levels = (Level._make(arrays[f"level/{number}/{name}"] for name in _LEVEL) for number in numbers)
        mixture = Mixture(
            space._replace(pretrained=_group(Pretrained, "pretrained", arrays)), list(levels), arrays["allowed"]
        )
    model = MatcherModel(
        vectoriser=Vectoriser(lexicon, arrays["boilerplate"], **details["vectoriser"]),
        mixture=mixture,
        scorer=scorer,
        quantiser=_group(Quantiser, "quantiser", arrays),
        topics=Topics._make([arrays["theta"], arrays["phi"]]),
        lengths=arrays["lengths"],
        tree=arrays["tree"],
        views=details["views"],
        trace={name: arrays[f"trace/{name}"] for name in details["trace"]},
        summary=details["summary"],
        **{name: pd.DataFrame(details["tables"][name]) for name in _TABLES},
    )
    _check(model, arrays)
    return model
