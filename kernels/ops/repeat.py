"""repeat: counts become offsets, and on a CPU each element is then written as a vector."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

from kernels.common.work import Work, group_share, item_share
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import store
from kernels.intrinsics.types import Int64s, Pointer, Vector, device_function
from kernels.intrinsics.vectors import convert
from kernels.primitives.rising import lower_bound
from kernels.primitives.scan import Starts, start_at


class Counts(NamedTuple):
    start: Int64s
    stride: int
    size: int
    most: int  # Counts are clamped to this, so that no sum overflows.


class Repeats(NamedTuple):
    offsets: Int64s  # Element `n` fills the result from offsets[n] up to offsets[n + 1].
    size: int  # The source's number of elements.
    each: int  # Unless it is 0, every element has this count and `offsets` is unused.
    stride: int  # The source's stride, in elements.


def clamp_counts(counts: Counts, out: Int64s, clamped: Int64s, work: Work) -> None:
    """Copy the counts and a 0 after them, and report if one is clamped. Unit: counts."""
    begin, end = item_share(work)
    signs = 0
    for at in range(begin, end):
        count = counts.start[at * counts.stride] if at < counts.size else 0
        out[at], signs = min(max(count, 0), counts.most), signs | count | counts.most - count
    if signs < 0:
        clamped[0] = 1


def join_levels(starts: Starts, work: Work) -> None:
    """Add a scan's second level into its first, which then holds the offsets. Unit: counts."""
    begin, end = item_share(work)
    for at in range(begin, end):
        starts.in_row[at] = start_at(starts, at)


@device_function
def _end_of(repeats: Repeats, number: int) -> int:
    return (number + 1) * repeats.each if repeats.each else repeats.offsets[number + 1]


def spread_cpu(word: Vector) -> Callable[..., None]:
    lanes = min(16, 64 // word.nbytes)
    vector = Vector(word.dtype.name, lanes)

    def kernel(
        out: Annotated[Pointer, word],
        source: Annotated[Pointer, word],
        repeats: Repeats,
        work: Work,
    ) -> None:
        """Unit: the result's words. A vector may overshoot, as the next element overwrites it."""
        at, end = group_share(work)
        first = divide(at, max(repeats.each, 1))[0]  # A compiler may divide even under an `if`.
        if not repeats.each:
            first = lower_bound(repeats.offsets + 1, 0, repeats.size, at + 1)
        for number in range(first, repeats.size):
            value, stop = source[number * repeats.stride], min(_end_of(repeats, number), end)
            if stop + lanes <= end:
                store(out + at, convert(value, vector))
                for later in range(at + lanes, stop, lanes):
                    store(out + later, convert(value, vector))
            else:
                for later in range(at, stop):
                    out[later] = value
                if stop == end:
                    return
            at = stop
        for later in range(at, end):
            out[later] = 0

    return kernel
