"""How a CPU core puts values in order of their leading digit.

The digit is fitted to the values at hand, so that it tells them apart whatever their range. Digits
are worked out a vector at a time, which leaves little for the scalar loops that count and move.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numba.core.types import int64, uint32, uint64

from kernels.common.ranks import Order, bits_of, ranker, ranks_of
from kernels.intrinsics.integers import bit_length
from kernels.intrinsics.memory import load, prefetch_next_line, private_array, store
from kernels.intrinsics.types import Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, max_of_lanes, min_of_lanes, or_lanes

# With at most this many bits, the cursors and the lines that they write to fit the L2 cache.
MOST_DIGIT_BITS = 11
MOST_DIGITS = 1 << MOST_DIGIT_BITS
LEAST_DIGIT_BITS = 6
LANES = 8
_CHUNK = 256

private_counters = private_array(int64, MOST_DIGITS)
_chunk_digits, _Digits = private_array(uint32, _CHUNK), Vector("uint32", LANES)


class Scale(NamedTuple):
    """Maps ranks to offsets in the same order. A digit is an offset's bits from `shift` up.

    Floats leave a vast range of tiny magnitudes unused, so the empty gap around zero is closed. The
    ranks -9, -7, 0, 50 and 51 give a gap from -6 to 49, and the offsets 0, 2, 3, 4 and 5. A rank in
    the gap or outside the scale gets the nearest offset.
    """

    lowest: int
    gap_start: int
    gap_end: int
    highest: int
    shift: int


@device_function
def _highest_offset(scale: Scale) -> int:
    return scale.gap_start - scale.lowest + scale.highest - scale.gap_end


@device_function
def bits_to_sort(scale: Scale) -> int:
    return bit_length(_highest_offset(scale)) - scale.shift


@device_function
def digit_count(scale: Scale) -> int:
    return int64(uint64(_highest_offset(scale)) >> uint64(scale.shift)) + 1


@device_function
def narrowed(scale: Scale, bits: int) -> Scale:
    """Keep at most this many leading bits."""
    shift = scale.shift + max(bits_to_sort(scale) - bits, 0)
    return Scale(scale.lowest, scale.gap_start, scale.gap_end, scale.highest, shift)


@device_function
def for_buckets(scale: Scale, buckets: int) -> Scale:
    """A digit that makes about this many buckets, unless a single digit can finish the sort."""
    if bits_to_sort(scale) <= MOST_DIGIT_BITS:
        return scale
    return narrowed(scale, min(max(bit_length(buckets), LEAST_DIGIT_BITS), MOST_DIGIT_BITS))


def _unsigned(itemsize: int, lanes: int) -> Vector:
    return Vector(f"u{ranks_of(itemsize).dtype}", lanes)


@cache
def scale_fitter(itemsize: int) -> Callable[..., Scale]:
    lanes = 32 // max(4, itemsize)
    vector, ranks, rank = bits_of(itemsize, lanes), ranks_of(itemsize), ranker(itemsize, lanes)
    unsigned = _unsigned(itemsize, lanes)

    @device_function
    def fit_scale(order: Order, values: Pointer, count: int) -> Scale:
        """The scale of at least LANES values."""
        zero = -(order.flip & 1)  # The rank of 0.0, which is -1 in descending order.
        low = high = rank(order, load(vector, values))
        # As unsigned numbers, the ranks just above zero come first, and those just below last.
        over, under = convert(low - zero - 1, unsigned), convert(low - zero, unsigned)
        for at in range(lanes, count, lanes):
            ranked = rank(order, load(vector, values + min(at, count - lanes)))
            low, high = min(low, ranked), max(high, ranked)
            over = min(over, convert(ranked - zero - 1, unsigned))
            under = max(under, convert(ranked - zero, unsigned))
        lowest, highest = convert(min_of_lanes(low), int64), convert(max_of_lanes(high), int64)
        next_below = convert(convert(max_of_lanes(under), ranks) + zero, int64)
        next_above = convert(convert(min_of_lanes(over), ranks) + zero + 1, int64)
        return Scale(
            lowest,
            next_below + 1 if lowest < zero else lowest,
            next_above - 1 if highest > zero else highest,
            highest,
            0,
        )

    return fit_scale


@cache
def digit_finder(itemsize: int, lanes: int = 1) -> Callable[..., Value]:
    rank, unsigned, digits = (
        ranker(itemsize, lanes),
        _unsigned(itemsize, lanes),
        _unsigned(4, lanes),
    )

    @device_function
    def digit_of(order: Order, scale: Scale, value: Value) -> Value:
        ranked = rank(order, value)
        below = min(max(ranked, scale.lowest), scale.gap_start)
        above = min(max(ranked, scale.gap_end), scale.highest)
        offset = convert(below + above - (scale.lowest + scale.gap_end), unsigned)
        return convert(offset >> scale.shift, digits)

    return digit_of


@cache
def digit_lister(itemsize: int) -> Callable[..., None]:
    vector = bits_of(itemsize, LANES)
    digit_of, digits_of = digit_finder(itemsize), digit_finder(itemsize, LANES)

    @device_function
    def list_digits(order: Order, scale: Scale, values: Pointer, count: int, out: Pointer) -> None:
        """The last vector overlaps the one before it."""
        if count < LANES:
            for at in range(count):
                out[at] = digit_of(order, scale, values[at])
            return
        for first in range(0, count, LANES):
            at = min(first, count - LANES)
            store(out + at, digits_of(order, scale, load(vector, values + at)))

    return list_digits


@device_function
def _are_alike(digits: Pointer, count: int) -> bool:
    """Whether a whole chunk has one digit, as in ordered or equal values.

    It is then counted and moved at once. Value by value, each would wait for the last one's cursor.
    """
    if count < _CHUNK or (digits[0] ^ digits[_CHUNK // 2] | digits[0] ^ digits[_CHUNK - 1]):
        return False
    differences = convert(0, _Digits)
    for at in range(0, _CHUNK, LANES):
        differences |= load(_Digits, digits + at) ^ digits[0]
    return or_lanes(differences) == 0


@cache
def digit_counter(itemsize: int) -> Callable[..., None]:
    list_digits = digit_lister(itemsize)

    @device_function
    def count_digits(order: Order, scale: Scale, values: Pointer, count: int, out: Pointer) -> None:
        digits = _chunk_digits()
        for digit in range(digit_count(scale)):
            out[digit] = 0
        for first in range(0, count, _CHUNK):
            size = min(_CHUNK, count - first)
            list_digits(order, scale, values + first, size, digits)
            if _are_alike(digits, size):
                out[digits[0]] += size
                continue
            for at in range(size):
                out[digits[at]] += 1

    return count_digits


@device_function
def append(to: Pointer, cursor: Pointer, value: Value) -> int:
    """Store a value at its digit's cursor, advance that, and return the value's place."""
    place = cursor[0]
    cursor[0], to[place] = place + 1, value
    prefetch_next_line(to + place)
    return place


@cache
def value_mover(itemsize: int, position_at: Callable[[Any, int], int]) -> Callable[..., None]:
    """`position_at(positions, at)` gives the position of the source's value `at`."""
    vector, list_digits = bits_of(itemsize, LANES), digit_lister(itemsize)

    @device_function
    def move_values(
        order: Order, scale: Scale, source: Any, to: Any, count: int, cursors: Pointer
    ) -> None:
        """Move each value to its digit's cursor, and advance that."""
        (values, positions), (moved, moved_positions, has_positions) = source, to
        digits = _chunk_digits()
        for first in range(0, count, _CHUNK):
            size = min(_CHUNK, count - first)
            list_digits(order, scale, values + first, size, digits)
            chunk = values + first
            if _are_alike(digits, size):
                start = cursors[digits[0]]
                cursors[digits[0]] = start + _CHUNK
                for at in range(0, _CHUNK, LANES):
                    store(moved + (start + at), load(vector, chunk + at))
                for at in range(_CHUNK if has_positions else 0):
                    moved_positions[start + at] = position_at(positions, first + at)
                continue
            for at in range(0 if has_positions else size):
                append(moved, cursors + digits[at], chunk[at])
            for at in range(size if has_positions else 0):
                place = append(moved, cursors + digits[at], chunk[at])
                moved_positions[place] = position_at(positions, first + at)
                prefetch_next_line(moved_positions + place)

    return move_values
