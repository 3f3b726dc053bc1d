"""Products of floats that neither overflow nor vanish on the way.

A wide float is a significand and an exponent of 64 bits. Only the finished product is brought
back into the range of its dtype.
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

# The significand's bits are XORed with those of 1, so that a state of zeros is the empty product.
_Wide, _Word = Vector("int64", 2), Vector("int64")
# Scaling by this power of two makes every subnormal float normal.
_LIFT_BITS = 64
_LIFT = 2.0**_LIFT_BITS


class _WideFloats(NamedTuple):
    widened: Callable[[Value], Value]
    narrowed: Callable[[Value], Value]
    times: Callable[[Value, Value], Value]
    plus: Callable[[Value, Value, int], Value]  # the last argument is the second term's sign


@cache
def _wide_floats(dtype: str) -> _WideFloats:
    kind, facts = Vector(dtype), np.finfo(dtype)
    bits_kind = Vector(f"int{facts.bits}")
    fraction_bits, bias = int(facts.nmant), int(facts.maxexp) - 1
    field_mask, one = 2 * bias + 1, bias << fraction_bits

    @device_function
    def bits_of(value: Value) -> int:
        return convert(reinterpret(value, bits_kind), int64)

    @device_function
    def from_bits(bits: int) -> Value:
        return reinterpret(convert(bits, bits_kind), kind)

    @device_function
    def packed(value: Value, exponent: int) -> Value:
        """For a value that is not subnormal. Zeros, infinities and NaNs stay as they are."""
        bits = bits_of(value)
        field = bits >> fraction_bits & field_mask
        moved = (field - bias) * (0 < field < field_mask)
        return pair(convert(bits - (moved << fraction_bits) ^ one, _Word), exponent + moved)

    @device_function
    def unpacked(wide: Value) -> tuple[Value, int]:
        bits, exponent = halves(wide)
        return from_bits(bits ^ one), convert(exponent, int64)

    @device_function
    def scaled(significand: Value, exponent: int) -> Value:
        """In two steps, of which the first is exact, so that a subnormal result rounds once."""
        own = min(max(exponent, 2 - 2 * bias), 2 * bias - 2)
        first = from_bits((own >> 1) + bias << fraction_bits)
        return significand * first * from_bits(own - (own >> 1) + bias << fraction_bits)

    @device_function
    def widened(value: Value) -> Value:
        is_subnormal = bits_of(value) >> fraction_bits & field_mask == 0
        return packed(where(is_subnormal, value * _LIFT, value), -_LIFT_BITS * is_subnormal)

    @device_function
    def times(left: Value, right: Value) -> Value:
        (a, a_exponent), (b, b_exponent) = unpacked(left), unpacked(right)
        return packed(a * b, a_exponent + b_exponent)

    @device_function
    def plus(left: Value, right: Value, sign: int) -> Value:
        """A zero's exponent means nothing, so it must not set the scale."""
        (a, a_exponent), (b, b_exponent) = unpacked(left), unpacked(right)
        if bits_of(a) >> fraction_bits & field_mask == 0:
            a_exponent = b_exponent
        if bits_of(b) >> fraction_bits & field_mask == 0:
            b_exponent = a_exponent
        top = max(a_exponent, b_exponent)
        a = a * from_bits(max(a_exponent - top, 1 - bias) + bias << fraction_bits)
        b = b * from_bits(max(b_exponent - top, 1 - bias) + bias << fraction_bits)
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
    """Each part has its own exponent, so that a small one survives beside a large one."""
    widened, narrowed, times, plus = _wide_floats(part_dtype)
    # Part by part: a complex number need not be aligned to its whole size.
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
