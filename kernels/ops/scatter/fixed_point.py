"""Reproducible sums of float32 and float16 by atomics, which add the updates as integers.

Integer addition is associative, so the order in which the atomics land makes no difference.

1. One pass finds the largest exponent among each element's updates. Call it E.
2. The next rounds each update to an integer, in units of `2**(E + 1 - precision)`, and adds it to
   an int64. The integer has at most `precision` bits, which the host chooses so that the sum
   cannot overflow.
3. The last pass converts each sum back to a float, and folds it into the result.

With very many updates `precision` is low, and what the small ones lose to rounding could add up.
Each element then has a second sum, whose unit is `fine_bits` bits smaller. It takes the updates
that are too small for the first sum to hold exactly.

An element with an infinity or a NaN among its updates uses its sum to count those instead.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int32, int64

from kernels.intrinsics.types import Int32s, Int64s, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, pair, reinterpret, where
from kernels.ops.scatter.atomics import MAXIMUM, atomic_pass_gpu, if_higher, summation
from kernels.ops.scatter.finalize import finalize_any
from kernels.ops.scatter.folds import Arithmetic, arithmetic
from kernels.ops.scatter.means import LARGE_BITS, float_mean
from kernels.ops.scatter.rows import NoOptions, Rows

_Float32, _Bits, _Sum = Vector("float32"), Vector("int32"), Vector("int64")
_FRACTION_BITS, _BIAS, _SIGN = 23, 127, -(1 << 31)
_FRACTION, _INFINITY, _NAN = (1 << _FRACTION_BITS) - 1, 0x7F800000, 0x7FC00000
# Exponents are stored as codes, of which an element keeps the highest. 0 means no update, and 1 is
# for -0.0. Every other code is a biased exponent plus 1, which is 256 for an infinity or a NaN.
_ONLY_NEGATIVE_ZEROS, _NOT_FINITE = 1, 256
# The two halves of a sum count the infinities of each sign. A NaN counts as one of each.
_ONE_POSITIVE, _ONE_NEGATIVE = 1, 1 << 32


class FixedPoint(NamedTuple):
    arithmetic: Arithmetic
    exponents: Int32s  # Each element's highest exponent code.
    sums: Int64s  # There is one for each element, and then perhaps a second for each.
    counts: Int32s  # Each cell's number of updates. Only a mean reads it.
    # An update with the element's largest exponent becomes an integer of this many bits.
    precision: int
    # An update whose exponent is at least this far below the largest goes to the second sum.
    fine_bits: int
    fine_offset: int  # The distance from an element's sum to its second, or 0 with none.


@device_function
def _exponent_code(bits: Value) -> Value:
    """Zeros and subnormals have the scale of the biased exponent 1."""
    return max(bits >> _FRACTION_BITS & 0xFF, 1) + 1


@device_function
def _signed_bits(rows: Rows, update: Value) -> Value:
    """The update's bits as a float32, negated for sub."""
    return reinterpret(convert(update, _Float32), _Bits) ^ (rows.sign & _SIGN)


@device_function
def _from_bits(bits: int) -> Value:
    return reinterpret(convert(bits, _Bits), _Float32)


@device_function
def _power_of_two(exponent: int) -> Value:
    return _from_bits((exponent + _BIAS) << _FRACTION_BITS)


@device_function
def _as_integer(options: FixedPoint, bits: Value, top_code: Value, place: Value) -> Any:
    """Return the place of the sum that an update goes to, and the integer to add there."""
    magnitude = bits & ~_SIGN
    if top_code == _NOT_FINITE:
        ones = where(bits < 0, convert(_ONE_NEGATIVE, _Sum), _ONE_POSITIVE)
        ones = where(magnitude > _INFINITY, _ONE_POSITIVE + _ONE_NEGATIVE, ones)
        return place, where(magnitude >= _INFINITY, ones, 0)
    significand = where(magnitude > _FRACTION, magnitude & _FRACTION | _FRACTION + 1, magnitude)
    shift = max(top_code - _exponent_code(bits), 0)
    if int32(options.fine_offset) and shift >= options.fine_bits:
        place, shift = place + options.fine_offset, shift - options.fine_bits
    # One extra bit is kept through the shift, to round to nearest with ties away from zero.
    doubled = convert(significand, _Sum) << options.precision - _FRACTION_BITS >> min(shift, 63)
    rounded = doubled + 1 >> 1
    return place, where(bits < 0, 0 - rounded, rounded)


@device_function
def _as_float(options: FixedPoint, top_code: int, place: int, halvings: int) -> Value:
    """An element's sum, divided by `2**halvings`."""
    integer_sum = options.sums[place]
    if top_code == _ONLY_NEGATIVE_ZEROS:
        return _from_bits(_SIGN)
    if top_code == _NOT_FINITE:
        positive, negative = integer_sum & (_ONE_NEGATIVE - 1), integer_sum >> 32
        return _from_bits(_NAN if positive and negative else _INFINITY | (_SIGN if negative else 0))
    total = convert(integer_sum, _Float32)
    if options.fine_offset:
        fine_sum = convert(options.sums[place + options.fine_offset], _Float32)
        total += fine_sum * _power_of_two(-options.fine_bits)
    # The unit is applied as two factors, because it may be too small for a float32 itself.
    total = total * _power_of_two(1 - options.precision)
    return total * _power_of_two(top_code - 1 - _BIAS - halvings)


def fixed_point_sum(dtype: str) -> tuple[Callable[..., None], ...]:
    """Return the kernels of the three passes: find the exponents, add, and finalize."""
    number, sums = Vector(dtype), arithmetic("add", dtype, "float32")
    finish_sum, finish_mean = sums.finish, float_mean(sums, dtype).finish

    @device_function
    def exponent_of(
        rows: Rows, options: NoOptions, update: Value, earlier: Value, position: Value, place: Value
    ) -> Any:
        bits = _signed_bits(rows, update)
        code = where(bits == _SIGN, _ONLY_NEGATIVE_ZEROS, _exponent_code(bits))
        return place, if_higher(code, earlier)

    @device_function
    def term(
        rows: Rows,
        options: FixedPoint,
        update: Value,
        earlier: Value,
        position: Value,
        place: Value,
    ) -> Any:
        return _as_integer(options, _signed_bits(rows, update), earlier, place)

    @device_function
    def finalize(rows: Rows, options: FixedPoint, cell: int, column: int, place: int) -> None:
        top_code = int64(options.exponents[place])
        if top_code and options.arithmetic.mean:
            # A mean can be finite where its sum is not, so a large sum is passed scaled down.
            is_large = top_code > _BIAS + LARGE_BITS
            total = _as_float(options, top_code, place, LARGE_BITS * is_large)
            parts = pair(where(is_large, -0.0, total), where(is_large, total, -0.0))
            finish_mean(rows, options.arithmetic, cell, column, parts, options.counts[cell])
        elif top_code:
            total = _as_float(options, top_code, place, 0)
            finish_sum(rows, options.arithmetic, cell, column, total, 0)

    return (
        atomic_pass_gpu(MAXIMUM, number, NoOptions, exponent_of, reads_earlier=True),
        atomic_pass_gpu(summation("int64"), number, FixedPoint, term, reads_earlier=True),
        finalize_any(number.nbytes, FixedPoint, finalize),
    )
