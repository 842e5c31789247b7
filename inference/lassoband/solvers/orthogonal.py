"""An orthonormal basis of some columns. Large ones are taken in blocks of rows, with progress."""

import numpy as np
from scipy.linalg import qr, solve_triangular

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import Predictors
from lassoband.core.run import Run, pieces
from lassoband.core.tolerances import SPANNED

_BLOCK_COST = 1e9  # rows × squared columns


def orthogonal_basis(
    predictors: Predictors, columns: Indices, run: Run
) -> tuple[Floats, Floats, Indices]:
    """Q and R, and the places in `columns` of those that QR gives. They span the others."""
    n, count = predictors.n, len(columns)
    is_whole = np.array_equal(columns, np.arange(predictors.p))
    Xt = predictors.dense() if is_whole else predictors.columns(columns)  # the first is no copy
    blocks = pieces(n, max(_BLOCK_COST / max(count, 1) ** 2, 2 * count))
    if len(blocks) < 3:
        basis, triangle, order = qr(Xt.T, mode="economic", pivoting=True)
        rank = _rank(triangle, n)
        return basis[:, :rank], triangle[:rank, :rank], order[:rank]

    triangle = np.empty((0, count))
    for at in blocks:
        triangle = np.linalg.qr(np.vstack([triangle, Xt[:, at].T]), mode="r")
        run.report(0.7 * at.stop / n)
    triangle, order = qr(triangle, mode="r", pivoting=True)
    rank = _rank(triangle, n)
    basis, triangle, order = np.empty((n, rank)), triangle[:rank, :rank], order[:rank]
    for at in blocks:
        basis[at] = solve_triangular(triangle, Xt[order, at], trans="T").T
        run.report(0.7 + 0.3 * at.stop / n)
    return basis, triangle, order


def _rank(triangle: Floats, n: int) -> int:
    """Pivoting leaves less of the last columns than the search for relations did."""
    return int((np.diag(triangle) ** 2 > 0.01 * SPANNED * n).sum())
