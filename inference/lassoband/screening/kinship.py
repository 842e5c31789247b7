"""The kinship of the rows, from evenly spaced columns, with and without parts of the genome."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, solve_triangular

from lassoband.averaging.tuning import TUNING
from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.axes import Axes
from lassoband.core.predictors import OnDemand, Predictors
from lassoband.core.run import Run, pieces
from lassoband.screening.columns import READ_CELLS, Columns
from lassoband.screening.lapack import cholesky_in_place, eigenvalues_in_place
from lassoband.solvers.spectrum import shares_of_kinship

_MEMBERS_PER_ROW, _MEMBERS = 5, (20_000, 60_000)  # with fewer, K's own noise hides relatedness
_COMMON, _FEWEST_COMMON = 0.02, 1000  # a column with a smaller share of carriers says little of it
_PARTS_COST, _PARTS = 5e12, (6, 26)  # each part costs n³, so with many rows chromosomes share one
_LARGEST_PART = 0.7  # of K. Without a larger one, too little would be left
_DECOMPOSING = 7  # K's decomposition takes as long as adding so many members for each row
_TICK_SECONDS = 0.2

# Multiplies each row by L⁻¹, where LLᵀ = V, or by its transpose if that is asked for.
Whitener = Callable[[Floats, bool], Floats]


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

        def whiten(vectors: Floats, transposed: bool) -> Floats:
            single, manner = vectors.T.astype(np.float32), int(transposed)
            solved = solve_triangular(covariance, single, manner, lower=True, check_finite=False)
            return solved.T.astype(float)

        return whiten


def common_columns(columns: Columns) -> Indices:
    """Those that can stand for the kinship."""
    pool = np.flatnonzero(columns.is_usable & (columns.moments.carriers >= _COMMON * columns.n))
    return pool if len(pool) >= _FEWEST_COMMON else np.flatnonzero(columns.is_usable)


def find_kinship(columns: Columns, run: Run) -> Kinship:
    n, pool = columns.n, common_columns(columns)
    count = min(int(np.clip(_MEMBERS_PER_ROW * n, *_MEMBERS)), len(pool))
    members = pool[np.arange(count) * len(pool) // count]

    def read(some: Indices | slice) -> Floats:
        run.report()
        return columns.read(members[some])

    shares = shares_of_kinship(Predictors(OnDemand((count, n), read)), TUNING.near_copy)
    lower = np.zeros((n, n), np.float32, "F")
    began, ratio = time.perf_counter(), _DECOMPOSING * n / count
    added = 0.1 + 0.9 / (1 + ratio)
    _add(lower, 1.0, columns.read, members, shares, run.part(0.1, added))
    seconds, vectors = ratio * (time.perf_counter() - began), lower.copy("F")
    values = _by_the_clock(lambda: eigenvalues_in_place(vectors), seconds, run.part(added, 1))
    return Kinship(columns, members, shares, lower, Axes(values.astype(float).clip(0), vectors))


def _by_the_clock(work: Callable[[], Singles], seconds: float, run: Run) -> Singles:
    """One long call that says nothing of its progress, and should take about `seconds`."""
    began = time.perf_counter()
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(work)
        while wait([future], _TICK_SECONDS).not_done:
            run.report(float(np.tanh(1.2 * (time.perf_counter() - began) / seconds)))
    run.report(1.0)
    return future.result()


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
