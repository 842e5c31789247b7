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
    rotated: Floats  # every column times U, and from `spectrum_of` then each row's indicator


def spectrum_of_columns(predictors: Predictors) -> Spectrum:
    """For work on the columns alone. With many rows it keeps to the space that they span."""

    def compute() -> Spectrum:
        basis, triangle = np.linalg.qr(predictors.Xt.T)
        free = triangle[:, predictors.n_forced :]
        values, vectors = np.linalg.eigh(free @ free.T / free.shape[1])
        return Spectrum(values.clip(0), basis @ vectors, triangle.T @ vectors)

    if predictors.n <= 2 * predictors.p:
        return spectrum_of(predictors)
    return predictors.memo.get("spectrum of the columns", compute)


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
