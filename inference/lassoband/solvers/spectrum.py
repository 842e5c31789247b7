"""The principal axes of the rows, along which a Gaussian background is independent."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.axes import Axes
from lassoband.core.predictors import Predictors, Some
from lassoband.core.run import Run

# From so many rows K is decomposed in single precision. That changes only the weights which the
# rows get, and those by about a millionth: the fits with these weights are in double.
_MANY_ROWS = 400
# With fewer free columns, what the others leave of one is a difference of numbers that are too
# close for single precision.
_MOST_ROWS_PER_COLUMN = 5
_COMPARED = 512  # near copies are counted among so many columns, which finds any block that matters


@dataclass(frozen=True)
class Spectrum:
    """The kinship K = Σ shares[j]·x_j·x_jᵀ over the free columns, as U·diag(λ)·Uᵀ."""

    values: Floats  # λ, ascending
    vectors: np.ndarray  # U; after a screen, those of `axes`
    rotated: Floats | Singles  # every column times U; single precision is enough to rank them
    shares: Floats  # (p,) adding up to 1
    predictors: Predictors
    axes: Axes | None = None  # after a screen

    def rotate(self, rows: Floats) -> Floats:
        return rows @ self.vectors if self.axes is None else self.axes.rotate(rows)

    def exact(self, some: Indices) -> Floats:
        """These rows of `rotated`, in double precision."""
        if self.rotated.dtype == np.float64:
            return np.asarray(self.rotated[some], np.float64)
        return self.rotate(self.predictors.columns(some))


def spectrum_of_columns(predictors: Predictors, near_copy: float, run: Run) -> Spectrum:
    """For work on the columns alone. With many rows it keeps to the space that they span."""

    def compute() -> Spectrum:
        basis, triangle = np.linalg.qr(predictors.dense().T)
        shares = shares_of_kinship(predictors, near_copy)
        values, vectors = np.linalg.eigh(triangle * shares @ triangle.T)
        return Spectrum(values.clip(0), basis @ vectors, triangle.T @ vectors, shares, predictors)

    if predictors.n <= 2 * predictors.p:
        return spectrum_of(predictors, near_copy, run.part(0, 0))
    return predictors.memo.get("spectrum of the columns", compute, near_copy)


def spectrum_of_rows(predictors: Predictors, near_copy: float, run: Run) -> Spectrum:
    """For a background. After a screen, K is that of all the columns, and these have no share."""
    if predictors.screened is None or (axes := predictors.screened.axes) is None:
        return spectrum_of(predictors, near_copy, run)
    blocks = run.map(lambda at: axes.rotate(predictors.columns(at)), predictors.blocks())
    rotated = np.concatenate(blocks, dtype=np.float32)
    return Spectrum(axes.values, axes.vectors, rotated, np.zeros(predictors.p), predictors, axes)


def spectrum_of(predictors: Predictors, near_copy: float, run: Run) -> Spectrum:
    """Columns whose squared correlation is above `near_copy` share one column's part of K."""

    def compute() -> Spectrum:
        n, p, free = predictors.n, predictors.p, predictors.p - predictors.n_forced
        ranking = np.float32 if _MOST_ROWS_PER_COLUMN * free >= n else np.float64
        precision = ranking if n >= _MANY_ROWS else np.float64
        # The three steps take times in the proportion p : 7n : 2p.
        multiplied, decomposed = np.array([p, p + 7 * n]) / (3 * p + 7 * n)
        kinship, shares = np.zeros((n, n)), shares_of_kinship(predictors, near_copy)
        for at in predictors.blocks(predictors.n_forced):
            block = np.multiply(predictors.columns(at), np.sqrt(shares[at, None]), dtype=precision)
            kinship += block.T @ block
            run.report(multiplied * at.stop / p)
        values, vectors = eigh(kinship.astype(precision), overwrite_a=True, driver="evd")
        values, vectors = values.astype(float).clip(0), np.ascontiguousarray(vectors, float)
        run.report(decomposed)
        rotated, rounded = np.empty((p, n), ranking), vectors.astype(ranking)

        def rotate(at: slice) -> None:
            np.matmul(predictors.columns(at).astype(ranking, copy=False), rounded, out=rotated[at])

        run.part(decomposed, 1).map(rotate, predictors.blocks())
        return Spectrum(values, vectors, rotated, shares, predictors)

    return predictors.memo.get("spectrum", compute, near_copy)


def shares_of_kinship(predictors: Predictors, near_copy: float) -> Floats:
    """A block of near copies counts once, or an effect inside it would pass for a hidden factor."""
    q, p = predictors.n_forced, predictors.p
    compared = np.unique(np.linspace(q, p - 1, _COMPARED).astype(int))

    def units(some: Some) -> Singles:
        columns = predictors.columns(some).astype(np.float32)
        return columns / np.sqrt(np.vecdot(columns, columns))[:, None].clip(1e-15)

    others, copies = units(compared), np.full(p, np.inf)
    for at in predictors.blocks(q):
        squares = np.square(units(at) @ others.T)
        copies[at] = np.vecdot(squares, squares > near_copy)
    copies[compared] = (copies[compared] - 1).clip(0)
    shares = 1 / (1 + copies * (p - q) / len(compared))
    return shares / shares.sum()
