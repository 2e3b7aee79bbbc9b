"""A matcher's model as JSON and arrays, and back, with every shape and index checked."""

from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import is_valid_linkage

from crosstopic.inference.matching.scorer import Scorer
from crosstopic.matching.encoding import Encoder
from crosstopic.matching.lexicon import Lexicon, Vocabulary
from crosstopic.matching.model import Model
from crosstopic.matching.supervision import Quantiser
from crosstopic.models.topics import Topics
from crosstopic.storage import Saved

_TABLES = ("assignments", "clusters", "examples", "confusion")
_BY_LANGUAGE = ("weights", "coefficients", "axes")


def to_saved(model: Model, parameters: dict[str, Any]) -> Saved:
    encoder, lexicon = model.encoder, model.encoder.lexicon
    arrays: dict[str, Any] = {"boilerplate": encoder.boilerplate, "lengths": model.lengths, "tree": model.tree}
    arrays |= model.topics._asdict() | {f"trace/{name}": values for name, values in model.trace.items()}
    if encoder.quantiser:
        arrays |= {f"quantiser/{name}": values for name, values in encoder.quantiser._asdict().items()}
    if model.scorer:
        arrays |= {"scorer/offsets": model.scorer.offsets, "scorer/shared": model.scorer.shared}
        arrays |= {f"scorer/{name}/{m}": a for name in _BY_LANGUAGE for m, a in enumerate(getattr(model.scorer, name))}
    details = {
        "parameters": parameters,
        "lexicon": {part.name: getattr(lexicon, part.name) for part in fields(lexicon)},
        "encoder": {"labels": encoder.labels, "n_links": encoder.n_links, "widths": encoder.widths},
        "tables": {name: {key: cells.tolist() for key, cells in getattr(model, name).items()} for name in _TABLES},
        "views": model.views,
        "trace": list(model.trace),
        "summary": model.summary,
    }
    return Saved("matcher", details, arrays)


def _check(model: Model, arrays: dict[str, NDArray[Any]]) -> None:
    encoder, n_clusters = model.encoder, model.n_clusters
    own, shared = [len(vocabulary.keys) for vocabulary in encoder.lexicon.own.values()], encoder.shared_sizes
    modelled = sum(own) + sum(shared[name] for name in model.views[len(own) :])
    shapes = {
        "phi": (modelled, model.topics.theta.shape[1]),
        "lengths": (len(own), n_clusters),
        "tree": (n_clusters - 1, 4),
    }
    if encoder.quantiser:
        shapes |= {"quantiser/means": (len(own), len(encoder.quantiser.axes)), "quantiser/understood": (len(own),)}  # type: ignore[dict-item]
    if model.scorer:
        shapes |= {"scorer/offsets": (len(own), n_clusters), "scorer/shared": (sum(shared.values()), n_clusters)}
        for language, size in enumerate(own):
            features, fitted = size + shared.get("embedding", 0) // 2 + 1, len(model.scorer.coefficients[language]) > 0
            shapes[f"scorer/coefficients/{language}"] = features * fitted, n_clusters
            shapes[f"scorer/weights/{language}"] = (size * fitted,)  # type: ignore[assignment]
            shapes[f"scorer/axes/{language}"] = (
                features * (len(model.scorer.axes[language]) > 0),
                model.scorer.axes[0].shape[1],
            )
    for name, shape in shapes.items():
        if arrays[name].shape != shape:
            raise ValueError(f"{name} has the shape {arrays[name].shape}, not {shape}")
    for name in (name for name, values in arrays.items() if not np.isfinite(values).all()):
        raise ValueError(f"{name} is not finite")
    if not all(
        getattr(model, name)["cluster"].between(-(name == "assignments"), n_clusters - 1).all() for name in _TABLES
    ):
        raise ValueError("a table names a cluster that the model lacks")
    vocabularies = (*encoder.lexicon.own.values(), *encoder.lexicon.shared.values())
    if any(len(keys) != len(words) for keys, words in vocabularies) or (
        n_clusters > 1 and not is_valid_linkage(model.tree)
    ):
        raise ValueError("its words or its tree do not fit together")


def from_saved(saved: Saved) -> Model:
    details, arrays = saved.details, saved.arrays
    words = details["lexicon"]
    own, shared = ({name: Vocabulary(*lists) for name, lists in words[part].items()} for part in ("own", "shared"))
    quantiser = (
        Quantiser._make(arrays[f"quantiser/{name}"] for name in Quantiser._fields)
        if "quantiser/axes" in arrays
        else None
    )
    lexicon, scorer = Lexicon(words["analysis"], own, shared, words["entries"]), None
    if "scorer/offsets" in arrays:
        lists = [[arrays[f"scorer/{name}/{language}"] for language in range(len(own))] for name in _BY_LANGUAGE]
        scorer = Scorer._make([*lists, arrays["scorer/offsets"], arrays["scorer/shared"]])
    model = Model(
        encoder=Encoder(lexicon, arrays["boilerplate"], quantiser, **details["encoder"]),
        scorer=scorer,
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
