"""How a CPU's cores share a long row: they first split it into buckets, by one leading digit.

The digit is fitted to a sample, so an outlier seldom spoils it. A poor sample only costs time.
Records have few bits to sort, which the host knows. They take just these passes, from the lowest
digit up, as fitting digits to them would double the time.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from numba.core.types import int64

from kernels.common.ranks import Order, bits_of
from kernels.common.work import Work, nth_part
from kernels.intrinsics.groups import group_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import pointer_to, private_array
from kernels.intrinsics.types import Bytes, Int64s, Pointer, device_function
from kernels.primitives.sorting.digits_cpu import (
    MOST_DIGIT_BITS,
    MOST_DIGITS,
    Scale,
    append,
    digit_count,
    digit_counter,
    for_buckets,
    narrowed,
    private_counters,
    scale_fitter,
    value_mover,
)
from kernels.primitives.sorting.outputs import Outputs

_SAMPLE = 512
# A sample that fills this few of the finest buckets gets those: it has few distinct values, and a
# bucket that holds just one of them needs no more work.
_FEW_BUCKETS = _SAMPLE // 4
# Multiples of the golden ratio spread evenly, and do not keep step with a pattern in the row.
_GOLDEN_FRACTION = 40503


class Shares(NamedTuple):
    source: Bytes
    row_length: int
    in_row: int
    buckets: int  # A row should make about this many. For records, it is a power of two.
    counts: Int64s  # MOST_DIGITS for each share.


@cache
def _sampler(itemsize: int) -> Callable[..., Scale]:
    fit_scale, private_sample = scale_fitter(itemsize), private_array(bits_of(itemsize), _SAMPLE)
    count = digit_counter(itemsize)

    @device_function
    def sampled_scale(order: Order, shares: Shares, row: Pointer) -> Scale:
        sample = private_sample()
        for number in range(_SAMPLE):
            sample[number] = row[(number * _GOLDEN_FRACTION & 0xFFFF) * shares.row_length >> 16]
        scale, counts, filled = fit_scale(order, sample, _SAMPLE), private_counters(), 0
        finest = narrowed(scale, MOST_DIGIT_BITS)
        count(order, finest, sample, _SAMPLE, counts)
        for digit in range(digit_count(finest)):
            filled += counts[digit] != 0
        return for_buckets(scale, MOST_DIGITS if filled <= _FEW_BUCKETS else shares.buckets)

    return sampled_scale


def count_digits_cpu(itemsize: int) -> Callable[..., None]:
    bits, sampled_scale, count = bits_of(itemsize), _sampler(itemsize), digit_counter(itemsize)

    def kernel(shares: Shares, order: Order, work: Work) -> None:
        """Unit: shares."""
        row, share = divide(group_id(), shares.in_row)
        begin, end = nth_part(shares.row_length, share, shares.in_row)
        values = pointer_to(bits, shares.source) + row * shares.row_length
        counts = shares.counts + group_id() * MOST_DIGITS
        count(order, sampled_scale(order, shares, values), values + begin, end - begin, counts)

    return kernel


@device_function
def _set_cursors(shares: Shares, row: int, share: int, digits: int, cursors: Pointer) -> None:
    """Where the share's first value of each digit goes. Each item sums the row's counts itself."""
    totals = private_counters()
    for digit in range(digits):
        totals[digit] = 0
    for other in range(shares.in_row):
        counts = shares.counts + (row * shares.in_row + other) * MOST_DIGITS
        for digit in range(digits if other == share else 0):
            cursors[digit] = totals[digit]
        for digit in range(digits):
            totals[digit] += counts[digit]
    before = row * shares.row_length
    for digit in range(digits):
        cursors[digit], before = cursors[digit] + before, before + totals[digit]


@device_function
def _counted_from(first: int, at: int) -> int:
    return first + at


def move_values_cpu(itemsize: int) -> Callable[..., None]:
    bits, sampled_scale = bits_of(itemsize), _sampler(itemsize)
    move = value_mover(itemsize, _counted_from)

    def kernel(shares: Shares, order: Order, outputs: Outputs, starts: Int64s, work: Work) -> None:
        """Unit: shares. A row's first also writes where each of its MOST_DIGITS buckets starts."""
        row, share = divide(group_id(), shares.in_row)
        begin, end = nth_part(shares.row_length, share, shares.in_row)
        values = pointer_to(bits, shares.source) + row * shares.row_length
        scale, cursors = sampled_scale(order, shares, values), private_counters()
        digits, row_end = digit_count(scale), (row + 1) * shares.row_length
        _set_cursors(shares, row, share, digits, cursors)
        for digit in range(MOST_DIGITS if share == 0 else 0):
            starts[row * MOST_DIGITS + digit] = cursors[digit] if digit < digits else row_end
        to = (pointer_to(bits, outputs.values), outputs.positions, outputs.wants_positions)
        move(order, scale, (values + begin, begin), to, end - begin, cursors)

    return kernel


def count_records_cpu(shares: Shares, shift: int, work: Work) -> None:
    """Unit: shares of a single row."""
    begin, end = nth_part(shares.row_length, group_id(), shares.in_row)
    records, counts = pointer_to(int64, shares.source), private_counters()
    for digit in range(shares.buckets):
        counts[digit] = 0
    for at in range(begin, end):
        counts[records[at] >> shift & shares.buckets - 1] += 1
    for digit in range(shares.buckets):
        shares.counts[group_id() * MOST_DIGITS + digit] = counts[digit]


def move_records_cpu(
    shares: Shares, shift: int, position_bits: int, out: Int64s, work: Work
) -> None:
    """Unit: shares. With `position_bits`, bare cells become records on the way."""
    begin, end = nth_part(shares.row_length, group_id(), shares.in_row)
    records, cursors = pointer_to(int64, shares.source), private_counters()
    _set_cursors(shares, 0, group_id(), shares.buckets, cursors)
    position_mask = (1 << position_bits) - 1
    for at in range(begin, end):
        cursor = cursors + (records[at] >> shift & shares.buckets - 1)
        append(out, cursor, records[at] << position_bits | at & position_mask)
