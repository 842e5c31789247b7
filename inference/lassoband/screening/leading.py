"""The kinship of a sparse matrix with many rows, from its leading axes alone.

They hold its hidden factors. The whole of K would take n² bytes many times over and n³ steps,
where the matrix itself takes few of either.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from lassoband.core.arrays import Floats, Indices
from lassoband.core.axes import AlongAxes, LeadingAxes
from lassoband.core.randomness import generator
from lassoband.core.run import Run
from lassoband.genotypes.storage import Sparse
from lassoband.screening.columns import Columns
from lassoband.screening.kinship import Whitener, common_columns

_AXES, _PASSES = 64, 4


@dataclass(frozen=True)
class LeadingKinship:
    """It serves wherever a `Kinship` does. No part is left out of it."""

    columns: Columns
    members: Indices
    axes: LeadingAxes

    def parts(self) -> Indices:
        return np.full(self.columns.compact.p, -1)

    def whitener(self, size: float, roots: Floats, left_out: np.ndarray, run: Run) -> Whitener:
        """The axes stand for those of the scaled rows too, as they do in the default method."""
        symmetric = AlongAxes(self.axes, (1 + size * self.axes.values) ** -0.5)
        return lambda vectors, transposed: vectors @ symmetric


def find_leading_kinship(columns: Columns, run: Run) -> LeadingKinship:
    """By subspace iteration from random vectors (Halko, Martinsson and Tropp 2011)."""
    matrix, members = columns.compact.matrix, common_columns(columns)
    assert isinstance(matrix, Sparse)
    means, weights = columns.moments.mean, np.zeros(columns.compact.p)
    weights[members] = 1 / (len(members) * columns.scale[members] ** 2)
    image = generator(0, "kinship").standard_normal((columns.n, min(_AXES, len(members))))
    for done in range(_PASSES):
        basis = qr(np.column_stack([np.ones(columns.n), image]), mode="economic")[0][:, 1:]
        loadings = weights[:, None] * matrix.products(slice(None), basis, means)
        image = matrix.columns.T @ loadings - means @ loadings
        run.report((done + 1) / _PASSES)
    values, turn = np.linalg.eigh(basis.T @ image)
    return LeadingKinship(columns, members, LeadingAxes.of(values, basis @ turn))
