"""How one CPU core sorts a row, or a bucket of one.

It puts the values in order of their leading bits, which tells nearly all of them apart. It then
looks for a value that is lower than the one before. If that is close to its place, it is inserted
there. Otherwise the run that shares its leading bits is sorted in the same way, by later bits.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int64, uint32

from kernels.common.ranks import Order, bits_of, ranker, ranks_of
from kernels.common.work import Work, group_share
from kernels.intrinsics.groups import group_id
from kernels.intrinsics.integers import divide, trailing_zeros
from kernels.intrinsics.memory import load, pointer_to, private_array
from kernels.intrinsics.types import Bytes, Int32s, Int64s, Pointer, device_function
from kernels.intrinsics.vectors import convert, lane_numbers, or_lanes, where
from kernels.primitives.rising import lower_bound
from kernels.primitives.sorting.digits_cpu import (
    LANES,
    LEAST_DIGIT_BITS,
    MOST_DIGITS,
    Scale,
    bits_to_sort,
    digit_finder,
    for_buckets,
    narrowed,
    scale_fitter,
)
from kernels.primitives.sorting.monotone_cpu import (
    DISORDER,
    FALL,
    TIE,
    copy_range,
    reverser,
    step_finder,
)
from kernels.primitives.sorting.outputs import Outputs
from kernels.primitives.sorting.placing_cpu import (
    FEW,
    few_sorter,
    one_digit_placer,
    two_digit_placer,
    widest_digit,
)

# A value is inserted if it moves past fewer than this many others. An estimate.
_INSERTION_REACH = 8
# A range that is too large for the cache is cut into buckets of this fraction of the cache.
BUCKETS_PER_CACHE = 8
# Each range that is being checked has a frame: its scale, the beginning and end of its wanted runs,
# and its own end. A run within it has at least LEAST_DIGIT_BITS - 1 bits fewer to sort.
_FRAME_WORDS = 8
_private_frames = private_array(int64, _FRAME_WORDS * (64 // (LEAST_DIGIT_BITS - 1) + 1))


class Ranges(NamedTuple):
    row_length: int
    # Only these places of each row must get their sorted values. The rest are just partitioned.
    first_wanted: int
    last_wanted: int
    # If there are buckets, the values are in the result already, and `source` is unused.
    source: Bytes
    bucket_count: int  # MOST_DIGITS for each row, or 0.
    starts: Int64s  # Where each bucket starts in the result.
    size: int  # The number of values in all rows.


class Scratch(NamedTuple):
    values: Bytes  # A row for each item or, if there are buckets, as much as the result.
    positions: Int64s
    tags: Int32s  # Twice `cached` for each item.
    cached: int  # A range of up to this many values fits the cache.


def _fall_finder(itemsize: int) -> Callable[..., int]:
    vector, ranks = bits_of(itemsize, LANES), ranks_of(itemsize, LANES)
    rank, rank_vector = ranker(itemsize), ranker(itemsize, LANES)

    @device_function
    def next_fall(order: Order, values: Pointer, at: int, end: int) -> int:
        """The first value from `at` that is lower than the one before it, or `end`."""
        while at + LANES <= end:
            earlier = rank_vector(order, load(vector, values + (at - 1)))
            is_lower = rank_vector(order, load(vector, values + at)) < earlier
            falls = or_lanes(where(is_lower, convert(1, ranks) << lane_numbers(ranks), 0))
            if falls:
                return at + trailing_zeros(falls)
            at += LANES
        while at < end and rank(order, values[at]) >= rank(order, values[at - 1]):
            at += 1
        return min(at, end)

    return next_fall


def _inserter(itemsize: int) -> Callable[..., int]:
    rank, next_fall = ranker(itemsize), _fall_finder(itemsize)

    @device_function
    def insert_near(order: Order, arrays: Any, begin: int, at: int, end: int) -> int:
        """Insert values into the sorted ones before `at`. Return the first that is too far off."""
        values, positions, has_positions = arrays
        at = next_fall(order, values, at, end)
        while at < end:
            value, place, farthest = values[at], at - 1, max(at - _INSERTION_REACH, begin)
            ranked = rank(order, value)
            if farthest > begin and rank(order, values[farthest]) > ranked:
                break
            position = positions[at] if has_positions else 0
            while True:
                values[place + 1] = values[place]
                if has_positions:
                    positions[place + 1] = positions[place]
                if place == begin or rank(order, values[place - 1]) <= ranked:
                    break
                place -= 1
            values[place] = value
            if has_positions:
                positions[place] = position
            at = next_fall(order, values, at + 1, end)
        return at

    return insert_near


def _run_finder(itemsize: int) -> Callable[..., int]:
    digit_of = digit_finder(itemsize)

    @device_function
    def edge_of_run(order: Order, scale: Scale, values: Pointer, at: int, limit: int) -> int:
        """The farthest value towards `limit` with the digit of that at `at`. It gallops there."""
        digit, step, grows = digit_of(order, scale, values[at]), 1, True
        direction = 1 if limit > at else -1
        while step:
            other = at + direction * step
            is_in_run = step <= direction * (limit - at)
            if is_in_run and digit_of(order, scale, values[other]) == digit:
                at = other
            else:
                grows = False
            step = 2 * step if grows else step >> 1
        return at

    return edge_of_run


@device_function
def _push(frame: Pointer, scale: Scale, begin: int, end: int, own_end: int) -> None:
    frame[0], frame[1], frame[2], frame[3], frame[4] = scale
    frame[5], frame[6], frame[7] = begin, end, own_end


@device_function
def _top(frame: Pointer) -> tuple[Scale, int, int, int]:
    return Scale(frame[0], frame[1], frame[2], frame[3], frame[4]), frame[5], frame[6], frame[7]


def _range_sorter(itemsize: int) -> Callable[..., None]:
    fit_scale, sort_few = scale_fitter(itemsize), few_sorter(itemsize)
    by_one_digit, by_two_digits = one_digit_placer(itemsize), two_digit_placer(itemsize)
    insert_near, edge_of_run = _inserter(itemsize), _run_finder(itemsize)

    @device_function
    def place(job: Any, source: Any, to: Any, count: int, is_mostly_wanted: bool) -> Scale:
        """Move more than FEW values, and return the scale of the digits that are then in order."""
        order, tags, cached = job
        scale = fit_scale(order, source[0], count)
        if count > cached:
            scale = for_buckets(scale, divide(count * BUCKETS_PER_CACHE, cached)[0])
        elif not is_mostly_wanted:
            scale = narrowed(scale, widest_digit(count))
        elif bits_to_sort(scale) > widest_digit(count):
            return by_two_digits(order, scale, source, to, count, tags)
        by_one_digit(order, scale, source, to, count)
        return scale

    @device_function
    def sort_range(job: Any, unsorted: Pointer, arrays: Any, spare: Any, bounds: Any) -> None:
        """Sort values, whose positions are in `spare`, into a range of `arrays`.

        A stack of frames stands in for recursion.
        """
        order, (values, positions, has_positions) = job[0], arrays
        begin, end, first_wanted, last_wanted = bounds
        frames, depth = _private_frames(), 0
        while True:
            # Order the range by its leading digits. If bits remain, its runs must be checked.
            source = (unsorted, spare[1])
            to, at = (values + begin, positions + begin, has_positions), end
            first, last = max(begin, first_wanted), min(end - 1, last_wanted)
            if end - begin <= FEW:
                sort_few(order, source, to, end - begin)
            else:
                scale = place(job, source, to, end - begin, 2 * (last - first) > end - begin)
                if scale.shift:
                    runs_begin = edge_of_run(order, scale, values, first, begin)
                    runs_end = edge_of_run(order, scale, values, last, end - 1) + 1
                    _push(frames + depth * _FRAME_WORDS, scale, runs_begin, runs_end, end)
                    depth, at = depth + 1, runs_begin + 1

            # Check on from `at`, in the innermost range that is not done, up to a disordered run.
            while depth:
                _, begin, end, own_end = _top(frames + (depth - 1) * _FRAME_WORDS)
                at = insert_near(order, arrays, begin, at, end)
                if at < end:
                    break
                depth, at = depth - 1, own_end
            if not depth:
                return

            # That run is the next range.
            scale = _top(frames + (depth - 1) * _FRAME_WORDS)[0]
            begin = edge_of_run(order, scale, values, at, begin)
            end = edge_of_run(order, scale, values, at, end - 1) + 1
            copy_range(arrays, begin, end, spare)
            unsorted = spare[0]

    return sort_range


def sort_ranges_cpu(itemsize: int) -> Callable[..., None]:
    bits, sort_range = bits_of(itemsize), _range_sorter(itemsize)
    find_steps, reverse = step_finder(itemsize), reverser(itemsize)

    def kernel(
        ranges: Ranges, order: Order, outputs: Outputs, scratch: Scratch, work: Work
    ) -> None:
        """Unit: rows or, with buckets, values. An item owns the buckets that start there."""
        number, stop = group_share(work)
        own_spare = group_id() * ranges.row_length
        if ranges.bucket_count:
            number = lower_bound(ranges.starts, 0, ranges.bucket_count, number)
            stop = lower_bound(ranges.starts, 0, ranges.bucket_count, stop)
            own_spare = ranges.starts[min(number, ranges.bucket_count - 1)]
        values, has_positions = pointer_to(bits, outputs.values), outputs.wants_positions
        arrays = (values, outputs.positions, has_positions)
        spare = (pointer_to(bits, scratch.values) + own_spare, scratch.positions + own_spare)
        tags = pointer_to(uint32, scratch.tags) + group_id() * 2 * scratch.cached
        job = (order, tags, scratch.cached)

        for range_ in range(number, stop):
            row = range_
            begin, end = row * ranges.row_length, (row + 1) * ranges.row_length
            if ranges.bucket_count:
                row, begin = range_ // MOST_DIGITS, ranges.starts[range_]
                end = ranges.starts[range_ + 1] if range_ + 1 < ranges.bucket_count else ranges.size
            first = row * ranges.row_length + ranges.first_wanted
            last = row * ranges.row_length + ranges.last_wanted
            if end <= max(first, begin) or last < begin:
                continue
            source, count = values + begin, end - begin
            if not ranges.bucket_count:
                source = pointer_to(bits, ranges.source) + begin
            steps = find_steps(order, source, count)
            if not ranges.bucket_count:
                for at in range(count if has_positions else 0):
                    spare[1][at] = at
            elif steps & FALL:
                copy_range(arrays, begin, end, spare)
                source = spare[0]
            else:
                continue

            unsorted, to = (source, spare[1], has_positions), (values + begin, arrays[1] + begin)
            if steps & DISORDER == DISORDER:
                sort_range(job, source, arrays, spare, (begin, end, first, last))
            elif steps & FALL:
                reverse(order, unsorted, count, to, steps & TIE)
            else:
                copy_range(unsorted, 0, count, to)

    return kernel
