"""Least squares on a few columns from their products alone, by a Cholesky factor that grows."""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.tolerances import SPANNED
from lassoband.kernels.compile import inner_kernel, kernel
from lassoband.kernels.vectors import combine


class Table(NamedTuple):
    """Some entries of the Gram matrix. The others are computed when they are needed."""

    values: Floats
    row_of: Indices  # (p,) each column's row of `values`, or −1
    column_of: Indices  # (p,) each column's column of `values`, or −1


class Regression(NamedTuple):
    """Columns and a response, with whatever is in every model already projected out."""

    Xt: Floats  # (p, n)
    table: Table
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
    values, row_of, column_of = data.table
    if row_of[a] >= 0 and column_of[b] >= 0:
        return values[row_of[a], column_of[b]]
    if row_of[b] >= 0 and column_of[a] >= 0:
        return values[row_of[b], column_of[a]]
    total = 0.0
    for i in range(data.Xt.shape[1]):
        total += data.Xt[a, i] * data.Xt[b, i]
    return total


@inner_kernel
def solve_row(data: Regression, factor: Factor, size: int, column: int, row: int) -> float:
    """Write L⁻¹Xᵀx to a row of the factor, and return what the members leave of xᵀx."""
    for a in range(size):
        factor.lower[row, a] = product(data, factor.members[a], column)
    return data.norms[column] - substitute(factor, 0, size, row)


@inner_kernel
def substitute(factor: Factor, start: int, size: int, row: int) -> float:
    """Multiply a row by L⁻¹ from entry `start` on. Returns the new entries' sum of squares."""
    lower, squares = factor.lower, 0.0
    for a in range(start, size):
        entry = lower[row, a]
        for b in range(a):
            entry -= lower[a, b] * lower[row, b]
        lower[row, a] = entry = entry * lower[a, a]
        squares += entry * entry
    return squares


@inner_kernel
def solve_columns(
    data: Regression, factor: Factor, size: int, columns: Indices, out: Floats
) -> None:
    """Write L⁻¹Xᵀx for many columns x at once, each as a column of `out`."""
    (values, row_of, column_of), is_tabled = data.table, True
    for column in columns:
        is_tabled &= column_of[column] >= 0
    for a in range(size):
        row, member, scale = out[a, : len(columns)], factor.members[a], factor.lower[a, a]
        combine(factor.lower[a], out, a, row)
        if is_tabled and row_of[member] >= 0:
            source = values[row_of[member]]
            for j in range(len(row)):
                row[j] = scale * (source[np.uint64(column_of[np.uint64(columns[j])])] - row[j])
        else:
            for j in range(len(row)):
                row[j] = scale * (product(data, member, columns[j]) - row[j])


@inner_kernel
def take_member(data: Regression, factor: Factor, size: int, column: int, left: float) -> None:
    """Write `column` as the next member. Its row is solved, and the others leave `left` of it."""
    factor.members[size], factor.lower[size, size] = column, 1.0 / np.sqrt(left)
    entry = data.products[column]
    for a in range(size):
        entry -= factor.lower[size, a] * factor.solved[a]
    factor.solved[size] = entry * factor.lower[size, size]


@inner_kernel
def drop_member(factor: Factor, size: int, slot: int, rows: Floats) -> None:
    """Remove a member by Givens rotations, which also turn `rows` (members, any) of L⁻¹XᵀV.

    The later members move up. What only the dropped one added ends at `size` − 1.
    """
    lower, solved = factor.lower, factor.solved
    for a in range(slot, size - 1):
        factor.members[a] = factor.members[a + 1]
        for b in range(a + 1):
            lower[a, b] = lower[a + 1, b]
        lower[a, a + 1] = 1.0 / lower[a + 1, a + 1]
    for a in range(slot, size - 1):
        scale = 1.0 / np.sqrt(lower[a, a] ** 2 + lower[a, a + 1] ** 2)
        cos, sin, lower[a, a] = lower[a, a] * scale, lower[a, a + 1] * scale, scale
        for b in range(a + 1, size - 1):
            x, y = lower[b, a], lower[b, a + 1]
            lower[b, a], lower[b, a + 1] = cos * x + sin * y, cos * y - sin * x
        x, y = solved[a], solved[a + 1]
        solved[a], solved[a + 1] = cos * x + sin * y, cos * y - sin * x
        upper, under = rows[a], rows[a + 1]
        for j in range(len(upper)):
            x, y = upper[j], under[j]
            upper[j], under[j] = cos * x + sin * y, cos * y - sin * x


@inner_kernel
def factorise(data: Regression, factor: Factor, columns: np.ndarray, row: int) -> int:
    """Start again with the columns in a row, which is padded with −1. Returns how many count."""
    size = 0
    for at in range(columns.shape[1]):
        column = columns[row, at]
        if column >= 0:
            left = solve_row(data, factor, size, column, size)
            if left > SPANNED * data.Xt.shape[1]:
                take_member(data, factor, size, column, left)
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
