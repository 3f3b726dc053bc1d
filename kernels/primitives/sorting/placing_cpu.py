"""One step of a CPU core's sort: move a range of values so that they are nearly in order.

`source` is a pair of pointers, to values and to their positions. `to` is such a pair, and a flag
that says whether there are positions.
"""

from collections.abc import Callable
from typing import Any

from numba.core.types import int32, int64, uint8, uint32

from kernels.common.ranks import Order, ranker, ranks_of
from kernels.intrinsics.integers import bit_length
from kernels.intrinsics.memory import load, load_volatile, private_array, store
from kernels.intrinsics.types import Pointer, Vector, device_function
from kernels.intrinsics.vectors import convert, where
from kernels.primitives.sorting.digits_cpu import (
    MOST_DIGIT_BITS,
    MOST_DIGITS,
    Scale,
    bits_to_sort,
    digit_count,
    digit_counter,
    digit_lister,
    narrowed,
    private_counters,
    value_mover,
)

# Up to this many values, comparing every pair is quickest. Measured on an AMD EPYC (Zen 3).
FEW = 112
assert FEW in range(16, 256, 16)  # `sort_few` moves whole vectors, and counts ties in bytes.
# A tag is a digit above a place.
_PLACE_BITS = 32 - MOST_DIGIT_BITS
MOST_TAGS = 1 << _PLACE_BITS
_two_histograms = private_array(uint32, 2 * MOST_DIGITS)
_private_ties, _Ties = private_array(uint8, FEW), Vector("uint8", 16)


def few_sorter(itemsize: int) -> Callable[..., None]:
    lanes = 64 // max(4, itemsize)
    rank, vector = ranker(itemsize), ranks_of(itemsize, lanes)
    private_ranks, private_places = (private_array(ranks_of(itemsize), FEW) for _ in range(2))

    @device_function
    def sort_few(order: Order, source: Any, to: Any, count: int) -> None:
        """A value's place is the number of lower ones, plus that of equal ones before it."""
        (values, positions), (moved, moved_positions, has_positions) = source, to
        ranks, places, ties = private_ranks(), private_places(), _private_ties()
        for at in range(count):
            ranks[at] = rank(order, values[at])
        for first in range(0, count, lanes):
            own, lower = load(vector, ranks + first), convert(0, vector)
            for other in range(count):
                lower -= where(own > ranks[other], convert(-1, vector), 0)
            store(places + first, lower)
        for first in range(0, count, 16):
            store(ties + first, convert(0, _Ties))
        for at in range(count):
            tied = ties + places[at]
            place = convert(places[at], int64) + int64(tied[0])
            moved[place], tied[0] = values[at], tied[0] + 1
            if has_positions:
                moved_positions[place] = positions[at]

    return sort_few


@device_function
def _to_cursors(counts: Pointer, digits: int) -> None:
    before = 0
    for digit in range(digits):
        counts[digit], before = before, before + int64(counts[digit])


@device_function
def _listed(positions: Pointer, at: int) -> int:
    return positions[at]


def one_digit_placer(itemsize: int) -> Callable[..., None]:
    count_digits, move = digit_counter(itemsize), value_mover(itemsize, _listed)

    @device_function
    def place_by_one_digit(order: Order, scale: Scale, source: Any, to: Any, count: int) -> None:
        cursors = private_counters()
        count_digits(order, scale, source[0], count, cursors)
        _to_cursors(cursors, digit_count(scale))
        move(order, scale, source, to, count, cursors)

    return place_by_one_digit


@device_function
def widest_digit(count: int) -> int:
    """The bits of a digit whose counters cost no more than the values do."""
    return min(bit_length(count + (count >> 1)) - 1, MOST_DIGIT_BITS)


def two_digit_placer(itemsize: int) -> Callable[..., Scale]:
    list_digits = digit_lister(itemsize)

    @device_function
    def place_by_two_digits(
        order: Order, scale: Scale, source: Any, to: Any, count: int, scratch: Pointer
    ) -> Scale:
        """For a range that fits the cache. Returns the scale of both digits together.

        The lower digit only orders tags, so that each value and position moves once.
        """
        (values, positions), (moved, moved_positions, has_positions) = source, to
        scale = narrowed(scale, 2 * widest_digit(count))
        low_bits = int32(bits_to_sort(scale) >> 1)
        digits, tags, low_mask = scratch, scratch + count, (1 << low_bits) - 1
        lows = _two_histograms()
        highs, high_digits = lows + (low_mask + 1), (digit_count(scale) - 1 >> low_bits) + 1
        for digit in range(low_mask + 1 + high_digits):
            lows[digit] = 0
        list_digits(order, scale, values, count, digits)
        for at in range(count):
            both = int64(digits[at])
            lows[both & low_mask] += 1
            highs[both >> low_bits] += 1
        _to_cursors(lows, low_mask + 1)
        _to_cursors(highs, high_digits)
        for at in range(count):
            both = int64(digits[at])
            cursor = lows + (both & low_mask)
            place = int64(cursor[0])
            tags[place], cursor[0] = both >> low_bits << _PLACE_BITS | at, place + 1
        origins = digits
        for at in range(count):
            tag = int64(tags[at])
            cursor = highs + (tag >> _PLACE_BITS)
            place = int64(cursor[0])
            cursor[0], origins[place] = place + 1, tag & MOST_TAGS - 1
        for at in range(count):
            moved[at] = load_volatile(values + origins[at])
        for at in range(count if has_positions else 0):
            moved_positions[at] = load_volatile(positions + origins[at])
        return scale

    return place_by_two_digits
