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
    for j in range(len(out)):
        out[j] = 0.0
    whole = count - count % 4
    for s in range(0, whole, 4):
        a, b, c, d = factors[s], factors[s + 1], factors[s + 2], factors[s + 3]
        for j in range(len(out)):
            out[j] += a * rows[s, j] + b * rows[s + 1, j] + c * rows[s + 2, j] + d * rows[s + 3, j]
    for s in range(whole, count):
        a = factors[s]
        for j in range(len(out)):
            out[j] += a * rows[s, j]
