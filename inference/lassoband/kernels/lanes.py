"""Sixteen single-precision numbers on which kernels do arithmetic, `max` and `min` as one.

numba turns long loops into vector instructions, but cannot keep a short vector in a register from
one statement to the next. LLVM can, and maps this type onto whatever vectors the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from lassoband.core.arrays import Singles
from lassoband.kernels.compile import inner_kernel

LANES = 16
Lanes: TypeAlias = Any  # such a vector, which exists only inside kernels

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FLAGS = ("contract", "nsz")  # a product and a sum may be fused


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def rows_of_lanes(count: int) -> Singles:
    """(count, LANES) zeros, with each row in one line of the cache."""
    room = np.zeros((count + 1) * LANES, np.float32)
    return room[-room.ctypes.data // 4 % LANES :][: count * LANES].reshape(count, LANES)


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def load(_: Any, rows: Any, at: Any) -> Any:
    """rows[at], of an array from `rows_of_lanes`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row(context, builder, signature, arguments), align=4, typ=_VECTOR)

    return _lanes(rows, types.intp), emit


@intrinsic
def store(_: Any, rows: Any, at: Any, lanes: Any) -> Any:
    """rows[at] = lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, signature, arguments), align=4)

    return types.void(rows, types.intp, _lanes), emit


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), emit


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The largest of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, name = ir.FunctionType(ir.FloatType(), [_VECTOR]), "llvm.vector.reduce.fmax.v16f32"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, arguments, fastmath=("nnan",))

    return types.float32(_lanes), emit


@inner_kernel
def magnitude(lanes: Lanes) -> Lanes:
    return max(lanes, spread(0) - lanes)


def _define(operation: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    type_callable(operation)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)
    lower_builtin(operation, _lanes, _lanes)(lambda _, builder, __, pair: emit(builder, *pair))


for _add in operator.add, operator.iadd:
    _define(_add, lambda builder, a, b: builder.fadd(a, b, flags=_FLAGS))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FLAGS))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FLAGS))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b, flags=_FLAGS))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
