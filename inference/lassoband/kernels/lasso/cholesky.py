"""An upper-triangular factor U of the support's Gram matrix, G = UᵀU, kept up to date.

The factor is the leading `size` × `size` block of a larger array.
"""

import numpy as np

from lassoband.arrays import Floats
from lassoband.kernels.compile import kernel

# A column that the support spans gets this share of its squared norm as a pivot. The next step
# then runs along the null direction until a coefficient reaches zero, which restores full rank.
_LEAST_PIVOT = 1e-15


@kernel
def solve_lower(factor: Floats, size: int, vector: Floats) -> None:
    """Overwrite `vector` with U⁻ᵀ·vector."""
    for i in range(size):
        if vector[i] != 0.0:
            value = vector[i] = vector[i] / factor[i, i]
            for k in range(np.uint64(i + 1), np.uint64(size)):  # unsigned indices vectorise
                vector[k] -= value * factor[i, k]


@kernel
def solve_upper(factor: Floats, size: int, vector: Floats) -> None:
    """Overwrite `vector` with U⁻¹·vector."""
    for i in range(size - 1, -1, -1):
        known = 0.0
        for k in range(np.uint64(i + 1), np.uint64(size)):
            known += factor[i, k] * vector[k]
        vector[i] = (vector[i] - known) / factor[i, i]


@kernel
def append(factor: Floats, size: int, products: Floats) -> None:
    """Add a column, given its `products` with the `size` others and then with itself."""
    solve_lower(factor, size, products)
    pivot = products[size]
    for i in range(size):
        factor[i, size] = products[i]
        pivot -= products[i] ** 2
    factor[size, size] = np.sqrt(max(pivot, _LEAST_PIVOT * products[size]))


@kernel
def remove(factor: Floats, size: int, position: int) -> None:
    """Delete a column, and rotate pairs of rows until the factor is triangular again."""
    last = np.uint64(size - 1)
    for i in range(size):
        for k in range(np.uint64(max(position, i - 1)), last):
            factor[i, k] = factor[i, k + np.uint64(1)]
    for i in range(position, size - 1):
        length = np.sqrt(factor[i, i] ** 2 + factor[i + 1, i] ** 2)
        cosine, sine = factor[i, i] / length, factor[i + 1, i] / length
        for k in range(np.uint64(i), last):
            above, below = factor[i, k], factor[i + 1, k]
            factor[i, k] = cosine * above + sine * below
            factor[i + 1, k] = cosine * below - sine * above
