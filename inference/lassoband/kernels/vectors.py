"""The inner product, as a loop: on short vectors a call to BLAS costs more than the sum."""

from lassoband.core.arrays import Floats
from lassoband.kernels.compile import inner_kernel


@inner_kernel
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
