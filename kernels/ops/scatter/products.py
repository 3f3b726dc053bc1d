"""Folds for products of floats, which neither overflow nor underflow on the way.

The state is a wide float: a significand of magnitude 1 to 2, and an exponent of 64 bits. Only the
finished product is brought back into the range of its dtype.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numba.core.types import int64

from kernels.intrinsics.memory import accessors
from kernels.intrinsics.types import Bytes, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, halves, pair, reinterpret, where
from kernels.ops.scatter.folds import Arithmetic, Fold
from kernels.ops.scatter.rows import Rows, along, cell_row

# A wide float stores its significand's bits XORed with those of 1.0, so that all zeros mean 1.
_Wide, _Word = Vector("int64", 2), Vector("int64")
# Scaling by this power of two makes every subnormal float normal.
_SUBNORMAL_BITS = 64
_SUBNORMAL_SCALE = 2.0**_SUBNORMAL_BITS


class _WideFloats(NamedTuple):
    """The device functions on the wide floats of one dtype."""

    widened: Callable[[Value], Value]  # This turns a float into a wide float.
    narrowed: Callable[[Value], Value]  # This turns it back.
    times: Callable[[Value, Value], Value]
    plus: Callable[[Value, Value, int], Value]  # (left, right, sign) gives `left + sign * right`.


@cache
def _wide_floats(dtype: str) -> _WideFloats:
    kind, info = Vector(dtype), np.finfo(dtype)
    bits_kind = Vector(f"int{info.bits}")
    fraction_bits, bias = int(info.nmant), int(info.maxexp) - 1
    field_mask, one = 2 * bias + 1, bias << fraction_bits

    @device_function
    def bits_of(value: Value) -> int:
        return convert(reinterpret(value, bits_kind), int64)

    @device_function
    def from_bits(bits: int) -> Value:
        return reinterpret(convert(bits, bits_kind), kind)

    @device_function
    def packed(value: Value, exponent: int) -> Value:
        """`value * 2**exponent` as a wide float. The value must not be subnormal.

        Its exponent field moves to the wide exponent. Zeros, infinities and NaNs keep their bits.
        """
        bits = bits_of(value)
        field = bits >> fraction_bits & field_mask
        excess = (field - bias) * (0 < field < field_mask)
        return pair(convert((bits - (excess << fraction_bits)) ^ one, _Word), exponent + excess)

    @device_function
    def unpacked(wide: Value) -> tuple[Value, int]:
        bits, exponent = halves(wide)
        return from_bits(bits ^ one), convert(exponent, int64)

    @device_function
    def scaled(significand: Value, exponent: int) -> Value:
        """Scale in two steps. The first is exact, so that a subnormal result is rounded once."""
        clamped = min(max(exponent, 2 - 2 * bias), 2 * bias - 2)
        first = from_bits(((clamped >> 1) + bias) << fraction_bits)
        return significand * first * from_bits((clamped - (clamped >> 1) + bias) << fraction_bits)

    @device_function
    def widened(value: Value) -> Value:
        is_subnormal = bits_of(value) >> fraction_bits & field_mask == 0
        normal = where(is_subnormal, value * _SUBNORMAL_SCALE, value)
        return packed(normal, -_SUBNORMAL_BITS * is_subnormal)

    @device_function
    def times(left: Value, right: Value) -> Value:
        (a, a_exponent), (b, b_exponent) = unpacked(left), unpacked(right)
        return packed(a * b, a_exponent + b_exponent)

    @device_function
    def plus(left: Value, right: Value, sign: int) -> Value:
        """Add at the larger exponent. A zero's exponent means nothing, so it takes the other's."""
        (a, a_exponent), (b, b_exponent) = unpacked(left), unpacked(right)
        if bits_of(a) >> fraction_bits & field_mask == 0:
            a_exponent = b_exponent
        if bits_of(b) >> fraction_bits & field_mask == 0:
            b_exponent = a_exponent
        top = max(a_exponent, b_exponent)
        a = a * from_bits((max(a_exponent - top, 1 - bias) + bias) << fraction_bits)
        b = b * from_bits((max(b_exponent - top, 1 - bias) + bias) << fraction_bits)
        return packed(a + b * sign, top)

    return _WideFloats(widened, device_function(lambda wide: scaled(*unpacked(wide))), times, plus)


def _product(
    state: Vector,
    nbytes: int,
    read: Callable[[Bytes], Value],
    times: Callable[[Value, Value], Value],
    write: Callable[[Bytes, Value], None],
) -> Fold:
    @device_function
    def lift(rows: Rows, options: Arithmetic, row: Bytes, position: int, column: int) -> Value:
        return read(along(rows, row, column * nbytes))

    @device_function
    def finish(
        rows: Rows, options: Arithmetic, cell: int, column: int, total: Value, count: int
    ) -> None:
        address = cell_row(rows, cell) + column * nbytes
        if options.include_self:
            total = times(read(address), total)
        write(address, total)

    combine = device_function(lambda options, old, new: times(old, new))
    return Fold(Arithmetic, state, lift, combine, finish)


def real_product(dtype: str) -> Fold:
    number, working = Vector(dtype), Vector(dtype.replace("float16", "float32"))
    widened, narrowed, times, _ = _wide_floats(working.dtype.name)
    read, write = accessors(number, aligned=True)
    return _product(
        _Wide,
        number.nbytes,
        device_function(lambda address: widened(convert(read(address), working))),
        times,
        device_function(lambda address, total: write(address, narrowed(total))),
    )


def complex_product(part_dtype: str) -> Fold:
    """The real and imaginary parts have an exponent each, so a small part survives a large one."""
    widened, narrowed, times, plus = _wide_floats(part_dtype)
    # The parts are read separately, because a complex number need not be aligned to its full size.
    part = Vector(part_dtype)
    (read_part, write_part), part_bytes = accessors(part, aligned=True), part.nbytes

    @device_function
    def read(address: Bytes) -> Value:
        return pair(widened(read_part(address)), widened(read_part(address + part_bytes)))

    @device_function
    def complex_times(left: Value, right: Value) -> Value:
        (a, b), (c, d) = halves(left), halves(right)
        return pair(plus(times(a, c), times(b, d), -1), plus(times(b, c), times(a, d), 1))

    @device_function
    def write(address: Bytes, total: Value) -> None:
        real, imaginary = halves(total)
        write_part(address, narrowed(real))
        write_part(address + part_bytes, narrowed(imaginary))

    return _product(Vector("int64", 4), 2 * part_bytes, read, complex_times, write)
