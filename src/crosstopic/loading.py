"""Open a saved model of either kind."""

from pathlib import Path

import crosstopic
from crosstopic.errors import ModelError
from crosstopic.io.arrays import MisfitError
from crosstopic.io.model_files import read_model


def load(path: str | Path) -> crosstopic.ClusterMatcher | crosstopic.KeywordRecommender:
    """The fitted estimator in a model file, or in the folder that `crosstopic match` wrote. Runs no code from it."""
    folder = Path(path) if Path(path).is_dir() else None
    path = folder / "model.safetensors" if folder else Path(path)
    saved = read_model(path)
    try:
        if saved.kind == "matcher":
            return crosstopic.ClusterMatcher.from_saved(saved, folder)
        if saved.kind == "recommender":
            return crosstopic.KeywordRecommender.from_saved(saved)
        if saved.kind == "evidence":
            raise ModelError(f"{path} is a part of a result, and no model. Give its folder.")
    except MisfitError as error:
        raise ModelError(f"{path} is damaged ({error}). Restore it from a copy, or fit it again.") from error
    raise ModelError(f"{path} holds a model of the unknown kind {saved.kind!r}. Upgrade crosstopic.")
