"""An orthonormal basis grown one column at a time.

Row r of `residuals` and of `leverages` belongs to the fit of y on the first r basis vectors.
"""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.kernels.compile import kernel
from lassoband.kernels.vectors import dot

SPANNED = 1e-11  # a column with less than this share of its squared norm left adds nothing


@kernel
def extend(x: Floats, basis: Floats, residuals: Floats, leverages: Floats, rank: int) -> int:
    """Add x to an orthonormal basis by Gram–Schmidt, unless it is spanned; return the new rank."""
    square = project_off(x, basis, 0, rank, basis[rank])
    if square < SPANNED * len(x):
        return rank
    append(basis[rank], square, basis, residuals, leverages, rank)
    return rank + 1


@kernel
def project_off(x: Floats, basis: Floats, start: int, stop: int, new: Floats) -> float:
    """Set `new` to what basis[start:stop] leaves of x, and return its squared norm."""
    n = len(x)
    for i in range(n):
        new[i] = x[i]
    whole = stop - (stop - start) % 4
    for s in range(start, whole, 4):
        a = b = c = d = 0.0
        for i in range(n):
            a += basis[s, i] * new[i]
            b += basis[s + 1, i] * new[i]
            c += basis[s + 2, i] * new[i]
            d += basis[s + 3, i] * new[i]
        for i in range(n):
            new[i] -= (
                a * basis[s, i] + b * basis[s + 1, i] + c * basis[s + 2, i] + d * basis[s + 3, i]
            )
    for s in range(whole, stop):
        a = 0.0
        for i in range(n):
            a += basis[s, i] * new[i]
        for i in range(n):
            new[i] -= a * basis[s, i]
    return dot(new, new)


@kernel
def append(
    new: Floats, square: float, basis: Floats, residuals: Floats, leverages: Floats, rank: int
) -> None:
    """Make `new`, which is orthogonal to the basis, its next vector."""
    scale, along = 1.0 / np.sqrt(square), 0.0
    for i in range(len(new)):
        along += new[i] * residuals[rank, i]
    along *= scale
    for i in range(len(new)):
        unit = new[i] * scale
        basis[rank, i] = unit
        residuals[rank + 1, i] = residuals[rank, i] - along * unit
        leverages[rank + 1, i] = leverages[rank, i] + unit * unit
