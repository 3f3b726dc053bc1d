"""Integer instructions. Python's `//` and `%` would add a zero check and a sign correction."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.types import int32, int64, uint32

from kernels.intrinsics.types import (
    INT32,
    INT64,
    Index,
    Typed,
    UnsignedIndex,
    Value,
    Vector,
    device_function,
    intrinsic,
)
from kernels.intrinsics.vectors import convert

_Product = Vector("uint64")
_BINARY = types.int64(types.int64, types.int64)


def _binary(emit: Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]) -> Callable[..., int]:
    return intrinsic(
        lambda typing, a, b: (_BINARY, lambda _, builder, __, args: emit(builder, *args))
    )


def _emit_divide_32(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.zext(builder.udiv(builder.trunc(a, INT32), builder.trunc(b, INT32)), INT64)


_divide_64 = _binary(ir.IRBuilder.udiv)
divide_32 = _binary(_emit_divide_32)


@intrinsic
def below(typing: Any, value: Any, limit: Any) -> Typed:
    """`0 <= value < limit` in one comparison."""
    signature = types.boolean(types.int64, types.int64)
    return signature, lambda _, builder, __, args: builder.icmp_unsigned("<", *args)


@intrinsic
def count_ones(typing: Any, bits: Any) -> Typed:
    return bits(bits), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def trailing_zeros(typing: Any, bits: Any) -> Typed:
    """If no bit is set, the result is the type's width."""
    return bits(bits), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def bit_length(typing: Any, value: Any) -> Typed:
    """Of an int32 or an int64, read as unsigned."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.sub(args[0].type(value.bitwidth), builder.ctlz(args[0], ir.IntType(1)(0)))

    return value(value), emit


@device_function
def divide(value: int, divisor: int) -> tuple[int, int]:
    """Unsigned divmod, in 32 bits where the operands allow: GPUs emulate the 64-bit one."""
    if (value | divisor) >> 32 == 0:
        quotient = divide_32(value, divisor)
        return quotient, int64(uint32(value - quotient * divisor))
    quotient = _divide_64(value, divisor)
    return quotient, value - quotient * divisor


@device_function
def reciprocal(divisor: int) -> int:
    """For `divide_small`: a shift, above a multiplier of 16 bits. The divisor is at most 2^15."""
    shift = 15 + bit_length(int32(divisor - 1))
    return int32(shift << 16 | divide_32((1 << shift) - 1, divisor) + 1)


@device_function
def divide_small(value: int, divisor: int, inverse: int) -> tuple[int, int]:
    """divmod of a value below 2^15, given `reciprocal(divisor)`. Its products fit 32 bits."""
    quotient = convert(value, UnsignedIndex) * (inverse & 0xFFFF) >> (inverse >> 16)
    return convert(quotient, int64), convert(value - quotient * divisor, int64)


@device_function
def magic_of(divisor: int) -> int:
    """For `divide_by_magic`: a shift, above a multiplier of 32 bits. The host can make it too."""
    shift = int64(bit_length(int32(divisor - 1)))
    return shift << 32 | _divide_64((1 << 31 + shift) - 1, divisor) + 1


@device_function
def divide_by_magic(value: Value, magic: int) -> Value:
    """The quotient of an Index that is not negative, given the divisor's `magic_of`."""
    doubled, multiplier = convert(value * 2, UnsignedIndex), convert(magic, UnsignedIndex)
    high = convert(convert(doubled, _Product) * convert(multiplier, _Product) >> 32, UnsignedIndex)
    return convert(high >> (magic >> 32), Index)


def _emit_select(builder: ir.IRBuilder, condition: ir.Value, chosen: Any, other: Any) -> ir.Value:
    if not isinstance(chosen.type, ir.Aggregate):
        return builder.select(condition, chosen, other)
    for at in range(len(chosen.type)):
        fields = (builder.extract_value(record, at) for record in (chosen, other))
        other = builder.insert_value(other, _emit_select(builder, condition, *fields), at)
    return other


@intrinsic
def pick(typing: Any, members: Any, index: Any) -> Typed:
    """`members[index]` by selects. numba's switch translates to invalid SPIR-V."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        picked = builder.extract_value(args[0], 0)
        for at in range(1, len(members)):
            matches = builder.icmp_signed("==", args[1], INT64(at))
            picked = _emit_select(builder, matches, builder.extract_value(args[0], at), picked)
        return picked

    return members.dtype(members, types.int64), emit
