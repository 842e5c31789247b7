"""A square factor Q of the inverse of the support's Gram matrix, G⁻¹ = QᵀQ, kept up to date.

It is the leading `size` × `size` block of a larger array. Unlike a Cholesky factor, it is applied
by plain products, in which no row waits for the one before.
"""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.kernels.compile import kernel

# A column that the support spans gets this share of its squared norm as a pivot. The next step
# then runs along the null direction until a coefficient reaches zero, which restores full rank.
_LEAST_PIVOT = 1e-15


@kernel
def solve(Q: Floats, size: int, vector: Floats, out: Floats) -> float:
    """Set `out` to G⁻¹·vector, four rows of Q to a pass. Returns vectorᵀ·G⁻¹·vector."""
    for k in range(size):
        out[k] = 0.0
    total, last = 0.0, size - 1
    for a in range(0, size, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        of_a = of_b = of_c = of_d = 0.0
        for k in range(size):
            of_a += Q[a, k] * vector[k]
            of_b += Q[b, k] * vector[k]
            of_c += Q[c, k] * vector[k]
            of_d += Q[d, k] * vector[k]
        of_b, of_c, of_d = of_b * (b > a), of_c * (c > b), of_d * (d > c)  # repeats of the last
        total += of_a * of_a + of_b * of_b + of_c * of_c + of_d * of_d
        for k in range(size):
            out[k] += of_a * Q[a, k] + of_b * Q[b, k] + of_c * Q[c, k] + of_d * Q[d, k]
    return total


@kernel
def append(Q: Floats, size: int, products: Floats, gap: float, step: Floats) -> None:
    """Add a column, given its `products` with the `size` others and then with itself.

    `step` becomes G⁻¹·(0, …, 0, gap).
    """
    pivot = products[size] - solve(Q, size, products, step)
    scale = 1.0 / np.sqrt(max(pivot, _LEAST_PIVOT * products[size]))
    step[size] = -1.0
    for k in range(size):
        Q[k, size] = 0.0
    for k in range(size + 1):
        Q[size, k] = -scale * step[k]
        step[k] = gap * scale * Q[size, k]


@kernel
def remove(Q: Floats, size: int, position: int, spare: Floats) -> None:
    """Delete a column of the support, and move the last one to its position.

    A reflection gathers that column of Q in one row, which is then dropped. It is the row with
    the largest entry, so that the others keep their accuracy however large that one is.
    """
    last, pivot, squares = size - 1, 0, 0.0
    for i in range(size):
        squares += Q[i, position] ** 2
        if abs(Q[i, position]) > abs(Q[pivot, position]):
            pivot = i
    norm = np.copysign(np.sqrt(squares), Q[pivot, position])
    for k in range(size):
        spare[k] = norm * Q[pivot, k]
    for i in range(size):
        amount = Q[i, position]
        for k in range(size):
            spare[k] += amount * Q[i, k]
    scale = 1.0 / (squares + norm * Q[pivot, position])
    for k in range(size):
        Q[pivot, k] = Q[last, k]
    spare[position] = spare[last]
    for i in range(last):
        amount, Q[i, position] = scale * Q[i, position], Q[i, last]
        for k in range(last):
            Q[i, k] -= amount * spare[k]
