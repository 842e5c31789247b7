"""Vector arithmetic as loops: on short vectors a call to BLAS costs more than the work."""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.kernels.compile import inner_kernel


@inner_kernel
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inner_kernel
def subtract(vector: np.ndarray, multiple: float, other: np.ndarray) -> None:
    """vector −= multiple·other, in the precision of the arguments."""
    for i in range(len(vector)):
        vector[i] -= multiple * other[i]


@inner_kernel
def combine(factors: Floats, rows: Floats, count: int, out: Floats) -> None:
    """out = factors[:count] @ rows[:count], four rows to a pass."""
    first = (count - 1) % 4 + 1 if count else 0  # the first pass takes the odd rows
    if first == 0:
        for j in range(len(out)):
            out[j] = 0.0
    elif first == 1:
        a = factors[0]
        for j in range(len(out)):
            out[j] = a * rows[0, j]
    elif first == 2:
        a, b = factors[0], factors[1]
        for j in range(len(out)):
            out[j] = a * rows[0, j] + b * rows[1, j]
    else:
        a, b, c, last = factors[0], factors[1], factors[2], first - 1
        d = factors[3] if first == 4 else 0.0
        for j in range(len(out)):
            out[j] = a * rows[0, j] + b * rows[1, j] + c * rows[2, j] + d * rows[last, j]
    for s in range(first, count, 4):
        a, b, c, d = factors[s], factors[s + 1], factors[s + 2], factors[s + 3]
        for j in range(len(out)):
            out[j] += a * rows[s, j] + b * rows[s + 1, j] + c * rows[s + 2, j] + d * rows[s + 3, j]
