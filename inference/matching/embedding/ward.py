"""Ward's method on the sphere."""

from collections.abc import Iterator

import numpy as np

from crosstopic.models.views import Floats, Ints


def merges(sums: Floats, parents: Ints, n_held: int) -> Iterator[tuple[Ints, float]]:
    """Each group's number and the cosine lost, before any merge and after each.

    Only groups with one parent merge, and the first `n_held` stay apart.
    """
    products, numbers = sums.astype(float) @ sums.T, np.arange(len(sums))
    barred = (parents[:, None] != parents) | np.eye(len(sums), dtype=bool)
    barred[:n_held, :n_held] = True

    def losses(rows: Ints) -> Floats:
        squares = np.maximum(np.diag(products), 0)
        merged = np.sqrt(np.maximum(squares[rows, None] + squares + 2 * products[rows], 0))
        return np.asarray(np.where(barred[rows], np.inf, np.sqrt(squares[rows, None]) + np.sqrt(squares) - merged))

    costs = losses(numbers)
    yield numbers, 0.0
    while np.isfinite(loss := costs.flat[best := costs.argmin()]):
        kept, gone = sorted(divmod(int(best), len(costs)))
        products[kept] += products[gone]
        products[:, kept] += products[:, gone]
        barred[gone] = barred[:, gone] = True
        costs[[kept, gone]] = losses(np.array([kept, gone]))
        costs[:, [kept, gone]] = costs[[kept, gone]].T
        yield (numbers := np.where(numbers == gone, kept, numbers)), float(loss)
