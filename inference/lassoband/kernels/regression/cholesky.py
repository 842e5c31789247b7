"""Least squares on a few columns from their products alone, by a Cholesky factor that grows."""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.tolerances import SPANNED
from lassoband.kernels.compile import inner_kernel, kernel


class Regression(NamedTuple):
    """Columns and a response, with whatever is in every model already projected out."""

    Xt: Floats  # (p, n)
    gram: Floats  # (p, p), or (0, 0) if products are computed when needed
    norms: Floats  # (p,) the diagonal of the Gram matrix
    y: Floats
    products: Floats  # (p,) Xᵀy
    total: float  # yᵀy


class Factor(NamedTuple):
    """The factor L of the members' Gram matrix. The caller keeps count of the members."""

    members: Indices
    lower: Floats  # L, with the reciprocals on its diagonal; the last row belongs to the target
    solved: Floats  # L⁻¹Xᵀy


@kernel
def new_factor(room: int) -> Factor:
    return Factor(np.empty(room, np.int64), np.empty((room + 1, room + 1)), np.empty(room))


@inner_kernel
def product(data: Regression, a: int, b: int) -> float:
    if len(data.gram):
        return data.gram[a, b]
    total = 0.0
    for i in range(data.Xt.shape[1]):
        total += data.Xt[a, i] * data.Xt[b, i]
    return total


@inner_kernel
def solve_row(data: Regression, factor: Factor, size: int, column: int, row: int) -> float:
    """Write L⁻¹Xᵀx to a row of the factor, and return what the members leave of xᵀx."""
    lower, left = factor.lower, data.norms[column]
    for a in range(size):
        entry = product(data, factor.members[a], column)
        for b in range(a):
            entry -= lower[a, b] * lower[row, b]
        lower[row, a] = entry = entry * lower[a, a]
        left -= entry * entry
    return left


@inner_kernel
def propose(data: Regression, factor: Factor, size: int, column: int) -> bool:
    """Write `column` as the next member, unless the first `size` span it."""
    left = solve_row(data, factor, size, column, size)
    if left <= SPANNED * data.Xt.shape[1]:
        return False
    factor.members[size], factor.lower[size, size] = column, 1.0 / np.sqrt(left)
    entry = data.products[column]
    for a in range(size):
        entry -= factor.lower[size, a] * factor.solved[a]
    factor.solved[size] = entry * factor.lower[size, size]
    return True


@inner_kernel
def factorise(data: Regression, factor: Factor, columns: np.ndarray, row: int) -> int:
    """Start again with the columns in a row, which is padded with −1. Returns how many count."""
    size = 0
    for at in range(columns.shape[1]):
        if columns[row, at] >= 0 and propose(data, factor, size, columns[row, at]):
            size += 1
    return size


@inner_kernel
def subtract_fit(data: Regression, factor: Factor, size: int, solved: Floats, out: Floats) -> None:
    """Subtract from `out` the members' fit to a vector v, given L⁻¹Xᵀv, which is overwritten."""
    for a in range(size - 1, -1, -1):
        coefficient = solved[a] * factor.lower[a, a]
        for b in range(a):
            solved[b] -= factor.lower[a, b] * coefficient
        member = factor.members[a]
        for i in range(len(out)):
            out[i] -= coefficient * data.Xt[member, i]
