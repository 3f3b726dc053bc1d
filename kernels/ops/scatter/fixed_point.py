"""Reproducible sums of float32 and float16 by atomics: integer addition is associative.

One pass finds each element's peak, the largest exponent among its updates. The next adds each
update as an integer of `precision` bits at that peak. Where updates are so many that those which
round away could matter, the small ones go to a second sum, `fine_bits` bits finer.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int64

from kernels.intrinsics.types import Int32s, Int64s, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, pair, reinterpret, where
from kernels.ops.scatter.atomics import MAXIMUM, NoOptions, atomic_pass_gpu, if_higher, summation
from kernels.ops.scatter.finalize import finalize_any
from kernels.ops.scatter.folds import Arithmetic, arithmetic
from kernels.ops.scatter.means import LARGE_BITS, float_mean
from kernels.ops.scatter.rows import Rows

_Single, _Bits = Vector("float32"), Vector("int32")
_FRACTION_BITS, _BIAS, _SIGN = 23, 127, -(1 << 31)
_FRACTION, _INFINITY, _NAN = (1 << _FRACTION_BITS) - 1, 0x7F800000, 0x7FC00000
# A peak is 0 with no update, then these, or else one more than a biased exponent.
_ONLY_NEGATIVE_ZEROS, _NOT_FINITE = 1, 256
# Such an element's sum counts its infinities of each sign. A NaN is one of both.
_ONE_POSITIVE, _ONE_NEGATIVE = 1, 1 << 32


class FixedPoint(NamedTuple):
    arithmetic: Arithmetic
    exponents: Int32s
    sums: Int64s
    counts: Int32s  # for each cell, with a mean
    precision: int
    fine_bits: int
    fine_offset: int  # from an element's sum to its second, or 0


@device_function
def _peak(bits: int) -> int:
    return max(bits >> _FRACTION_BITS & 0xFF, 1) + 1


@device_function
def _signed_bits(rows: Rows, update: Value) -> int:
    return convert(reinterpret(convert(update, _Single), _Bits) ^ (rows.sign & _SIGN), int64)


@device_function
def _from_bits(bits: int) -> Value:
    return reinterpret(convert(bits, _Bits), _Single)


@device_function
def _power_of_two(exponent: int) -> Value:
    return _from_bits(exponent + _BIAS << _FRACTION_BITS)


@device_function
def _as_integer(options: FixedPoint, bits: int, peak: int, place: int) -> tuple[int, int]:
    """The sum that an update goes to, and what it adds there."""
    magnitude = bits & ~_SIGN
    if peak == _NOT_FINITE:
        if magnitude > _INFINITY:
            return place, _ONE_POSITIVE + _ONE_NEGATIVE
        return place, (magnitude == _INFINITY) * (_ONE_NEGATIVE if bits < 0 else _ONE_POSITIVE)
    digits = magnitude & _FRACTION | int64(magnitude > _FRACTION) << _FRACTION_BITS
    below_peak = max(peak - _peak(bits), 0)
    if options.fine_offset and below_peak >= options.fine_bits:
        place, below_peak = place + options.fine_offset, below_peak - options.fine_bits
    doubled = digits << options.precision - _FRACTION_BITS >> min(below_peak, 63)
    rounded = doubled + 1 >> 1
    return place, -rounded if bits < 0 else rounded


@device_function
def _as_float(options: FixedPoint, peak: int, place: int, halvings: int) -> Value:
    whole = options.sums[place]
    if peak == _ONLY_NEGATIVE_ZEROS:
        return _from_bits(_SIGN)
    if peak == _NOT_FINITE:
        positive, negative = whole & (_ONE_NEGATIVE - 1), whole >> 32
        return _from_bits(_NAN if positive and negative else _INFINITY | (_SIGN if negative else 0))
    total = convert(whole, _Single)
    if options.fine_offset:
        total += convert(options.sums[place + options.fine_offset], _Single) * _power_of_two(
            -options.fine_bits
        )
    return total * _power_of_two(1 - options.precision) * _power_of_two(peak - 1 - _BIAS - halvings)


def fixed_point_sum(dtype: str) -> tuple[Callable[..., None], ...]:
    """The kernels that find the exponents, add, and finalize."""
    number, sums = Vector(dtype), arithmetic("add", dtype, "float32")
    finish_sum, finish_mean = sums.finish, float_mean(sums, dtype).finish

    @device_function
    def peak(
        rows: Rows, options: NoOptions, update: Value, known: int, position: int, place: int
    ) -> Any:
        bits = _signed_bits(rows, update)
        return place, if_higher(_ONLY_NEGATIVE_ZEROS if bits == _SIGN else _peak(bits), known)

    @device_function
    def term(
        rows: Rows, options: FixedPoint, update: Value, known: int, position: int, place: int
    ) -> Any:
        return _as_integer(options, _signed_bits(rows, update), known, place)

    @device_function
    def finalize(rows: Rows, options: FixedPoint, cell: int, column: int, place: int) -> None:
        peak = int64(options.exponents[place])
        if peak and options.arithmetic.mean:
            is_large = peak > _BIAS + LARGE_BITS
            total = _as_float(options, peak, place, LARGE_BITS * is_large)
            parts = pair(where(is_large, -0.0, total), where(is_large, total, -0.0))
            finish_mean(rows, options.arithmetic, cell, column, parts, options.counts[cell])
        elif peak:
            total = _as_float(options, peak, place, 0)
            finish_sum(rows, options.arithmetic, cell, column, total, 0)

    return (
        atomic_pass_gpu(MAXIMUM, number, NoOptions, peak, reads_known=True),
        atomic_pass_gpu(summation("int64"), number, FixedPoint, term, reads_known=True),
        finalize_any(number.nbytes, FixedPoint, finalize),
    )
