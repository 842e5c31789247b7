"""A support with its members' prior variances, and its fit."""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.tolerances import RSS_FLOOR
from lassoband.kernels.bayes.blas import cholesky, solve_forward
from lassoband.kernels.compile import kernel
from lassoband.kernels.supports.chain import Posterior


class Support(NamedTuple):
    size: Indices  # (1,)
    members: Indices  # (cap + 1,) the first `size` are in use
    variances: Floats  # (cap + 1,)


@kernel
def factorise(posterior: Posterior, support: Support, solved: Floats) -> tuple[Floats, float]:
    """The Cholesky factor L of G_SS + diag(1/v), and the sum of squares. `solved` = L⁻¹X_Sᵀy."""
    size, members = support.size[0], support.members
    factor = np.empty((size, size))
    for a in range(size):
        cross_products(posterior.gram, posterior.Xt, members[a], members[a:size], factor[a, a:])
        factor[a, a] += 1.0 / support.variances[a]
        solved[a] = posterior.products[members[a]]
    rss = posterior.total if cholesky(factor) else np.nan
    solve_forward(factor, solved)
    for a in range(size):
        rss -= solved[a] * solved[a]
    return factor, np.maximum(rss, RSS_FLOOR * posterior.total)


@kernel
def cross_products(gram: Floats, Xt: Floats, column: int, others: Indices, out: Floats) -> None:
    for a in range(len(others)):
        if len(gram):
            out[a] = gram[others[a], column]
        else:
            total, other = 0.0, others[a]
            for i in range(Xt.shape[1]):
                total += Xt[other, i] * Xt[column, i]
            out[a] = total
