"""The principal axes of the rows, along which a Gaussian background is independent."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.predictors import Predictors
from lassoband.core.run import Run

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
    predictors: Predictors

    def exact(self, some: Indices) -> Floats:
        """These rows of `rotated`, in double precision."""
        if self.rotated.dtype == np.float64:
            return np.asarray(self.rotated[some], np.float64)
        p, ones = self.predictors.p, self.predictors.ones
        originals = self.predictors.columns(np.minimum(some, p - 1))
        indicators = np.flatnonzero(some >= p)
        originals[indicators] = -np.outer(ones[some[indicators] - p], ones) / (ones @ ones)
        originals[indicators, some[indicators] - p] += 1
        return originals @ self.vectors


def spectrum_of_columns(predictors: Predictors, run: Run) -> Spectrum:
    """For work on the columns alone. With many rows it keeps to the space that they span."""

    def compute() -> Spectrum:
        basis, triangle = np.linalg.qr(predictors.dense().T)
        free = triangle[:, predictors.n_forced :]
        values, vectors = np.linalg.eigh(free @ free.T / free.shape[1])
        return Spectrum(values.clip(0), basis @ vectors, triangle.T @ vectors, predictors)

    if predictors.n <= 2 * predictors.p:
        return spectrum_of(predictors, run.part(0, 0))
    return predictors.memo.get("spectrum of the columns", compute)


def spectrum_of(predictors: Predictors, run: Run) -> Spectrum:
    def compute() -> Spectrum:
        n, p, free = predictors.n, predictors.p, predictors.p - predictors.n_forced
        ranking = np.float32 if _MOST_ROWS_PER_COLUMN * free >= n else np.float64
        precision = ranking if n >= _MANY_ROWS else np.float64
        # The three steps take times in the proportion p : 7n : 2p.
        multiplied, decomposed = np.array([p, p + 7 * n]) / (3 * p + 7 * n)
        kinship = np.zeros((n, n))
        for at in predictors.blocks(predictors.n_forced):
            block: np.ndarray = predictors.columns(at).astype(precision, copy=False)
            kinship += block.T @ block
            run.report(multiplied * at.stop / p)
        kinship /= free
        values, vectors = eigh(kinship.astype(precision), overwrite_a=True, driver="evd")
        values, vectors = values.astype(float).clip(0), np.ascontiguousarray(vectors, float)
        run.report(decomposed)
        rotated, rounded, ones = (
            np.empty((p + n, n), ranking),
            vectors.astype(ranking),
            predictors.ones,
        )

        def rotate(at: slice) -> None:
            np.matmul(predictors.columns(at).astype(ranking, copy=False), rounded, out=rotated[at])

        run.part(decomposed, 1).map(rotate, predictors.blocks())
        rotated[p:] = vectors - np.outer(ones, ones @ vectors / (ones @ ones))
        return Spectrum(values, vectors, rotated, predictors)

    return predictors.memo.get("spectrum", compute)
