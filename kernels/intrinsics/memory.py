"""Pointers: indexing, casts, cache hints, and arrays in local and private memory."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import overload

from kernels.intrinsics.types import (
    BYTE,
    GLOBAL,
    INT32,
    INT64,
    LOCAL,
    PRIVATE,
    Bytes,
    Pointer,
    PointerType,
    Typed,
    Value,
    Vector,
    call_builtin,
    device_function,
    intrinsic,
)
from kernels.intrinsics.vectors import convert, emit_convert

CACHE_LINE_BYTES = 64
# This stands in for the prefix "llvm." during translation to SPIR-V, which would drop or refuse it.
HIDDEN_INTRINSIC = "LLVM."


class _VolatileLoad(ir.LoadInstr):
    def descr(self, words: list[str]) -> None:
        super().descr(words)
        words[-1] = words[-1].replace("load ", "load volatile ", 1)


def _cast(builder: ir.IRBuilder, pointer: ir.Value, element: ir.Type) -> ir.Value:
    return builder.bitcast(pointer, element.as_pointer(pointer.type.addrspace))


@intrinsic
def _advance(typing: Any, pointer: Any, elements: Any) -> Typed:
    kind = elements if isinstance(elements, Vector) else types.int64

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.gep(args[0], [emit_convert(builder, args[1], kind, types.int64)])

    return pointer(pointer, kind), emit


@intrinsic
def _read(typing: Any, pointer: Any) -> Typed:
    return pointer.element(pointer), lambda _, builder, __, args: builder.load(args[0])


@intrinsic
def _write(typing: Any, pointer: Any, value: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        builder.store(emit_convert(builder, args[1], value, pointer.element), args[0])

    return types.void(pointer, value), emit


def _on_pointers(operation: Callable[..., Any], body: Callable[..., Any]) -> None:
    def select(*arguments: Any) -> Callable[..., Any] | None:
        return body if isinstance(arguments[0], PointerType) else None

    overload(operation, target="spirv", strict=False)(select)


_on_pointers(operator.add, lambda pointer, elements: _advance(pointer, elements))
_on_pointers(operator.iadd, lambda pointer, elements: _advance(pointer, elements))
_on_pointers(operator.getitem, lambda pointer, index: _read(_advance(pointer, index)))
_on_pointers(
    operator.setitem, lambda pointer, index, value: _write(_advance(pointer, index), value)
)


@intrinsic
def pointer_to(typing: Any, element: Any, pointer: Any) -> Typed:
    """The same address with another element type. Indexing it assumes that type's alignment."""
    result = PointerType(element.instance_type, pointer.space)
    return result(element, pointer), lambda context, builder, _, args: builder.bitcast(
        args[1], context.get_value_type(result)
    )


@intrinsic
def opaque(typing: Any, pointer: Any, zero: Any) -> Typed:
    """The same pointer, given a 0 that no compiler can foresee. Any other number gives null.

    Intel's compiler then puts constant offsets from it into the loads and stores. Otherwise it
    takes the address apart, and spends an addition of 64 bits on each.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        is_zero = builder.icmp_signed("==", args[1], INT32(0))
        return builder.select(is_zero, args[0], args[0].type(None))

    return pointer(pointer, types.int32), emit


@intrinsic
def address_of(typing: Any, pointer: Any) -> Typed:
    return types.int64(pointer), lambda _, builder, __, args: builder.ptrtoint(args[0], INT64)


@intrinsic
def load_pointer(typing: Any, pointer: Any) -> Typed:
    """Read an address as a pointer, not an integer, so that the driver sees the indirection."""
    return PointerType(types.uint8)(pointer), lambda _, builder, __, args: builder.load(
        _cast(builder, args[0], BYTE.as_pointer(GLOBAL))
    )


@intrinsic
def load(typing: Any, element: Any, pointer: Any) -> Typed:
    """Read an `element` from any address, aligned or not."""
    result = element.instance_type
    return result(element, pointer), lambda context, builder, _, args: builder.load(
        _cast(builder, args[1], context.get_value_type(result)), align=1
    )


@intrinsic
def load_volatile(typing: Any, pointer: Any) -> Typed:
    """A volatile read. It is kept even if unused, and is never vectorised into a slow gather."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        loaded = builder.load(args[0])
        loaded.__class__ = _VolatileLoad
        return loaded

    return pointer.element(pointer), emit


@intrinsic
def load_aligned(typing: Any, element: Any, pointer: Any) -> Typed:
    """Read a vector that is aligned to 16 bytes, which is the most that a plan can promise."""
    result = element.instance_type
    return result(element, pointer), lambda context, builder, _, args: builder.load(
        _cast(builder, args[1], context.get_value_type(result)), align=16
    )


@intrinsic
def store(typing: Any, pointer: Any, value: Any) -> Typed:
    """Write `value` to any address, aligned or not."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        builder.store(args[1], _cast(builder, args[0], args[1].type), align=1)

    return types.void(pointer, value), emit


@intrinsic
def store_past_cache(typing: Any, pointer: Any, vector: Any) -> Typed:
    """A non-temporal store of an aligned vector, which does not first read its cache line."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        written = builder.store(args[1], _cast(builder, args[0], args[1].type), align=vector.nbytes)
        written.set_metadata("nontemporal", builder.module.add_metadata([INT32(1)]))

    return types.void(pointer, vector), emit


@intrinsic
def transpose_square(
    typing: Any, row: Any, to: Any, to_stride: Any, source: Any, stride: Any
) -> Typed:
    """Copy a square of vectors of type `row`, transposed. Each round interleaves two halves."""
    vector = row.instance_type
    side, half = vector.lanes, vector.lanes // 2
    shuffles = [[first + n // 2 + n % 2 * side for n in range(side)] for first in (0, half)]
    masks = [ir.Constant(ir.VectorType(INT32, side), lanes) for lanes in shuffles]

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        def addresses(start: ir.Value, step: ir.Value) -> list[ir.Value]:
            starts = [builder.gep(start, [builder.mul(step, INT64(n))]) for n in range(side)]
            return [_cast(builder, start, vector.llvm) for start in starts]

        rows = [builder.load(address, align=1) for address in addresses(*args[3:])]
        for _ in range(side.bit_length() - 1):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(*pair, mask) for pair in pairs for mask in masks]
        for address, value in zip(addresses(*args[1:3]), rows, strict=True):
            builder.store(value, address, align=1)

    return types.void(row, to, types.int64, source, types.int64), emit


@intrinsic
def prefetch_line(typing: Any, pointer: Any) -> Typed:
    """Start loading a line into the cache. This is only a hint, and cannot fault.

    OpenCL's prefetch is a call into the runtime, which spills every vector. So the module imports
    LLVM's, which a CPU's driver compiles to one instruction. No GPU kernel may use this.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        for_reading, into_every_level, of_data = INT32(0), INT32(3), INT32(1)
        operands = [_cast(builder, args[0], BYTE), for_reading, into_every_level, of_data]
        call_builtin(builder, f"{HIDDEN_INTRINSIC}prefetch.p{GLOBAL}", ir.VoidType(), operands)

    return types.void(pointer), emit


@device_function
def prefetch(start: Bytes, nbytes: int) -> None:
    for at in range(-(address_of(start) & CACHE_LINE_BYTES - 1), nbytes, CACHE_LINE_BYTES):
        prefetch_line(start + at)


@device_function
def prefetch_next_line(cursor: Pointer) -> None:
    """For a loop that writes to more streams than the hardware prefetcher can follow."""
    prefetch_line(pointer_to(types.uint8, cursor) + CACHE_LINE_BYTES)


@cache
def accessors(kind: Vector, aligned: bool) -> tuple[Callable[..., Value], Callable[..., None]]:
    """Make `read(address)` and `write(address, value)`. Only a CPU is fast without alignment."""

    @device_function
    def write(address: Bytes, value: Value) -> None:
        if aligned:
            pointer_to(kind, address)[0] = value
        else:
            store(address, convert(value, kind))

    read = device_function(lambda at: pointer_to(kind, at)[0] if aligned else load(kind, at))
    return read, write


def local_array(name: str, element: Any, length: int) -> Callable[[], Any]:
    """Declare an array that a group shares; a kernel calls the result to get its pointer.

    It is static because dpctl 0.17 cannot pass local memory as an argument. All the calls in one
    kernel give the same array, so no two arrays of a kernel may share a name.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        array = ir.ArrayType(context.get_value_type(element), length)
        variable = ir.GlobalVariable(builder.module, array, name, addrspace=LOCAL)
        variable.linkage, variable.align = "linkonce_odr", 16
        variable.initializer = ir.Constant(array, ir.Undefined)
        return _cast(builder, variable, array.element)

    return intrinsic(lambda typing: (PointerType(element, LOCAL)(), emit))


def private_array(element: Any, length: int) -> Callable[[], Any]:
    """Declare an array in private memory; a kernel calls the result to get its pointer."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        array = ir.ArrayType(context.get_value_type(element), length)
        with builder.goto_entry_block():
            variable = builder.alloca(array)
        variable.align = CACHE_LINE_BYTES
        return _cast(builder, variable, array.element)

    return intrinsic(lambda typing: (PointerType(element, PRIVATE)(), emit))
