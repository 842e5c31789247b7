"""The principal axes of the rows, along which a Gaussian background is independent."""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.predictors import Predictors


@dataclass(frozen=True)
class Spectrum:
    """K = XXᵀ/p over the p free columns, as U·diag(λ)·Uᵀ."""

    values: Floats  # λ, ascending
    vectors: Floats  # U
    rotated: Floats  # (p + n, n) every column, and then each row's indicator, times U


def spectrum_of(predictors: Predictors, intercept: Floats | None = None) -> Spectrum:
    """`intercept` is the direction that the columns are orthogonal to; by default the ones."""

    def compute() -> Spectrum:
        Xt, n = predictors.Xt, predictors.n
        free = Xt[predictors.n_forced :]
        values, vectors = np.linalg.eigh(free.T @ free / len(free))
        unit = np.ones(n) if intercept is None else intercept
        unit = unit / np.linalg.norm(unit)
        rotated = np.empty((len(Xt) + n, n))
        np.matmul(Xt, vectors, out=rotated[: len(Xt)])
        rotated[len(Xt) :] = vectors - np.outer(unit, unit @ vectors)
        return Spectrum(values.clip(0), vectors, rotated)

    return predictors.memo.get("spectrum", compute)
