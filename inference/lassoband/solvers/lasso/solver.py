"""Lassos on the columns of a design, in as few rows as give the same solutions."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
from scipy.linalg import solve_triangular

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.run import Run
from lassoband.solvers.lasso.batch import Batch
from lassoband.solvers.lasso.columns import Columns, shorten
from lassoband_schemas.errors import InputError

T = TypeVar("T")

_TALL = 2  # rows for each column from which it pays to shorten
_LEAST_EIGENVALUE = 1e-13  # of the forced columns' correlations; below it, rounding decides the fit


@dataclass(frozen=True)
class Solver:
    """A lasso depends on X only through XᵀX, so a tall X is replaced by its Cholesky factor."""

    Xt: Floats  # (p, n)
    ones: Floats  # (n,) the intercept's column
    penalty_factors: Floats  # (p,) 0 for a forced column, else 1
    columns: Columns  # in at most p rows if X is tall
    pivots: Indices | None  # if X is tall, the columns that make a triangle of those rows

    @classmethod
    def of(cls, design: Design) -> "Solver":
        def build() -> "Solver":
            Xt, ones, n = design.predictors.dense(), design.predictors.ones, design.n
            _check_forced(Xt[: design.n_forced])
            penalty_factors = (np.arange(design.p) >= design.n_forced).astype(np.float64)
            if n < _TALL * design.p:
                return cls(Xt, ones, penalty_factors, Columns.of(Xt, ones, n), None)
            short, pivots = shorten(Xt)  # spans the centred columns, and none of the intercept
            return cls(
                Xt, ones, penalty_factors, Columns.of(short, np.zeros(len(pivots)), n), pivots
            )

        return design.predictors.memo.get("lasso solver", build)

    def batch(self, responses: Floats, start: Batch | None = None) -> Batch:
        """The lassos of `responses` (B, n)."""
        if self.pivots is not None:
            products = (np.atleast_2d(responses) @ self.Xt.T)[:, self.pivots]
            responses = solve_triangular(self.columns.Xt[self.pivots], products.T, lower=True).T
        return Batch(self.columns, responses, self.penalty_factors, start=start)

    def nodewise(self, targets: Indices) -> Batch:
        """The lasso of each of the `targets` on all the other columns."""
        return Batch(self.columns, self.columns.Xt[targets], self.penalty_factors, excluded=targets)

    def residuals(self, batch: Batch, responses: Floats) -> Floats:
        """(B, n) the centred residuals of a batch, in the design's own rows."""
        if self.pivots is None:
            return batch.residuals.copy()
        fitted = batch.coefficients() @ self.Xt
        fitted += np.outer(responses @ self.ones / len(self.ones), self.ones)
        return np.subtract(responses, fitted, out=fitted)

    def blocks(self, count: int) -> list[slice]:
        """Cut `count` lassos into batches."""
        return blocks(count, *self.Xt.shape)

    def map_resamples(
        self, work: Callable[[slice, np.random.Generator], T], count: int, run: Run
    ) -> list[T]:
        """Apply `work` to `count` resamples, a batch at a time, each with its own generator."""
        parts = self.blocks(count)
        generators = run.rng.spawn(len(parts))
        return run.map(lambda at: work(parts[at], generators[at]), range(len(parts)))


def _check_forced(forced: Floats) -> None:
    """Refuse forced columns that are nearly dependent, since no penalty steadies their fit."""
    if (np.linalg.eigvalsh(forced @ forced.T) < _LEAST_EIGENVALUE * forced.shape[1]).any():
        raise InputError(
            "The columns in adjust_for are so close to linearly dependent that rounding would "
            "decide the fit. Remove some, or replace raw powers with orthogonal polynomials."
        )


def blocks(count: int, p: int, n: int) -> list[slice]:
    """Even batches: large enough for a fast matrix product, and small enough in memory."""
    by_screen = max(2**18 // p, min(2**22 // p, 128), 16)  # each lasso holds p correlations,
    by_factor = max(2**15 // min(n, p), 16)  # a triangle of up to min(n, p) rows,
    by_rows = max(2**20 // n, 1)  # and a few vectors of n values
    parts = -(-count // min(by_screen, by_factor, by_rows, 256))
    edges = np.linspace(0, count, parts + 1).astype(int)
    return [slice(first, last) for first, last in pairwise(edges)]


def response_unit(y: Floats) -> float:
    """A power of two near the size of y. Dividing by it is exact and keeps squares in range."""
    return float(np.ldexp(1.0, np.frexp(np.abs(y).max())[1] - 1))
