"""Checks on the estimators' parameters and arguments."""

from collections.abc import Collection, Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.errors import InputError
from crosstopic.limits import LARGEST_COUNT
from crosstopic.models.views import Sparse


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"`{name}` is {value!r}. Give one of {', '.join(choices)}.")


def check_number(
    name: str, value: Any, kind: type, least: float, most: float = np.inf, words: Collection[str | None] = ()
) -> None:
    """Refuse a value that is neither one of `words` nor a number in range, which is whole if `kind` is `Integral`."""
    if isinstance(value, str | None) and value in words:
        return
    if not (isinstance(value, Integral if kind is Integral else Real) and least <= value <= most):  # type: ignore[operator]
        wanted = "a whole number" if kind is Integral else "a number"
        span = f"of at least {least}" if most == np.inf else f"from {least} to {most}"
        others = "".join(f", or {word}" for word in words if word)
        raise InputError(f"`{name}` is {value!r}. Give {wanted} {span}{others}.")


def as_seed(random_state: Any) -> int:
    """A seed from any of scikit-learn's forms of `random_state`."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        from sklearn.utils import check_random_state  # late, since the processes that tokenise need none of it

        return int(check_random_state(random_state).randint(2**31 - 1))
    check_number("random_state", random_state, Integral, 0, 2**32 - 2)
    return int(random_state)


def check_tokeniser(needed: bool, tokeniser: object) -> None:
    """A model file holds no code, so a model that was fitted with the user's tokeniser must be given it again."""
    if needed and not tokeniser:
        raise InputError("This model was fitted with a tokeniser of your own. Pass it to `set_params(tokeniser=…)`.")


def is_matrix(data: Any) -> bool:
    return sparse.issparse(data) or (isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "biuf")


def are_counts(numbers: Any) -> Any:
    return (numbers >= 0) & (numbers <= LARGEST_COUNT) & (numbers == np.floor(numbers))


def count_matrix(data: Any) -> Sparse:
    if not are_counts((matrix := sparse.csr_array(data)).data).all():
        raise InputError("A count matrix has a value that is not a whole number of at least 0. Pass raw counts.")
    return matrix


def plain(parameters: dict[str, Any], without: Collection[str]) -> dict[str, Any]:
    """An estimator's parameters as a model file keeps them, which is without those that belong to one run."""
    kept = {
        name: value for name, value in parameters.items() if name not in (*without, "tokeniser", "encoding", "verbose")
    }
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in kept.items()}


def named_columns(estimator: Any) -> dict[str, str]:
    """For each role such as `text`, the column that the estimator's `text_column` names, if any."""
    roles = "id", "language", "title", "abstract", "text", "authors", "keywords"
    return {role: name for role in roles if (name := getattr(estimator, f"{role}_column", None))}


def read_once(data: Any) -> Any:
    """The same input, in a form that can be gone through twice."""
    if isinstance(data, Mapping):
        return {name: read_once(part) for name, part in data.items()}
    return list(data) if isinstance(data, Iterator) else data
