"""Topic models that work across languages."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crosstopic.errors import InputError, ModelError

if TYPE_CHECKING:
    from crosstopic.keywords.estimator import KeywordRecommender
    from crosstopic.loading import load
    from crosstopic.matching.estimator import ClusterMatcher

__all__ = ["ClusterMatcher", "InputError", "KeywordRecommender", "ModelError", "load"]

# Imported on first use, so that `--help` needs no JAX, and `crosstopic.models` none of the reading libraries.
_HOMES = {"ClusterMatcher": "matching.estimator", "KeywordRecommender": "keywords.estimator", "load": "loading"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"crosstopic.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'crosstopic' has no attribute {name!r}")
