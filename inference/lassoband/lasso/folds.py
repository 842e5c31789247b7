"""The rows of a design, split for 10-fold cross-validation."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lassoband.arrays import Floats, Indices
from lassoband.design import Design
from lassoband.lasso.batch import Batch
from lassoband.lasso.columns import Columns, shorten
from lassoband.lasso.solver import Solver

FOLDS = 10


@dataclass(frozen=True)
class Folds:
    """All folds share one matrix, so that one product screens them all."""

    columns: Columns  # in m rows
    y: Floats  # (m,)
    labels: Indices  # (m,) each row's fold
    sizes: Indices  # (folds,) how many observations each stands for

    @classmethod
    def split(cls, design: Design, y: Floats, rng: np.random.Generator) -> Self:
        """A tall fold is replaced by a few rows with the same sums of squares and products."""
        solver, labels = Solver.of(design), assign_folds(design, rng)
        sizes, n = np.bincount(labels), design.n
        if solver.pivots is None:
            return cls(solver.columns, y, labels, sizes)
        if n < 2 * len(sizes) * (design.p + 2):
            return cls(Columns.of(design.Xt, np.ones(n), n), y, labels, sizes)
        parts = [
            shorten(np.vstack([design.Xt[:, rows], y[rows], np.ones(len(rows))]))[0]
            for rows in (np.flatnonzero(labels == fold) for fold in range(len(sizes)))
        ]
        short = np.hstack(parts)
        labels = np.repeat(np.arange(len(sizes)), [part.shape[1] for part in parts])
        return cls(Columns.of(short[:-2], short[-1], n), short[-2], labels, sizes)

    def take(self, kept: Indices) -> Self:
        """The same folds of the `kept` columns."""
        return replace(self, columns=self.columns.take(kept))

    def batch(
        self, responses: Floats, weights: Floats, folds: Indices, excluded: Indices | None = None
    ) -> Batch:
        """Lassos that each hold out one of `folds`."""
        return Batch(
            self.columns,
            responses,
            weights,
            training=(self.labels != folds[:, None]).astype(np.float64),
            n_rows=self.columns.n - self.sizes[folds],
            excluded=excluded,
        )


def assign_folds(design: Design, rng: np.random.Generator) -> Indices:
    """(n,) a random fold for each row. Clusters stay whole, if there are enough for every fold."""
    units = np.arange(design.n)
    if design.cluster is not None and design.cluster.max() + 1 >= FOLDS:
        units = design.cluster
    order = _shuffle(np.bincount(units, _row_sizes(design)), rng)
    return np.argsort(order)[units] % FOLDS


def shuffle_columns(design: Design, rng: np.random.Generator) -> Indices:
    """(p,) the columns in a random order."""
    return _shuffle(np.abs(design.Xt @ _row_sizes(design)) / design.n, rng)


def _shuffle(keys: Floats, rng: np.random.Generator) -> Indices:
    """Sort by content before shuffling, so that a table's order does not change its penalties."""
    return rng.permutation(np.argsort(keys.round(10), kind="stable"))


def _row_sizes(design: Design) -> Floats:
    """(n,) mean squares, which neither the order of the columns nor their units affect."""
    Xt = design.Xt
    return design.memo.get("row sizes", lambda _: np.einsum("ji,ji->i", Xt, Xt) / len(Xt))
