"""The predictors as the kernel reads them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack

from lassoband.core.arrays import Floats, Indices, Singles


@dataclass(frozen=True)
class Columns:
    """Columns of mean square 1 over n observations, held in m rows with the same products."""

    Xt: Floats  # (p, m)
    rounded: Singles  # Xt again, for screening at twice the speed
    ones: Floats  # (m,) the intercept's column
    n: int

    @classmethod
    def of(cls, Xt: Floats, ones: Floats, n: int) -> Self:
        return cls(Xt, Xt.astype(np.float32), ones, n)

    def take(self, indices: Indices) -> Self:
        return replace(self, Xt=self.Xt[indices], rounded=self.rounded[indices])

    def screen(self, residuals: Singles, out: Singles | None = None) -> Singles:
        """(B, p) the products with `residuals` (B, m), each within `rounding`·‖residual‖."""
        return np.matmul(residuals, self.rounded.T, out=out)

    @property
    def rounding(self) -> float:
        return float((len(self.ones) + 3) * 2.0**-24 * np.sqrt(self.n))


def shorten(vectors: Floats) -> tuple[Floats, Indices]:
    """Vectors as long as the rank of `vectors` (k, n), with the same products, and their pivots."""
    factor, order, rank, _ = lapack.dpstrf(vectors @ vectors.T, lower=True)
    short = np.empty((len(vectors), rank))
    short[order - 1] = np.tril(factor[:, :rank])
    return short, order[:rank].astype(np.int64) - 1
