"""NUTS and stochastic variational inference for the NumPyro model."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from numpyro import infer, optim
from numpyro.infer.autoguide import AutoNormal

from crosstopic.models.stick_breaking import cluster_model
from crosstopic.models.views import Views


def _conditioned(views: Views, n_topics: int, settings: dict[str, Any]) -> Any:
    counts = [jnp.asarray(views.view(index).toarray(), jnp.float32) for index in range(len(views.sizes))]
    return partial(cluster_model, counts, n_topics, **settings)


def run_nuts(
    key: Array, views: Views, n_topics: int, n_draws: int = 500, n_chains: int = 4, **settings: Any
) -> dict[str, Array]:
    """Chain × draw × ... for each site, after as many warm-up draws. `settings` go to `cluster_model`."""
    kernel = infer.NUTS(_conditioned(views, n_topics, settings), target_accept_prob=0.9)
    sizes = {"num_warmup": n_draws, "num_samples": n_draws, "num_chains": n_chains}
    chains = infer.MCMC(kernel, **sizes, chain_method="vectorized", progress_bar=False)
    chains.run(key)
    return dict(chains.get_samples(group_by_chain=True))


def run_svi(
    key: Array, views: Views, n_topics: int, n_draws: int = 200, n_steps: int = 2000, **settings: Any
) -> dict[str, Array]:
    """Draws from a mean-field approximation, shaped like one chain of `run_nuts`. It finds one mode."""
    model, (fit_key, draw_key) = _conditioned(views, n_topics, settings), jax.random.split(key)
    guide = AutoNormal(model, init_loc_fn=infer.init_to_uniform(radius=1))
    fitted = infer.SVI(model, guide, optim.Adam(0.05), infer.Trace_ELBO()).run(fit_key, n_steps, progress_bar=False)
    return dict(guide.sample_posterior(draw_key, fitted.params, sample_shape=(1, n_draws)))


def sharing(responsibilities: Array) -> Array:
    """Chain × document × document: the probability that two documents share a cluster."""
    together = jnp.einsum("ctdl,ctel->cde", responsibilities, responsibilities) / responsibilities.shape[1]
    return jnp.maximum(together, jnp.eye(together.shape[1]))
