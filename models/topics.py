"""The matching model's parameters, once they are estimated. Using them needs no JAX, which is slow to import."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from jax import Array


class Topics(NamedTuple):
    """Point estimates, as in eqs. 9 and 10."""

    theta: "Array"  # cluster × topic
    phi: "Array"  # word × topic, normalised within each view

    @property
    def word_probabilities(self) -> "Array":
        """Word × cluster: Σ_k θ_ℓk φ_mkv, kept above 0."""
        return self.phi @ self.theta.T + 1e-30
