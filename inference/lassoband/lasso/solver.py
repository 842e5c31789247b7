"""Lassos on the columns of a design, in as few rows as give the same solutions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack, solve_triangular

from lassoband.arrays import Floats, Indices
from lassoband.design import Design
from lassoband.lasso.batch import Batch, Pause
from lassoband.run import Run

_TALL = 2  # rows for each column from which it pays to shorten


@dataclass(frozen=True)
class Solver:
    """A lasso depends on X only through XᵀX, so a tall X is replaced by its Cholesky factor."""

    Xt: Floats  # (p, n)
    weights: Floats  # (p,) 0 for a forced column, else 1
    short_Xt: Floats  # (p, at most p) if X is tall, else Xt itself
    pivots: Indices | None  # if X is tall, the columns that make a triangle of short_Xt

    @classmethod
    def of(cls, design: Design) -> Self:
        def build(_: np.random.Generator) -> Self:
            weights = (np.arange(design.p) >= design.n_forced).astype(np.float64)
            if design.n < _TALL * design.p:
                return cls(design.Xt, weights, design.Xt, None)
            return cls(design.Xt, weights, *shorten(design.Xt))

        return design.memo.get("lasso solver", build)

    def batch(
        self,
        responses: Floats,
        weights: Floats | None = None,
        columns: Indices | slice = slice(None),
        start: Batch | None = None,
    ) -> Batch:
        """Lassos of `responses` (B, n) on some `columns`, with `weights` for those."""
        if self.pivots is not None:
            products = (np.atleast_2d(responses) @ self.Xt.T)[:, self.pivots]
            responses = solve_triangular(self.short_Xt[self.pivots], products.T, lower=True).T
        weights = self.weights[columns] if weights is None else weights
        return self._batch(self.short_Xt[columns], responses, weights, start=start)

    def nodewise(self, columns: Indices) -> Batch:
        """The lasso of each of `columns` on all the others."""
        return self._batch(self.short_Xt, self.short_Xt[columns], self.weights, excluded=columns)

    def residuals(self, batch: Batch, responses: Floats) -> Floats:
        """(B, n) the centred residuals of a batch on all columns, in the design's own rows."""
        if self.pivots is None:
            return batch.residuals.copy()
        fitted = batch.coefficients() @ self.Xt
        fitted += responses.mean(axis=-1, keepdims=True)
        return np.subtract(responses, fitted, out=fitted)

    def blocks(self, count: int) -> list[slice]:
        """Cut `count` lassos into batches."""
        return blocks(count, *self.Xt.shape)

    def _batch(
        self,
        Xt: Floats,
        responses: Floats,
        weights: Floats,
        excluded: Indices | None = None,
        start: Batch | None = None,
    ) -> Batch:
        # Shortened rows span the centred columns, and so hold no part of the intercept.
        ones = None if self.pivots is None else np.zeros(Xt.shape[1])
        n = self.Xt.shape[1]
        return Batch(Xt, responses, weights, ones=ones, n_rows=n, excluded=excluded, start=start)


def shorten(vectors: Floats) -> tuple[Floats, Indices]:
    """Vectors as long as the rank of `vectors` (k, n), with the same products, and their pivots."""
    factor, order, rank, _ = lapack.dpstrf(vectors @ vectors.T, lower=True)
    short = np.empty((len(vectors), rank))
    short[order - 1] = np.tril(factor[:, :rank])
    return short, order[:rank].astype(np.int64) - 1


def blocks(count: int, p: int, n: int) -> list[slice]:
    """Even batches: large enough for a fast matrix product, small enough to stay near the cache."""
    most = min(max(2**18 // p, 32), max(2**14 // min(n, p), 16), max(2**19 // n, 4), 256)
    edges = np.linspace(0, count, -(-count // most) + 1).astype(int)
    return [slice(first, last) for first, last in zip(edges, edges[1:], strict=False)]


def pause_in_map(run: Run) -> Pause | None:
    """The check for cancellation inside `run.map`, where only the calling thread may report."""
    return run.report if run.threads == 1 else None


def response_unit(y: Floats) -> float:
    """A power of two near the size of y. Dividing by it is exact and keeps squares in range."""
    return float(np.ldexp(1.0, np.frexp(np.abs(y).max())[1] - 1))
