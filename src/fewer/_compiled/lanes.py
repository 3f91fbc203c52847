"""Sixteen numbers handled as one value inside a kernel.

Numba's own vectoriser will not keep a block of sums in registers, which is where the distance
kernels get their speed. These operations are portable: LLVM maps a vector onto whatever
registers the processor has. ``+``, ``-``, ``*`` and ``<`` work lane by lane.

From the lanes of a vector to one number.

Arrays for kernels to read lanes from.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model
from numpy.typing import DTypeLike

WIDTH = 16

_FEATURES: Any = getattr(config, "CPU_FEATURES", None)
# Whether the registers hold 32 vectors of float32 lanes, rather than about eight.
MANY_REGISTERS = "+avx512f" in (binding.get_host_cpu_features().flatten() if _FEATURES is None else _FEATURES)

# Numba's annotations count the typing context as an argument, which callers do not pass.
intrinsic: Any = extending.intrinsic


class _Lanes(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    is_pointer = isinstance(array_type, types.CPointer)
    data = array if is_pointer else context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(_Lanes(array_type.dtype))
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Read the lanes at a flat ``offset`` of a contiguous array, with no bounds check."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=1)

    return _Lanes(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write lanes at a flat ``offset`` of a contiguous array, with no bounds check."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, _Lanes(array.dtype)), generate


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """Put one number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        first = builder.insert_element(blank, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None))

    return _Lanes(value)(value), generate


@intrinsic
def pointer(_: Any, array: Any, offset: Any) -> Any:
    """The address of a flat ``offset`` in an array or behind another pointer, to index or to ``load``.

    Unlike a slice it is not reference-counted, which is slow in a hot loop and between threads. So
    the array must be one that the kernel's Python caller holds.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, *args)
        return builder.bitcast(address, context.get_value_type(signature.return_type))

    return types.CPointer(array.dtype)(array, types.intp), generate


@intrinsic
def registers(_: Any, dtype: Any) -> Any:
    """Room to ``load`` and ``store`` 32 vectors, local to the calling function.

    It costs no memory traffic if every offset is a constant once the loops are unrolled.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        room = cgutils.alloca_once(builder, ir.ArrayType(context.get_value_type(_Lanes(dtype.dtype)), 32))
        return builder.bitcast(room, context.get_value_type(signature.return_type))

    return types.CPointer(dtype.dtype)(dtype), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start bringing a flat ``offset`` into the cache. One beyond the array does no harm."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep, data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        builder.call(hint, [address, read, keep, data])
        return context.get_dummy_value()

    return types.none(array, types.intp), generate


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` on float lanes, in one instruction where the processor has it."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type] * 3)
        name = f"llvm.fmuladd.v{WIDTH}f{a.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return a(a, a, a), generate


@intrinsic
def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
    """Take each lane from ``a`` where the comparison held, else from ``b``."""
    return a(condition, a, a), lambda context, builder, _, args: builder.select(*args)


@intrinsic
def any_lane(_: Any, condition: Any) -> Any:
    """Tell whether a comparison held in some lane."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        bits = ir.IntType(WIDTH)
        return builder.icmp_unsigned("!=", builder.bitcast(args[0], bits), bits(0))

    return types.boolean(condition), generate


def _define(
    symbol: Callable[..., Any], on_floats: Callable[..., Any], on_integers: Callable[..., Any]
) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        emit = on_floats if isinstance(a.dtype, types.Float) else on_integers
        result = _Lanes(types.boolean) if symbol is operator.lt else a
        return result(a, a), lambda context, builder, _, args: emit(builder, *args)

    @overload(symbol)
    def choose(a: Any, b: Any) -> Any:
        def lane_by_lane(a: Any, b: Any) -> Any:
            return apply(a, b)

        return lane_by_lane if isinstance(a, _Lanes) and a == b else None


_define(operator.add, ir.IRBuilder.fadd, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.fsub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.fmul, ir.IRBuilder.mul)
_define(
    operator.lt,
    lambda builder, a, b: builder.fcmp_ordered("<", a, b),
    lambda builder, a, b: builder.icmp_signed("<", a, b),
)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of float lanes, added by halves."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector, width = args[0], WIDTH
        while width > 1:
            width //= 2
            kind = ir.VectorType(cgutils.int32_t, width)
            halves = (ir.Constant(kind, list(range(start, start + width))) for start in (0, width))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, half) for half in halves))
        return builder.extract_element(vector, cgutils.int32_t(0))

    return lanes.dtype(lanes), generate


_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros that start on a cache line. A vector that straddles two lines loads at half speed."""
    return _aligned(np.zeros, shape, dtype)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """The same, for an array that is written before it is read."""
    return _aligned(np.empty, shape, dtype)


def _aligned(allocate: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    room = allocate(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, dtype=np.uint8)
    return np.ndarray(shape, dtype, room, offset=-room.ctypes.data % _CACHE_LINE)
