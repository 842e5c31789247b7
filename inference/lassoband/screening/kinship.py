"""The kinship of the rows, from evenly spaced columns, with and without parts of the genome."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, solve_triangular

from lassoband.averaging.tuning import TUNING
from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.predictors import Axes, OnDemand, Predictors
from lassoband.core.run import Run, pieces
from lassoband.screening.columns import READ_CELLS, Columns
from lassoband.screening.lapack import cholesky_in_place, eigenvalues_in_place
from lassoband.solvers.spectrum import shares_of_kinship

_MEMBERS_PER_ROW, _MEMBERS = 5, (20_000, 60_000)  # with fewer, K's own noise hides relatedness
_COMMON, _FEWEST_COMMON = 0.02, 1000  # a column with a smaller share of carriers says little of it
_PARTS_COST, _PARTS = 5e12, (6, 26)  # each part costs n³, so with many rows chromosomes share one
_LARGEST_PART = 0.7  # of K. Without a larger one, too little would be left


@dataclass(frozen=True)
class Whitener:
    """L⁻¹, where LLᵀ = V. Without a factor, V is the identity."""

    factor: Singles | None = None

    def __call__(self, vectors: Floats, transposed: bool = False) -> Floats:
        if self.factor is None:
            return vectors
        single, manner = vectors.T.astype(np.float32), int(transposed)
        solved = solve_triangular(self.factor, single, manner, lower=True, check_finite=False)
        return solved.T.astype(float)


@dataclass(frozen=True)
class Kinship:
    """K = Σ shares[j]·x_j·x_jᵀ over the members, as in `solvers.spectrum`."""

    columns: Columns
    members: Indices
    shares: Floats
    lower: Singles  # K's lower triangle, in Fortran order
    axes: Axes

    def parts(self) -> Indices:
        """(p,) the part of each column, or −1 if it is tested against the whole of K."""
        about = self.columns.compact.about
        if not self.columns.compact.are_genotypes:
            return np.full(len(about), -1)
        codes, count = about["chromosome"].array.codes, len(about["chromosome"].array.categories)
        weights = np.bincount(codes[self.members], self.shares, count)
        loads, part = (
            np.zeros(int(np.clip(_PARTS_COST / self.columns.n**3, *_PARTS))),
            np.full(count, -1),
        )
        for chromosome in np.argsort(-weights, kind="stable"):
            if weights[chromosome] <= _LARGEST_PART:
                part[chromosome] = lightest = loads.argmin()
                loads[lightest] += weights[chromosome]
        return part[codes]

    def whitener(self, size: float, roots: Floats, left_out: np.ndarray, run: Run) -> Whitener:
        """For V = I + h·K without the members that are `left_out`, in rows scaled by `roots`."""
        covariance = self.lower.copy("F")
        members, shares = self.members[left_out], self.shares[left_out]
        _add(covariance, -1.0, self.columns.read, members, shares, run)
        covariance *= (roots * size / (1 - shares.sum())).astype(np.float32)
        covariance *= roots.astype(np.float32)[:, None]
        covariance[np.diag_indices(len(roots))] += 1
        cholesky_in_place(covariance)
        return Whitener(covariance)


def find_kinship(columns: Columns, run: Run) -> Kinship:
    n, is_common = columns.n, columns.moments.carriers >= _COMMON * columns.n
    pool = np.flatnonzero(columns.is_usable & is_common)
    if len(pool) < _FEWEST_COMMON:
        pool = np.flatnonzero(columns.is_usable)
    count = min(int(np.clip(_MEMBERS_PER_ROW * n, *_MEMBERS)), len(pool))
    members = pool[np.arange(count) * len(pool) // count]

    def read(some: Indices | slice) -> Floats:
        run.report()
        return columns.read(members[some])

    shares = shares_of_kinship(Predictors(OnDemand((count, n), read)), TUNING.near_copy)
    lower = np.zeros((n, n), np.float32, "F")
    _add(lower, 1.0, columns.read, members, shares, run.part(0.1, 0.5))
    values = eigenvalues_in_place(vectors := lower.copy("F"))
    run.report(1.0)
    return Kinship(columns, members, shares, lower, Axes(values.astype(float).clip(0), vectors))


def _add(
    lower: Singles,
    sign: float,
    read: Callable[[Indices], Floats],
    members: Indices,
    shares: Floats,
    run: Run,
) -> None:
    for at in pieces(len(members), max(READ_CELLS / len(lower), 256)):
        block = np.multiply(read(members[at]), np.sqrt(shares[at, None]), dtype=np.float32)
        blas.ssyrk(sign, block.T, 1.0, lower, lower=True, overwrite_c=True)
        run.report(at.stop / len(members))
