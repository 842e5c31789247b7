"""Symmetric and triangular BLAS and LAPACK routines, which numba has no calls for.

Matrices are square and in C order. Only the upper triangle is read or written, which is the lower
one to Fortran.
"""

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from lassoband.core.arrays import Floats
from lassoband.kernels.compile import kernel

_LOWER, _PLAIN, _TRANSPOSED = (np.frombuffer(flag, np.uint8) for flag in (b"L", b"N", b"T"))
_ONE, _UNIT_STRIDE = np.ones(1), np.ones(1, np.int32)


def _routine(library: str, name: str, arguments: int) -> Any:
    """SciPy's routine under a symbol: unlike an address, a name survives in numba's cache."""
    symbol = f"lassoband_{name}"
    add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(symbol, types.void(*[types.voidptr] * arguments))


_syrk, _trsv = _routine("blas", "dsyrk", 10), _routine("blas", "dtrsv", 8)
_potrf, _potri = _routine("lapack", "dpotrf", 5), _routine("lapack", "dpotri", 5)


@kernel
def add_cross_product(rows: Floats, out: Floats) -> None:
    """out += rowsᵀ rows."""
    order, count, one = _integer(len(out)).ctypes, _integer(len(rows)).ctypes, _ONE.ctypes
    _syrk(
        _LOWER.ctypes, _PLAIN.ctypes, order, count, one, rows.ctypes, order, one, out.ctypes, order
    )


@kernel
def cholesky(matrix: Floats) -> bool:
    """Overwrite `matrix` with Lᵀ. False if it is not positive definite."""
    order, failure = _integer(len(matrix)), _integer(0)
    if len(matrix):
        _potrf(_LOWER.ctypes, order.ctypes, matrix.ctypes, order.ctypes, failure.ctypes)
    return failure[0] == 0


@kernel
def invert(factor: Floats) -> None:
    """Overwrite Lᵀ with (LLᵀ)⁻¹."""
    order, failure = _integer(len(factor)), _integer(0)
    if len(factor):
        _potri(_LOWER.ctypes, order.ctypes, factor.ctypes, order.ctypes, failure.ctypes)


@kernel
def solve_forward(factor: Floats, vector: Floats) -> None:
    """vector = L⁻¹ vector."""
    _solve(factor, _PLAIN, vector)


@kernel
def solve_backward(factor: Floats, vector: Floats) -> None:
    """vector = L⁻ᵀ vector."""
    _solve(factor, _TRANSPOSED, vector)


@kernel
def _solve(factor: Floats, form: np.ndarray, vector: Floats) -> None:
    order, stride = _integer(len(factor)).ctypes, _UNIT_STRIDE.ctypes
    if len(factor):
        lower, plain = _LOWER.ctypes, _PLAIN.ctypes
        _trsv(lower, form.ctypes, plain, order, factor.ctypes, order, vector.ctypes, stride)


@kernel
def _integer(value: int) -> np.ndarray:
    boxed = np.empty(1, np.int32)
    boxed[0] = value
    return boxed
