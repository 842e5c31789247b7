"""The rows of a design, split for 10-fold cross-validation."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.design import Design
from lassoband.solvers.lasso.batch import Batch
from lassoband.solvers.lasso.columns import Columns, shorten
from lassoband.solvers.lasso.solver import Solver

FOLDS = 10
_PREDICTIONS = 300  # with fewer rows, one split's luck moves the penalty, so the split is repeated
_MOST_SPLITS = 5


@dataclass(frozen=True)
class Folds:
    """The folds of one split or several. They share one matrix, so one product screens them all."""

    columns: Columns  # in m rows
    y: Floats  # (m,)
    held: Mask  # (folds, m) the rows that each fold holds out
    sizes: Indices  # (folds,) how many observations those stand for

    @classmethod
    def split(cls, design: Design, y: Floats, rng: np.random.Generator) -> Self:
        solver, n = Solver.of(design), design.n
        splits = min(-(-_PREDICTIONS // n), _MOST_SPLITS)
        folds = np.arange(FOLDS)[:, None]
        held = np.vstack([assign_folds(design, rng) == folds for _ in range(splits)])
        sizes = held.sum(axis=1)
        if solver.pivots is None:
            return cls(solver.columns, y, held, sizes)
        if splits > 1 or n < 2 * FOLDS * (design.p + 2):
            return cls(Columns.of(solver.Xt, solver.ones, n), y, held, sizes)
        # Each tall fold is replaced by a few rows with the same sums of squares and products.
        parts = [
            shorten(np.vstack([solver.Xt[:, rows], y[rows], solver.ones[rows]]))[0]
            for rows in map(np.flatnonzero, held)
        ]
        short = np.hstack(parts)
        held = np.repeat(np.arange(FOLDS), [part.shape[1] for part in parts]) == folds
        return cls(Columns.of(short[:-2], short[-1], n), short[-2], held, sizes)

    def take(self, kept: Indices) -> Self:
        """The same folds of the `kept` columns."""
        return replace(self, columns=self.columns.take(kept))

    def response_batch(self, penalty_factors: Floats, count: int) -> Batch:
        """The lassos of y that hold out each of the first `count` folds."""
        return self.batch(np.tile(self.y, (count, 1)), penalty_factors, np.arange(count))

    def batch(
        self,
        responses: Floats,
        penalty_factors: Floats,
        folds: Indices,
        excluded: Indices | None = None,
    ) -> Batch:
        """Lassos that each hold out one of `folds`."""
        return Batch(
            self.columns,
            responses,
            penalty_factors,
            training=np.where(self.held[folds], 0.0, 1.0),
            n_rows=self.columns.n - self.sizes[folds],
            excluded=excluded,
        )


def assign_folds(design: Design, rng: np.random.Generator) -> Indices:
    """(n,) a random fold for each row. Clusters stay whole, if there are enough for every fold."""
    units = np.arange(design.n)
    if design.cluster is not None and design.cluster.max() + 1 >= FOLDS:
        units = design.cluster
    order = _shuffle(np.bincount(units, _row_sizes(design)).astype(float), rng)
    return np.argsort(order)[units] % FOLDS


def shuffle_columns(design: Design, rng: np.random.Generator) -> Indices:
    """(p,) the columns in a random order."""
    return _shuffle(np.abs(design.predictors.products(_row_sizes(design))) / design.n, rng)


def _shuffle(keys: Floats, rng: np.random.Generator) -> Indices:
    """Sort by content before shuffling, so that a table's order does not change its penalties."""
    return rng.permutation(np.argsort(keys.round(10), kind="stable"))


def _row_sizes(design: Design) -> Floats:
    """(n,) mean squares, which neither the order of the columns nor their units affect."""
    Xt = design.predictors.dense()
    return design.predictors.memo.get("row sizes", lambda: np.einsum("ji,ji->i", Xt, Xt) / len(Xt))
