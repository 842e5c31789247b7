"""The principal axes of the rows, along which a Gaussian background is independent."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.predictors import Predictors
from lassoband.core.run import Run
from lassoband.solvers.products import cross_product, multiply

# From so many rows K is decomposed in single precision. That changes only the weights which the
# rows get, and those by about a millionth: the fits with these weights are in double.
_MANY_ROWS = 400
# With fewer free columns, what the others leave of one is a difference of numbers that are too
# close for single precision.
_MOST_ROWS_PER_COLUMN = 5


@dataclass(frozen=True)
class Spectrum:
    """K = XXᵀ/p over the p free columns, as U·diag(λ)·Uᵀ."""

    values: Floats  # λ, ascending
    vectors: Floats  # U
    # Every column times U, and from `spectrum_of` then each row's indicator. With many columns it
    # is in single precision, which is enough to rank them.
    rotated: Floats | Singles
    Xt: Floats
    intercept: Floats  # of length 1; the columns and the indicators are orthogonal to it

    def exact(self, some: Indices) -> Floats:
        """These rows of `rotated`, in double precision."""
        if self.rotated.dtype == np.float64:
            return np.asarray(self.rotated[some], np.float64)
        p = len(self.Xt)
        originals, indicators = self.Xt[np.minimum(some, p - 1)], np.flatnonzero(some >= p)
        originals[indicators] = -np.outer(self.intercept[some[indicators] - p], self.intercept)
        originals[indicators, some[indicators] - p] += 1
        return originals @ self.vectors


def spectrum_of_columns(predictors: Predictors, run: Run) -> Spectrum:
    """For work on the columns alone. With many rows it keeps to the space that they span."""

    def compute() -> Spectrum:
        basis, triangle = np.linalg.qr(predictors.Xt.T)
        free = triangle[:, predictors.n_forced :]
        values, vectors = np.linalg.eigh(free @ free.T / free.shape[1])
        rotated, unit = triangle.T @ vectors, predictors.ones / np.sqrt(predictors.n)
        return Spectrum(values.clip(0), basis @ vectors, rotated, predictors.Xt, unit)

    if predictors.n <= 2 * predictors.p:
        return spectrum_of(predictors, run.part(0, 0))
    return predictors.memo.get("spectrum of the columns", compute)


def spectrum_of(predictors: Predictors, run: Run, intercept: Floats | None = None) -> Spectrum:
    """`intercept` is the direction that the columns are orthogonal to; by default the ones."""

    def compute() -> Spectrum:
        Xt, n, p = predictors.Xt, predictors.n, predictors.p
        free = Xt[predictors.n_forced :]
        ranking = np.float32 if _MOST_ROWS_PER_COLUMN * len(free) >= n else np.float64
        precision = ranking if n >= _MANY_ROWS else np.float64
        # The three steps take times in the proportion p : 7n : 2p.
        multiplied, decomposed = np.array([p, p + 7 * n]) / (3 * p + 7 * n)
        kinship = cross_product(free, precision, run.part(0, multiplied)) / len(free)
        values, vectors = eigh(kinship.astype(precision), overwrite_a=True, driver="evd")
        values, vectors = values.astype(float).clip(0), np.ascontiguousarray(vectors, float)
        run.report(decomposed)
        unit = np.ones(n) if intercept is None else intercept
        unit = unit / np.linalg.norm(unit)
        rotated = np.empty((p + n, n), ranking)
        multiply(Xt, vectors, rotated[:p], run.part(decomposed, 1))
        rotated[p:] = vectors - np.outer(unit, unit @ vectors)
        return Spectrum(values, vectors, rotated, Xt, unit)

    return predictors.memo.get("spectrum", compute)
