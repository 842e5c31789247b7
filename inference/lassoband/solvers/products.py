"""Large matrix products in pieces, which report progress and spread over threads."""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.run import Run, pieces

_PIECE_COST = 2e9  # multiplications, which take about a tenth of a second
_PIECE_CELLS, _SMALLEST_PIECE = 2**20, 256  # fewer rows would starve the product


def multiply(rows: Floats, matrix: Floats, out: np.ndarray, run: Run) -> np.ndarray:
    """Set `out` to rows @ matrix, computed in the precision of `out`."""
    matrix = matrix.astype(out.dtype, copy=False)

    def fill(at: slice) -> None:
        np.matmul(rows[at].astype(out.dtype, copy=False), matrix, out=out[at])

    run.map(fill, _pieces_of(rows))
    return out


def cross_product(rows: Floats, precision: type, run: Run) -> Floats:
    """rowsᵀ rows. Each piece is computed in `precision`, and they are added in double."""
    total = np.zeros((rows.shape[1], rows.shape[1]))
    for at in _pieces_of(rows):
        piece: np.ndarray = rows[at].astype(precision, copy=False)
        total += piece.T @ piece
        run.report(at.stop / len(rows))
    return total


def _pieces_of(rows: Floats) -> list[slice]:
    n = rows.shape[1]
    return pieces(len(rows), max(min(_PIECE_COST / n**2, _PIECE_CELLS / n), _SMALLEST_PIECE))
