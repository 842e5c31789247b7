"""Classical, robust and clustered errors of estimates whose noise is influence·ε."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.solvers.lasso.initial import Initial
from lassoband.solvers.sandwich import sum_clusters


@dataclass(frozen=True)
class Variance:
    influence: Floats  # (targets, n)
    robust: bool
    cluster: Indices | None

    def standard_errors(self, fits: Initial) -> Floats:
        """(B, targets) the norms of each fit's `factor`, without forming it where possible."""
        if self.cluster is not None:
            factors = (self.factor(fits, at) for at in range(len(fits.df)))
            return np.sqrt([np.vecdot(factor, factor) for factor in factors])
        if self.robust:
            totals = fits.residuals @ self.influence.T
            squares = fits.residuals**2 @ self._squares.T
            return np.sqrt(squares - totals**2 / self.influence.shape[1])
        return np.outer(fits.noise_sd, np.sqrt(np.vecdot(self.influence, self.influence)))

    def factor(self, fits: Initial, at: int = 0) -> Floats:
        """(targets, n or clusters) F such that one fit's estimates have covariance F·Fᵀ."""
        if self.cluster is None and not self.robust:
            return fits.noise_sd[at] * self.influence
        scores = self.influence * fits.residuals[at]
        scores -= scores.mean(axis=1, keepdims=True)
        if self.cluster is None:
            return scores
        sums, n = sum_clusters(scores, self.cluster), len(self.cluster)
        return sums * np.sqrt(sums.shape[1] / (sums.shape[1] - 1) * (n - 1) / fits.df[at])

    @cached_property
    def _squares(self) -> Floats:
        return self.influence**2
