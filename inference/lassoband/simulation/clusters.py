"""Noise that the rows of a cluster have in common."""

import numpy as np

from lassoband.core.arrays import Floats, Indices

_LARGEST_SHARE = 0.99


def with_shared_part(
    noise: Floats, cluster: Indices, share: float, rng: np.random.Generator
) -> Floats:
    """Noise of variance 1 still, of which `share` is one normal draw for each cluster."""
    common = rng.standard_normal(int(cluster.max()) + 1)
    return np.sqrt(1 - share) * noise + np.sqrt(share) * common[cluster]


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
