"""What taking out fixed effects has cost the rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices


class Taken(NamedTuple):
    """Degrees of freedom that absorbed effects take."""

    total: int = 0
    nested: int = 0  # by sets whose levels each lie within one cluster, which keep its sum at 0
    of_means: float = 0.0  # from the clusters' means, by the other sets


@dataclass(frozen=True, eq=False)
class Absorbed:
    levels: Indices  # (sets, n) codes 0, 1, …
    count: int  # the degrees of freedom that the effects take, beyond the intercept's
    leverage: Floats  # (n,) which sums to `count`

    def lessen(self, room: Floats) -> Floats:
        """What the effects leave of `row_room`. Their leverage is rough, so it never takes all."""
        return np.maximum(room - self.leverage, room * (1 - self.leverage) / 4)

    def taken(self, cluster: Indices | None) -> Taken:
        if cluster is None:
            return Taken(self.count)
        nested, of_means, sizes = 0, 0.0, np.bincount(cluster)
        for codes in self.levels:
            cells, shared = np.unique(codes * len(sizes) + cluster, return_counts=True)
            if len(cells) == codes.max() + 1:
                nested += len(cells) - 1
            else:
                level, own = np.divmod(cells, len(sizes))
                of_means += np.sum(shared**2 / np.bincount(codes)[level] / sizes[own]) - 1
        return Taken(self.count, min(nested, self.count), min(of_means, len(sizes) - 2))
