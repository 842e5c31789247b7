"""Blanks whose values the table holds elsewhere: in a copy of the column, or in the same cluster.

Both functions write into Z (p, n), and clear those cells of `blank`.
"""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.tolerances import SPANNED
from lassoband.imputation.neighbours import Neighbours
from lassoband.solvers.sandwich import sum_clusters

_FEWEST_SHARED_ROWS = 10


@dataclass(frozen=True)
class Copy:
    column: int
    leader: int
    slope: float  # the column is `level` + `slope` × its leader
    level: float


def fill_from_clusters(Z: Floats, blank: Mask, cluster: Indices) -> None:
    """Fill the columns that differ between clusters and never within one, such as a state's law."""
    counts, sums = sum_clusters((~blank).astype(float), cluster), sum_clusters(Z, cluster)
    means = sums / counts.clip(1)
    within = np.vecdot(Z, Z) - np.vecdot(means, sums)
    repeated = np.ma.masked_where(counts < 2, means)
    differs = np.ma.filled(repeated.max(axis=1) - repeated.min(axis=1), 0) > np.sqrt(SPANNED)
    for j in np.flatnonzero(differs & (within < SPANNED * len(cluster))):
        Z[j], blank[j] = means[j, cluster], counts[j, cluster] == 0


def merge_copies(
    Z: Floats, blank: Mask, neighbours: dict[int, Neighbours]
) -> tuple[Indices, list[Copy]]:
    """Pool the columns that agree wherever both have a value. Returns each one's leader too.

    Filled apart, they would differ by the errors of the fill, and seem to be told apart by data.
    """
    leaders, copies = np.arange(len(Z)), []
    for column, near in neighbours.items():
        for other in near.columns[near.fits > 1 - SPANNED].tolist():
            leader, follower = sorted([leaders[column], leaders[other]])
            if leader != follower and (copy := _as_copy(Z, blank, follower, leader)):
                taken = blank[leader] & ~blank[follower]
                Z[leader, taken] = (Z[follower, taken] - copy.level) / copy.slope
                blank[leader] &= ~taken
                leaders[leaders == follower] = leader
                copies.append(copy)
    return leaders, copies


def _as_copy(Z: Floats, blank: Mask, column: int, leader: int) -> Copy | None:
    shared = ~(blank[column] | blank[leader])
    if shared.sum() < _FEWEST_SHARED_ROWS:
        return None
    x, y = Z[leader, shared], Z[column, shared]
    dx, dy = x - x.mean(), y - y.mean()
    if (dx @ dy) ** 2 <= (1 - SPANNED) * (dx @ dx) * (dy @ dy):
        return None
    slope = dx @ dy / (dx @ dx)
    return Copy(column, leader, slope, y.mean() - slope * x.mean())
