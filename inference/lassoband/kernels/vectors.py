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
