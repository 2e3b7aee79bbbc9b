"""Whether the chains have converged, by ArviZ, on quantities that do not depend on how clusters are numbered."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from crosstopic.models.views import Ints

if TYPE_CHECKING:
    from crosstopic.inference.matching.chains import Draws
    from crosstopic.inference.matching.hyperparameters import Learned

Trace = Mapping[str, NDArray[Any]]  # each array is chain × sweep, and then view or document

MOST_R_HAT = 1.05
LEAST_ESS = 50
_DESCRIPTIVE = ("n_clusters", "cluster_entropy", "matched_pairs")
_EXTRA_AXIS = {"beta": "view", "cluster": "document"}


def summarise(draws: Draws, languages: Ints, learned: Learned) -> Trace:
    """What is followed of a block of sweeps."""
    sizes, n_languages = np.asarray(draws.cluster_sizes, float), int(languages.max()) + 1
    trace = {
        "log_joint": np.asarray(draws.log_joint, float),
        "n_clusters": (sizes > 0).sum(1),
        "cluster_entropy": entr(sizes / len(languages)).sum(1),
    }
    apart = len(languages) ** 2 - (np.bincount(languages).astype(float) ** 2).sum()
    if apart:  # the share of the pairs of documents in different languages that are in one cluster
        parts = np.asarray(draws.clusters).swapaxes(1, 2) * n_languages + languages
        within = [[(np.bincount(chain).astype(float) ** 2).sum() for chain in sweep] for sweep in parts]
        trace["matched_pairs"] = ((sizes**2).sum(1) - within) / apart
    trace |= {name: np.asarray(getattr(draws, name)) for name, inferred in learned._asdict().items() if inferred}
    return {name: np.moveaxis(values, -1, 0) for name, values in trace.items()}


def kept(values: NDArray[Any]) -> NDArray[Any]:
    """The second half of each chain. The first is warm-up."""
    return values[:, values.shape[1] // 2 :]


def _check(draws: NDArray[Any]) -> dict[str, float | None]:
    """None where there is nothing to measure: too few draws, or a value that never varies."""
    from arviz_stats.base import array_stats

    if len(draws) == 1:
        draws = draws[0, draws.shape[1] % 2 :].reshape(2, -1)
    if draws.shape[1] < 4 or np.ptp(draws) <= 1e-12:
        return {"r_hat": None, "ess": None}
    with np.errstate(divide="ignore", invalid="ignore"):  # chains that never move have no variance
        values = array_stats.rhat(draws.astype(float)), array_stats.ess(draws.astype(float))
    r_hat, ess = np.nan_to_num(values, nan=1.0, posinf=99.0).tolist()
    return {"r_hat": round(min(r_hat, 99.0), 4), "ess": round(ess, 1)}


def diagnose(trace: Trace, views: Sequence[str]) -> dict[str, Any]:
    """R-hat and effective sample size of each quantity, and whether all pass."""
    series = {name: kept(values) for name, values in trace.items() if name not in _EXTRA_AXIS}
    if "beta" in trace:
        series |= {f"beta[{view}]": kept(trace["beta"][..., index]) for index, view in enumerate(views)}
    checks = {name: _check(draws) for name, draws in series.items()}
    r_hats, sizes = ({name: check[key] for name, check in checks.items() if check[key]} for key in ("r_hat", "ess"))
    failing = [name for name in checks if (r_hats.get(name) or 1) > MOST_R_HAT or (sizes.get(name) or 1e9) < LEAST_ESS]
    n_chains, n_sweeps = trace["log_joint"].shape
    return {
        "settled": not failing and n_chains * n_sweeps >= 2 * LEAST_ESS,
        "chains": n_chains,
        "sweeps": n_sweeps,
        "largest_r_hat": max(filter(None, r_hats.values()), default=None),
        "smallest_ess": min(filter(None, sizes.values()), default=None),
        "unsettled": failing,
        "quantities": checks,
    }


def verdict(diagnostics: Mapping[str, Any], asked: bool) -> str:
    """Why the run stopped, in plain words."""
    sweeps = f"{diagnostics['sweeps']} sweeps"
    if diagnostics["settled"]:
        return f"The chains {'had converged after the' if asked else 'converged after'} {sweeps}{' asked for' * asked}."
    ended = f"The {sweeps} asked for" if asked else f"The budget of {sweeps}"
    detail = "there are too few draws to tell"
    if diagnostics["unsettled"]:
        names = ", ".join(diagnostics["unsettled"][:3]) + (" and others" if len(diagnostics["unsettled"]) > 3 else "")
        r_hat, size = diagnostics["largest_r_hat"], diagnostics["smallest_ess"]
        detail = f"{names}: R-hat up to {r_hat:.2f}, {size:.0f} effective draws"
    return f"{ended} ended before the chains converged ({detail}). A larger --sweeps runs them longer."


def as_tree(trace: Trace, views: Sequence[str]) -> Any:
    """An `xarray.DataTree` in ArviZ's layout, with the groups `posterior` and `warmup_posterior`.

    A quantity that stands still in a chain has no density for ArviZ to draw, so it is in `sample_stats`.
    """
    import xarray

    def group(arrays: Trace) -> Any:
        variables = {name: (["chain", "draw", _EXTRA_AXIS.get(name)][: a.ndim], a) for name, a in arrays.items()}
        found = xarray.Dataset(variables, attrs={"inference_library": "crosstopic"})
        labels = {axis: list(views if axis == "view" else range(n)) for axis, n in found.sizes.items()}
        return found.assign_coords(labels)

    warm_up = {name: values[:, : values.shape[1] // 2] for name, values in trace.items()}
    draws = {name: kept(values) for name, values in trace.items()}
    still = {name: draws.pop(name) for name in _DESCRIPTIVE if name in draws and not np.ptp(draws[name], axis=1).all()}
    groups = {"posterior": draws, "sample_stats": still, "warmup_posterior": warm_up}
    filled = {name: group(some) for name, some in groups.items() if any(values.size for values in some.values())}
    return xarray.DataTree.from_dict(filled)
