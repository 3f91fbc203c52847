"""Vectors of sixteen numbers, and raw pointers, for use inside kernels.

Numba's own vectoriser will not keep a block of sums in registers, which is where the distance
kernels get their speed. These operations are portable: LLVM maps a vector onto whatever
registers the processor has. ``+``, ``-``, ``*``, ``<``, ``&`` and ``|`` work lane by lane.

An offset counts elements from a pointer, or from the start of a C-ordered array of any shape. It is
not checked by default. In the other two modes of ``jit``, an access outside the array raises IndexError.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np
from llvmlite import binding, ir
from numba import config, extending, types
from numba.extending import models, overload, register_model
from numpy.typing import DTypeLike

from fewer._compiled.jit import CHECKED, INTERPRETED, inline

WIDTH = 16

_CPU_FEATURES = getattr(config, "CPU_FEATURES", None)
#: Whether the registers hold 32 vectors of float32 lanes, rather than about eight.
MANY_REGISTERS = "+avx512f" in (
    binding.get_host_cpu_features().flatten() if _CPU_FEATURES is None else _CPU_FEATURES
)

_MAX_LOCAL_VECTORS = 32
_CACHE_LINE = 64
_INT32 = ir.IntType(32)
_OUT_OF_BOUNDS = "a pointer or lane access is out of bounds"
_NOT_C_ORDERED = "lanes and pointers need a C-ordered array"

#: A vector. It really is an array of ``WIDTH`` numbers when kernels are interpreted.
Lanes = np.ndarray


class Pointer:
    """A position in an array. Interpreted kernels use this class, and compiled ones a machine address."""

    def __init__(self, source: np.ndarray | Pointer, offset: SupportsIndex) -> None:
        if isinstance(source, np.ndarray) and not source.flags.c_contiguous:
            raise TypeError(_NOT_C_ORDERED)
        self.elements: np.ndarray = source.elements if isinstance(source, Pointer) else source.reshape(-1)
        self.position: int = operator.index(offset) + (source.position if isinstance(source, Pointer) else 0)

    def view(self, offset: SupportsIndex, count: int) -> np.ndarray:
        start = self.position + operator.index(offset)
        if not 0 <= start <= len(self.elements) - count:
            raise IndexError(_OUT_OF_BOUNDS)
        return self.elements[start : start + count]

    def __getitem__(self, offset: SupportsIndex) -> Any:
        return self.view(offset, 1)[0]

    def __setitem__(self, offset: SupportsIndex, value: Any) -> None:
        self.view(offset, 1)[0] = value


class _LanesType(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


class _CheckedPointerType(types.Type):
    """A pointer that carries the extent of its array, for the bounds-checked mode."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(name=f"CheckedPointer({dtype})")


@register_model(_CheckedPointerType)
class _CheckedPointerModel(models.StructModel):
    def __init__(self, manager: Any, kind: _CheckedPointerType) -> None:
        members = [("address", types.CPointer(kind.dtype)), ("position", types.intp), ("size", types.intp)]
        super().__init__(manager, kind, members)


_PointerType: Any = _CheckedPointerType if CHECKED else types.CPointer


def _operation(interpreted: Callable[..., Any] | None = None) -> Callable[[Callable[..., Any]], Any]:
    """Define a Numba intrinsic, with the function that replaces it when kernels are interpreted."""
    return lambda definition: interpreted if INTERPRETED else extending.intrinsic(definition)


def _locate(context: Any, builder: Any, kind: Any, source: Any, offset: Any) -> tuple[Any, Any, Any]:
    """Emit the address at ``offset``, its position in the array, and the array's size where it is known."""
    if isinstance(kind, types.CPointer):
        return builder.gep(source, [offset]), None, None
    if isinstance(kind, _CheckedPointerType):
        address, position, size = (builder.extract_value(source, member) for member in range(3))
        return builder.gep(address, [offset]), builder.add(position, offset), size
    if kind.layout != "C":
        raise TypeError(_NOT_C_ORDERED)
    array = context.make_array(kind)(context, builder, source)
    return builder.gep(array.data, [offset]), offset, array.nitems


def _address(context: Any, builder: Any, kind: Any, source: Any, offset: Any, count: int) -> Any:
    """Emit the address of ``count`` elements that are about to be read or written."""
    address, position, size = _locate(context, builder, kind, source, offset)
    if CHECKED:
        before = builder.icmp_signed("<", position, position.type(0))
        beyond = builder.icmp_signed(">", position, builder.sub(size, size.type(count)))
        with builder.if_then(builder.or_(before, beyond), likely=False):
            context.call_conv.return_user_exc(builder, IndexError, (_OUT_OF_BOUNDS,))
    return address


def _vector_address(context: Any, builder: Any, kind: Any, source: Any, offset: Any) -> Any:
    vector = context.get_value_type(_LanesType(kind.dtype))
    return builder.bitcast(_address(context, builder, kind, source, offset, WIDTH), vector.as_pointer())


def _make_pointer(builder: Any, address: Any, position: Any, size: Any) -> Any:
    if not CHECKED:
        return address
    checked = ir.LiteralStructType([address.type, position.type, size.type])(ir.Undefined)
    for member, value in enumerate((address, position, size)):
        checked = builder.insert_value(checked, value, member)
    return checked


@_operation(Pointer)
def pointer(_: Any, source: Any, offset: Any) -> Any:
    """The address at ``offset``, to index, ``load`` or ``store``. It may lie outside the array until used.

    Unlike a slice it is not reference-counted, which is slow in a hot loop and between threads. So
    the array must outlive the pointer, as one does that the kernel's Python caller holds.
    """

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _make_pointer(builder, *_locate(context, builder, source, *args))

    return _PointerType(source.dtype)(source, types.intp), generate


@_operation()
def _element(_: Any, source: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _address(context, builder, source, args[0], args[1], 1)

    return types.CPointer(source.dtype)(source, types.intp), generate


@overload(operator.getitem)
def _read_checked(source: Any, offset: Any) -> Any:
    def read(source: Any, offset: Any) -> Any:
        return _element(source, offset)[0]

    return read if isinstance(source, _CheckedPointerType) else None


@overload(operator.setitem)
def _write_checked(source: Any, offset: Any, value: Any) -> Any:
    def write(source: Any, offset: Any, value: Any) -> Any:
        _element(source, offset)[0] = value

    return write if isinstance(source, _CheckedPointerType) else None


@_operation(lambda dtype: Pointer(np.empty(_MAX_LOCAL_VECTORS * WIDTH, dtype), 0))
def registers(_: Any, dtype: Any) -> Any:
    """A pointer to uninitialised space for 32 vectors, local to the calling function.

    It costs no memory traffic if every offset is a constant once the loops are unrolled.
    """

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector, intp = context.get_value_type(_LanesType(dtype.dtype)), context.get_value_type(types.intp)
        with builder.goto_entry_block():
            space = builder.alloca(ir.ArrayType(vector, _MAX_LOCAL_VECTORS))
        address = builder.bitcast(space, vector.element.as_pointer())
        return _make_pointer(builder, address, intp(0), intp(_MAX_LOCAL_VECTORS * WIDTH))

    return _PointerType(dtype.dtype)(dtype), generate


@_operation(lambda source, offset: Pointer(source, offset).view(0, WIDTH).copy())
def load(_: Any, source: Any, offset: Any) -> Any:
    """Read the vector at ``offset``."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_vector_address(context, builder, source, *args), align=1)

    return _LanesType(source.dtype)(source, types.intp), generate


@_operation(lambda target, offset, value: np.copyto(Pointer(target, offset).view(0, WIDTH), value, "no"))
def store(_: Any, target: Any, offset: Any, value: Any) -> Any:
    """Write a vector at ``offset``."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _vector_address(context, builder, target, *args[:2]), align=1)

    return types.none(target, types.intp, _LanesType(target.dtype)), generate


@_operation(lambda source, offset: None)
def prefetch(_: Any, source: Any, offset: Any) -> Any:
    """Start bringing ``offset`` into the cache. It is only a hint, so it may lie outside the array."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = builder.bitcast(_locate(context, builder, source, *args)[0], ir.IntType(8).as_pointer())
        for_reading, keep_close, is_data = _INT32(0), _INT32(3), _INT32(1)
        _call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), [address, for_reading, keep_close, is_data])

    return types.none(source, types.intp), generate


def _call_llvm(builder: Any, name: str, result: ir.Type, args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), args)


@_operation(lambda value: np.full(WIDTH, value))
def spread(_: Any, value: Any) -> Any:
    """Broadcast one number to every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        first = builder.insert_element(blank, args[0], _INT32(0))
        return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INT32, WIDTH), None))

    return _LanesType(value)(value), generate


@_operation(lambda a, b, c: a * b + c)
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` on float lanes, in one instruction where the processor has it."""
    name = f"llvm.fmuladd.v{WIDTH}f{a.dtype.bitwidth}"
    return a(a, a, a), lambda context, builder, _, args: _call_llvm(builder, name, args[0].type, args)


@_operation(np.where)
def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
    """Take each lane from ``a`` where the comparison held, else from ``b``."""
    return a(condition, a, a), lambda context, builder, _, args: builder.select(*args)


@_operation(np.any)
def any_lane(_: Any, condition: Any) -> Any:
    """Tell whether a comparison held in some lane."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        bits = ir.IntType(WIDTH)
        return builder.icmp_unsigned("!=", builder.bitcast(args[0], bits), bits(0))

    return types.boolean(condition), generate


@_operation(np.sum)
def total(_: Any, lanes: Any) -> Any:
    """The sum of float lanes, added by halves."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector, width = args[0], WIDTH
        while width > 1:
            width //= 2
            kind = ir.VectorType(_INT32, width)
            halves = (ir.Constant(kind, list(range(start, start + width))) for start in (0, width))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, half) for half in halves))
        return builder.extract_element(vector, _INT32(0))

    return lanes.dtype(lanes), generate


@_operation(lambda lanes: lanes.view(np.int32))
def view_as_int32(_: Any, lanes: Any) -> Any:
    """The bits of float32 lanes."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(args[0], ir.VectorType(_INT32, WIDTH))

    return _LanesType(types.int32)(lanes), generate


def _define_operator(symbol: Callable[..., Any], on_integers: Any, on_floats: Any = None) -> None:
    @_operation()
    def apply(_: Any, a: Any, b: Any) -> Any:
        emit = on_floats if isinstance(a.dtype, types.Float) else on_integers
        result = _LanesType(types.boolean) if symbol is operator.lt else a
        return result(a, a), lambda context, builder, _, args: emit(builder, *args)

    @overload(symbol)
    def choose(a: Any, b: Any) -> Any:
        def lane_by_lane(a: Any, b: Any) -> Any:
            return apply(a, b)

        return lane_by_lane if isinstance(a, _LanesType) and a == b else None


_define_operator(operator.add, ir.IRBuilder.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.mul, ir.IRBuilder.fmul)
_define_operator(operator.and_, ir.IRBuilder.and_)
_define_operator(operator.or_, ir.IRBuilder.or_)
_define_operator(
    operator.lt,
    lambda builder, a, b: builder.icmp_signed("<", a, b),
    lambda builder, a, b: builder.fcmp_ordered("<", a, b),
)


@inline
def minimum(a: Lanes, b: Lanes) -> Lanes:
    """The lesser value in each lane, or that of ``b`` if either is NaN."""
    return where(a < b, a, b)


@inline
def maximum(a: Lanes, b: Lanes) -> Lanes:
    """The greater value in each lane, or that of ``b`` if either is NaN."""
    return where(b < a, a, b)


@inline
def add_scaled(target: Pointer, factor: float, source: Pointer, start: int, stop: int) -> None:
    """``target[start:stop] += factor * source[start:stop]``, over whole vectors."""
    factors = spread(factor)
    for at in range(start, stop, WIDTH):
        store(target, at, multiply_add(factors, load(source, at), load(target, at)))


@extending.register_jitable
def padded(count: int) -> int:
    """Round ``count`` up to whole vectors, in a kernel or outside one."""
    return -(-count // WIDTH) * WIDTH


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros that start on a cache line. A vector that straddles two lines loads at half speed."""
    return _aligned(np.zeros, shape, dtype)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An uninitialised array that starts on a cache line."""
    return _aligned(np.empty, shape, dtype)


def _aligned(allocate: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    buffer = allocate(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, dtype=np.uint8)
    return np.ndarray(shape, dtype, buffer, offset=-buffer.ctypes.data % _CACHE_LINE)
