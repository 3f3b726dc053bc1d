"""Folds for means whose sum could overflow their dtype, where there may be no wider dtype."""

from typing import NamedTuple

import numpy as np
from numba.core.types import int64

from kernels.intrinsics.integers import below, divide
from kernels.intrinsics.memory import accessors
from kernels.intrinsics.types import Bytes, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, halves, pair, where
from kernels.ops.scatter.folds import Arithmetic, Fold
from kernels.ops.scatter.rows import Rows, along, cell_row

# Terms of at least 2**LARGE_BITS are divided by that and summed apart, so neither sum overflows.
LARGE_BITS = 64
_LARGE, _PER_LARGE = 2.0**LARGE_BITS, 2.0**-LARGE_BITS
_SCALED_MAX = float(np.finfo("float32").max) * _PER_LARGE
_Word = Vector("int64")
# The long division goes by digits of this size. A remainder, which is below the count, must fit in
# 64 bits together with one digit.
_DIGIT_BITS = 16
_DIGIT_MASK = (1 << _DIGIT_BITS) - 1


@device_function
def _by_size(term: Value) -> Value:
    """The state of one term. The half that it does not use gets -0.0, the identity of a sum."""
    is_large = (term >= _LARGE) | (term <= -_LARGE)
    return pair(where(is_large, -0.0, term), where(is_large, term * _PER_LARGE, -0.0))


def float_mean(sums: Fold, dtype: str) -> Fold:
    """Make a mean from a GPU's fold for float32 sums.

    A state is a pair: the sum of the small terms, and the scaled sum of the large ones.
    """
    term, lift_term = sums.state, sums.lift
    number = Vector(dtype, term.lanes)
    (read, write), nbytes = accessors(number, aligned=True), number.nbytes

    @device_function
    def lift(rows: Rows, options: Arithmetic, row: Bytes, position: int, column: int) -> Value:
        return _by_size(lift_term(rows, options, row, position, column))

    @device_function
    def finish(
        rows: Rows, options: Arithmetic, cell: int, column: int, total: Value, count: int
    ) -> None:
        address = cell_row(rows, cell) + column * nbytes
        if options.include_self:
            total = _by_size(convert(read(address), term)) + total
        small, large = halves(total)
        is_large = large != 0
        mean = (large + where(is_large, small * _PER_LARGE, small)) / (count + options.include_self)
        # Rounding can carry a mean of finite terms just past the largest float. Only a finite mean,
        # for which `mean - mean == 0`, is clamped.
        clamped = where(
            mean > _SCALED_MAX, _SCALED_MAX, where(mean < -_SCALED_MAX, -_SCALED_MAX, mean)
        )
        write(address, where(is_large, where(mean - mean == 0, clamped, mean) * _LARGE, mean))

    combine = device_function(lambda options, old, new: old + new)
    return Fold(Arithmetic, Vector("float32", 2 * term.lanes), lift, combine, finish)


class IntegerMean(NamedTuple):
    include_self: int
    old_is_signed: int
    updates_are_signed: int


@device_function
def _extended(word: Value, is_signed: int) -> Value:
    """Extend a word to 128 bits, by its sign or by zeros."""
    return pair(word, word >> 63 & -is_signed)


@device_function
def _words(total: Value) -> tuple[int, int]:
    low, high = halves(total)
    return convert(low, int64), convert(high, int64)


@device_function
def _add_with_carry(options: IntegerMean, old: Value, new: Value) -> Value:
    low, high = _words(old + new)
    return pair(convert(low, _Word), convert(high + below(low, _words(old)[0]), _Word))


@device_function
def _floor_quotient(total: Value, count: int) -> int:
    """Long division, for a quotient that fits 64 bits.

    A negative total is complemented before the division and after it, which rounds down.
    """
    low, high = _words(total)
    signs = high >> 63
    low, rest, quotient = low ^ signs, high ^ signs, 0
    for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
        digit, rest = divide(rest << _DIGIT_BITS | low >> shift & _DIGIT_MASK, count)
        quotient = quotient << _DIGIT_BITS | digit
    return quotient ^ signs


def integer_mean() -> Fold:
    """The mean of int64 or uint64. A state is a sum of 128 bits, with its low word first."""
    read, write = accessors(_Word, aligned=True)

    @device_function
    def lift(rows: Rows, options: IntegerMean, row: Bytes, position: int, column: int) -> Value:
        return _extended(read(along(rows, row, column * 8)), options.updates_are_signed)

    @device_function
    def finish(
        rows: Rows, options: IntegerMean, cell: int, column: int, total: Value, count: int
    ) -> None:
        address = cell_row(rows, cell) + column * 8
        if options.include_self:
            total = _add_with_carry(options, _extended(read(address), options.old_is_signed), total)
        write(address, _floor_quotient(total, count + options.include_self))

    return Fold(IntegerMean, Vector("int64", 2), lift, _add_with_carry, finish)
