"""A sparse matrix times a vector on a CPU. Nothing is staged, as adding costs less than that."""

from collections.abc import Callable
from typing import Any

from numba.core.types import int32, int64

from kernels.intrinsics.integers import below
from kernels.intrinsics.memory import load, load_volatile, pointer_to
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Value, device_function
from kernels.intrinsics.vectors import convert, where
from kernels.ops.segments.batches import BLOCK, BatchReduction
from kernels.ops.segments.messages import Messages, part_of


def _summer(
    reduction: BatchReduction, index_at: Callable[[Pointer, int], int]
) -> Callable[..., int]:
    """Each segment ends in a mispredicted branch, so no work after that branch is hidden."""
    (_, narrow, lift, _, _), number, wide = reduction.fold, reduction.number, reduction.wide.state
    itemsize = number.nbytes

    @device_function
    def add_block(rows: Messages, options: Any, at: int, stop: int) -> tuple[Value, bool]:
        """The sum, and whether all its indices are in range."""
        total = convert(-0.0, narrow)
        while at < stop:
            index = index_at(rows.picks.indices, at)
            if not below(index, rows.picks.length):
                return total, False
            total += lift(rows, options, rows.updates + index * itemsize, at, 0)
            at += 1
        return total, True

    @device_function
    def add_up(rows: Messages, options: Any, offsets: Int64s, span: Any, filler: Bytes) -> int:
        (first, end), out, empty = span, pointer_to(number, rows.out), load(number, filler)
        for segment in range(first, end):
            start, stop = offsets[segment], offsets[segment + 1]
            if stop - start <= BLOCK:
                total, in_range = add_block(rows, options, start, stop)
                out[segment] = where(start < stop, convert(total, number), empty)
            else:
                long_total, in_range = convert(-0.0, wide), True
                for at in range(start, stop, BLOCK):
                    total, block_in_range = add_block(rows, options, at, min(at + BLOCK, stop))
                    long_total, in_range = long_total + total, in_range & block_in_range
                out[segment] = long_total
            if not in_range:
                return segment
        return end

    return add_up


def direct_summer(reduction: BatchReduction) -> Callable[..., int]:
    """A function that sums complete segments in order, and returns the first that it cannot."""
    if not reduction.is_direct:
        return device_function(lambda rows, options, offsets, span, filler: span[0])
    itemsize = reduction.number.nbytes
    by_int32, by_int64, by_position = (
        _summer(reduction, device_function(index_at))
        for index_at in (
            lambda indices, at: int64(load_volatile(pointer_to(int32, indices) + at)),
            lambda indices, at: load_volatile(pointer_to(int64, indices) + at),
            lambda indices, at: at,
        )
    )

    @device_function
    def add_up(rows: Messages, options: Any, offsets: Int64s, span: Any, filler: Bytes) -> int:
        first_head, index_bytes = part_of(rows, 0, 0), rows.picks.index_bytes
        is_plain = rows.width == 1 and rows.update_bytes == itemsize and not options.mean
        if not is_plain or (index_bytes and rows.picks.stride != 1):
            return span[0]
        if index_bytes == 4:
            return by_int32(first_head, options, offsets, span, filler)
        if index_bytes == 8:
            return by_int64(first_head, options, offsets, span, filler)
        return by_position(first_head, options, offsets, span, filler)

    return add_up
