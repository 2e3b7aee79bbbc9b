"""The estimator's parameters, checked, and with what each method implies filled in."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

from crosstopic.errors import InputError
from crosstopic.limits import MOST_CLUSTERS, MOST_TOPICS
from crosstopic.parameters import as_seed, check_choice, check_number

METHODS = ("auto", "gibbs", "variational", "paper")
PAPER_PRIORS = {"alpha": 0.1, "beta": 1.0, "gamma": 1.0}


@dataclass(frozen=True)
class MatcherSettings:
    """None stands for what the fit is to choose or infer."""

    method: str
    process: bool  # the Dirichlet process, not a finite prior
    n_clusters: int | None
    n_topics: int | None
    alpha: float | None
    beta: float | None
    gamma: float | None
    n_chains: int
    n_sweeps: int | None
    blind: bool
    save_draws: bool
    seed: int

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        check_choice("method", given["method"], METHODS)
        paper, clusters, topics = given["method"] == "paper", given["n_clusters"], given["n_topics"]
        check_number("n_clusters", clusters, Integral, 1, MOST_CLUSTERS, words=("auto", "dp", "steadiest"))
        check_number("n_topics", topics, Integral, 1, MOST_TOPICS, words=("auto", "fewest"))
        check_number("n_chains", given["n_chains"], Integral, 1, 1024)
        check_number("n_sweeps", given["n_sweeps"], Integral, 1, words=(None,))
        for name in PAPER_PRIORS:
            check_number(name, given[name], float, 1e-6, 1e6, words=(None,))
        if given["encoder"] and (paper or given["embedding_column"]):
            other = "the method paper" if paper else "an embedding column"
            raise InputError(f"An encoder does not go with {other}. Leave one out.")
        process = clusters == "dp" or (paper and clusters == "auto")
        if given["method"] == "variational" and (process or given["save_draws"]):
            raise InputError("The variational method has no Dirichlet process and no draws. Use the method gibbs.")
        alpha, beta, gamma = (given[name] or (value if paper else None) for name, value in PAPER_PRIORS.items())
        return cls(
            method=given["method"],
            process=process,
            n_clusters=None if isinstance(clusters, str) else int(clusters),
            n_topics=(10 if paper and topics == "auto" else None) if isinstance(topics, str) else int(topics),
            alpha=alpha and float(alpha),
            beta=beta and float(beta),
            gamma=gamma and float(gamma),
            n_chains=int(given["n_chains"]),
            n_sweeps=given["n_sweeps"] and int(given["n_sweeps"]),
            blind=bool(given["blind"]) or paper,
            save_draws=bool(given["save_draws"]),
            seed=as_seed(given["random_state"]),
        )

    @property
    def paper(self) -> bool:
        return self.method == "paper"

    @property
    def sampled(self) -> bool:
        """Whether only Gibbs chains can do what is asked."""
        return self.method in ("gibbs", "paper") or self.process or self.save_draws

    @property
    def priors(self) -> dict[str, float]:
        """α, β and γ: as given, or else the paper's, from which any that are inferred start."""
        return {name: getattr(self, name) or value for name, value in PAPER_PRIORS.items()}

    def check_hosts(self, n_hosts: int) -> None:
        if self.sampled and n_hosts > 1:
            raise InputError("Gibbs chains run on one host. Leave out --method, --clusters dp and --save-draws.")
