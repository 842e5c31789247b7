"""An orthonormal basis of some columns. Large ones are taken in blocks of rows, with progress."""

import numpy as np
from scipy.linalg import qr, solve_triangular

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import Predictors
from lassoband.core.run import Run, pieces, unwatched
from lassoband.core.tolerances import SPANNED

_BLOCK_COST = 2.5e8  # rows × squared columns
_BLOCK_CELLS = 2**19
_NULL = 1e-12  # an eigenvalue below this share of the largest is rounding error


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


def decompose(matrix: Floats, run: Run | None = None) -> tuple[Floats, Floats, Floats]:
    """V, d and U with `matrix` = V·diag(d)·Uᵀ and every d positive, from its shorter side."""
    if len(matrix) < matrix.shape[1]:
        return decompose(matrix.T, run)[::-1]
    gram, run = np.zeros((matrix.shape[1],) * 2), run or unwatched()
    for some in pieces(len(matrix), max(_BLOCK_CELLS // max(len(gram), 1), 256)):
        gram += matrix[some].T @ matrix[some]
        run.report(some.stop / len(matrix) / 2)
    squares, right = np.linalg.eigh(gram)
    kept = squares > _NULL * squares.max(initial=0.0)
    lengths, right = np.sqrt(squares[kept]), right[:, kept]
    return matrix @ (right / lengths), lengths, right
