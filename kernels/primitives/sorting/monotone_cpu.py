"""How a CPU core sorts a range that is in order already, or in reverse order: it only copies it."""

from collections.abc import Callable
from typing import Any

from kernels.common.ranks import Order, bits_of, ranker, ranks_of
from kernels.intrinsics.memory import load
from kernels.intrinsics.types import Pointer, device_function
from kernels.intrinsics.vectors import convert, or_lanes, where
from kernels.primitives.sorting.digits_cpu import LANES

# The kinds of step from one value to the next, as bits.
FALL, RISE, TIE = 1, 2, 4
DISORDER = FALL | RISE
# After its first vector, a search looks at what it has found once in this many values.
_STRETCH = 32 * LANES


def step_finder(itemsize: int) -> Callable[..., int]:
    vector, ranks, rank = (
        bits_of(itemsize, LANES),
        ranks_of(itemsize, LANES),
        ranker(itemsize, LANES),
    )

    @device_function
    def find_steps(order: Order, values: Pointer, count: int) -> int:
        """The kinds of step in a range. It stops at DISORDER, which a short range counts as."""
        steps, begin, end = 0 if count > LANES else DISORDER, 1, 1 + LANES
        while begin < count and steps & DISORDER != DISORDER:
            found = convert(0, ranks)
            for first in range(begin, end, LANES):
                later = values + min(first, count - LANES)
                own, earlier = (
                    rank(order, load(vector, later)),
                    rank(order, load(vector, later + -1)),
                )
                found |= where(own < earlier, FALL, where(own > earlier, convert(RISE, ranks), TIE))
            steps, begin, end = steps | or_lanes(found), end, min(end + _STRETCH, count)
        return steps

    return find_steps


@device_function
def copy_range(arrays: Any, begin: int, end: int, to: Any) -> None:
    """`arrays` is (values, positions, has_positions), and `to` is (values, positions)."""
    values, positions, has_positions = arrays
    for at in range(end - begin):
        to[0][at] = values[begin + at]
    for at in range(end - begin if has_positions else 0):
        to[1][at] = positions[begin + at]


def reverser(itemsize: int) -> Callable[..., None]:
    rank = ranker(itemsize)

    @device_function
    def reverse(order: Order, arrays: Any, count: int, to: Any, has_ties: int) -> None:
        """Sort a range that never rises. Equal values are then copied again, in their old order."""
        values, positions, has_positions = arrays
        for at in range(count):
            to[0][at] = values[count - 1 - at]
        for at in range(count if has_positions else 0):
            to[1][at] = positions[count - 1 - at]
        begin = 0 if has_ties else count
        while begin < count:
            ranked, end = rank(order, values[begin]), begin + 1
            while end < count and rank(order, values[end]) == ranked:
                end += 1
            if end - begin > 1:
                copy_range(arrays, begin, end, (to[0] + (count - end), to[1] + (count - end)))
            begin = end

    return reverse
