"""Noise that the rows of a cluster have in common."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from lassoband.core.arrays import Floats, Indices
from lassoband.core.response import Response

_LARGEST_SHARE = 0.99
_CANDIDATES = 64


def with_shared_part(
    noise: Floats, cluster: Indices, share: float, rng: np.random.Generator
) -> Floats:
    """Noise of variance 1 still, of which `share` is one normal draw for each cluster."""
    common = rng.standard_normal(int(cluster.max()) + 1)
    return np.sqrt(1 - share) * noise + np.sqrt(share) * common[cluster]


def draw_together(
    draw: Callable[[Floats], Response],
    linear_predictor: Floats,
    cluster: Indices,
    share: float,
    rng: np.random.Generator,
) -> Response:
    """Outcomes that are alike within a cluster, while each keeps its own distribution.

    A random intercept would change the true coefficients. So each row draws many outcomes and
    takes the one of a random rank, and the rows of a cluster have similar ranks.
    """
    n = len(cluster)
    drawn = draw(np.tile(linear_predictor, _CANDIDATES))
    quantiles = ndtr(with_shared_part(rng.standard_normal(n), cluster, share, rng))
    ranks = np.minimum(quantiles * _CANDIDATES, _CANDIDATES - 1).astype(int)
    by_rank = np.argsort(drawn.y.reshape(_CANDIDATES, n), axis=0, kind="stable")
    taken = by_rank[ranks, np.arange(n)] * n + np.arange(n)
    return replace(
        drawn, y=drawn.y[taken], event=None if drawn.event is None else drawn.event[taken]
    )


def estimate_share(residual: Floats, cluster: Indices) -> float:
    """The intraclass correlation, from a one-way analysis of variance."""
    sizes, n = np.bincount(cluster), len(cluster)
    if len(sizes) == n:
        return 0.0
    means = np.bincount(cluster, residual) / sizes
    between = sizes @ (means - residual.mean()) ** 2 / (len(sizes) - 1)
    within = np.sum((residual - means[cluster]) ** 2) / (n - len(sizes))
    typical_size = (n - sizes @ sizes / n) / (len(sizes) - 1)
    share = (between - within) / (between + (typical_size - 1) * within)
    return float(np.clip(share, 0, _LARGEST_SHARE))
