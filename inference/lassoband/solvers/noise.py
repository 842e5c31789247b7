"""A working model of the noise, with a part for each row and a part that a cluster shares.

The rows are those of a least-squares problem: scaled by the roots of their weights, so that row i
has the noise √dᵢ·εᵢ. Each εᵢ is a row's part, of variance σ², plus its cluster's, of variance τ².
The two come from the sums of squares within and between clusters, by the method of moments.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from lassoband.core.absorbed import Taken
from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.solvers.sandwich import sum_clusters

# The fit can leave nothing to measure τ² by, as when every cluster has its own column. So this many
# degrees of freedom are added, in which τ² equals σ².
_PRIOR_DF = 0.01
_NOTHING = Taken()


@dataclass(frozen=True)
class Noise:
    """σ² and τ² are in units of the classical variance, which treats all rows alike."""

    spread: Floats | None  # (n,) d, or None if it is 1 throughout
    cluster: Indices | None = None
    row_variance: float = 1.0  # σ²
    cluster_variance: float = 0.0  # τ²
    cluster_df: float = 0.0  # what the fit leaves of the clusters' means
    # The errors of (σ², τ²), from the sums of squares within and between clusters, are independent.
    # Each row holds those from one sum, scaled so that their squares are half of their variances.
    errors: Floats = field(default_factory=lambda: np.zeros((2, 2)))
    nested: int = 0  # absorbed effects within single clusters, which take nothing from their sums
    # With two ways of clustering: the noise by the second, and by the cells that the two make.
    crossed: tuple["Noise", ...] = ()

    @property
    def variance(self) -> float:
        return self.row_variance + self.cluster_variance

    def design_effect(self, basis: Floats) -> float:
        """The mean variance along the columns of the (n, k) `basis`, over the classical one."""
        own = basis.T if self.spread is None else basis.T * np.sqrt(self.spread)
        total = self.row_variance * np.square(own).sum()
        if self.cluster is not None:
            total += self.cluster_variance * np.square(sum_clusters(own, self.cluster)).sum()
        return float(total / max(len(own), 1))

    def with_variance(self, variance: float) -> Self:
        """For a model that fixes each row's variance. The data give only the clusters' share."""
        shared = self.cluster_variance / self.variance
        moves = (self.errors[:, 1] - shared * self.errors.sum(axis=1)) / self.variance
        return replace(
            self,
            row_variance=variance * (1 - shared),
            cluster_variance=variance * shared,
            errors=variance * np.outer(moves, [-1, 1]),
            crossed=tuple(own.with_variance(variance) for own in self.crossed),
        )


def noise_in(design: Design, basis: Floats, residual: Floats, spread: Floats | None) -> Noise:
    """`fit_noise` for the design's clusters and absorbed effects."""

    def within(cluster: Indices | None) -> Noise:
        taken = design.predictors.taken(cluster)
        return replace(fit_noise(basis, residual, spread, cluster, taken), nested=taken.nested)

    first, second = design.cluster, design.response.crossed
    if first is None or second is None:
        return within(first)
    cells = np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]
    return replace(within(first), crossed=(within(second), within(cells)))


def fit_noise(
    basis: Floats,
    residual: Floats,
    spread: Floats | None,
    cluster: Indices | None,
    taken: Taken = _NOTHING,
) -> Noise:
    """From the `residual` of a fit whose columns, with any intercept, have the (n, k) `basis`."""
    n, k = basis.shape
    if cluster is not None and cluster.max() + 1 == n:
        cluster = None
    if (spread is None and cluster is None) or not residual.any():
        return Noise(spread, cluster)
    # The residuals of ε are (I − L·Rᵀ)·ε.
    roots = np.ones(n) if spread is None else np.sqrt(spread)
    left, right = (basis.T,) * 2 if spread is None else (basis.T / roots, basis.T * roots)
    errors = residual / roots / np.sqrt(residual @ residual / max(n - k - taken.total, 1))
    rows = left @ left.T, right @ right.T
    total, of_rows = errors @ errors, n - 2 * k + np.sum(rows[0] * rows[1])
    of_rows = max(of_rows - taken.total, 1.0)
    if cluster is None:
        return Noise(spread, None, float(total / of_rows))

    sizes = np.bincount(cluster)
    sums = sum_clusters(left, cluster), sum_clusters(right, cluster)
    means, shared = sums[0] / sizes @ sums[0].T, sums[1] @ sums[1].T
    overlap = np.sum(sums[0] * sums[1], axis=0)
    # What σ² and τ² are expected to add to the sums of squares: to the total, and between clusters.
    in_total = np.array([of_rows, n - 2 * overlap.sum() + np.sum(rows[0] * shared)])
    cluster_df = len(sizes) - np.sum(np.square(sums[1]).sum(0) / np.bincount(cluster, roots**2))
    in_between = np.array(
        [
            len(sizes) - 2 * np.sum(overlap / sizes) + np.sum(means * rows[1]),
            n - 2 * overlap.sum() + np.sum(means * shared),
        ]
    )
    lost = taken.of_means * np.array([1, sizes.mean()])
    in_total[1], in_between, cluster_df = (
        in_total[1] - lost[1],
        in_between - lost,
        cluster_df - lost[0],
    )
    between = np.sum(np.bincount(cluster, errors) ** 2 / sizes)
    expected = np.array([in_total - in_between, in_between])
    squares = np.array([total - between, between])
    expected += _PRIOR_DF * np.array([[1, 0], [0, sizes.mean()]])
    squares += _PRIOR_DF * squares[0] / expected[0, 0] * np.array([1, sizes.mean()])
    solver = np.linalg.inv(expected)
    variances = solver @ squares
    if variances.min() < 0:  # the other part then explains the total alone
        variances = (variances > 0) * total / in_total.clip(_PRIOR_DF)
    # Unequal clusters count for fewer.
    of_means = variances[0] + variances[1] * sizes
    evenness = of_means.mean() ** 2 / np.mean(of_means**2)
    df = np.maximum([n - k - cluster_df, cluster_df * evenness], 1.0)
    errors = (solver * (expected @ variances) / np.sqrt(df)).T
    of_row, of_cluster = variances.tolist()
    return Noise(spread, cluster, of_row, of_cluster, max(float(cluster_df), 0.0), errors)


def row_room(basis: Floats, spread: Floats | None) -> Floats:
    """The variance of each row's residual, as a share of that of its noise."""
    leverage = np.vecdot(basis, basis)
    if spread is None:
        return 1 - leverage
    return 1 - 2 * leverage + np.vecdot(basis @ (basis.T * spread @ basis), basis) / spread
