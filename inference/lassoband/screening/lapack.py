"""Two decompositions of a large symmetric matrix in single precision, in place.

They can take minutes. SciPy's wrappers would hold the GIL all that time, and a worker could not
renew its lease; NumPy's would work in double. So SciPy's LAPACK is called through ctypes.
Each takes the lower triangle of a matrix in Fortran order.
"""

import ctypes

import numpy as np
from numba.extending import get_cython_function_address

from lassoband.core.arrays import Singles


def eigenvalues_in_place(matrix: Singles) -> Singles:
    """The matrix becomes its eigenvectors."""
    n, values = len(matrix), np.empty(len(matrix), np.float32)
    work, places = np.empty(1 + 6 * n + 2 * n * n, np.float32), np.empty(3 + 5 * n, np.intc)
    _call("ssyevd", b"V", b"L", n, matrix, n, values, work, len(work), places, len(places))
    return values


def cholesky_in_place(matrix: Singles) -> None:
    _call("spotrf", b"L", len(matrix), matrix, len(matrix))


def _call(name: str, *arguments: bytes | int | np.ndarray) -> None:
    held = [np.asarray(own, np.intc if isinstance(own, int) else None) for own in (*arguments, 0)]
    assert all(own.flags.f_contiguous for own in held)
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(held))(address)(*(a.ctypes.data for a in held))
    if held[-1]:
        raise np.linalg.LinAlgError(f"{name} failed on the kinship, with the code {held[-1]}")
