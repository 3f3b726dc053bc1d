"""A sparse matrix times a vector on a CPU: staging one number costs more than adding it."""

from collections.abc import Callable
from typing import Any

from numba.core.types import int32, int64

from kernels.intrinsics.integers import below
from kernels.intrinsics.memory import load, load_alone, pointer_to, store
from kernels.intrinsics.types import Bytes, Int64s, Pointer, device_function
from kernels.intrinsics.vectors import convert
from kernels.ops.segments.batches import BLOCK, Walk
from kernels.ops.segments.messages import Messages, part_of


def _summer(walk: Walk, index_at: Callable[[Pointer, int], int]) -> Callable[..., int]:
    (_, narrow, lift, _, _), (_, wide, _, _, finish) = walk.fold, walk.wide
    number, itemsize = walk.number, walk.number.nbytes

    @device_function
    def add_up(rows: Messages, options: Any, offsets: Int64s, span: Any, filler: Bytes) -> int:
        (first, end), at = span, offsets[span[0]]
        for segment in range(first, end):
            start, stop, total = at, offsets[segment + 1], convert(-0.0, wide)
            while at < stop:
                block, block_end = convert(-0.0, narrow), min(stop, at + BLOCK)
                while True:
                    index = index_at(rows.picks.indices, at)
                    if not below(index, rows.picks.length):
                        return segment
                    block += lift(rows, options, rows.updates + index * rows.update_bytes, at, 0)
                    at += 1
                    if at == block_end:
                        break
                total += block
            if start < stop:
                finish(rows, options, segment, 0, total, stop - start)
            else:
                store(rows.out + segment * itemsize, load(number, filler))
        return end

    return add_up


def direct_summer(walk: Walk) -> Callable[..., int]:
    """For whole segments of positions in order. The function returns the first that it left."""
    if not walk.is_direct:
        return device_function(lambda rows, options, offsets, span, filler: span[0])
    by_narrow, by_wide, by_position = (
        _summer(walk, device_function(index_at))
        for index_at in (
            lambda indices, at: int64(load_alone(pointer_to(int32, indices) + at)),
            lambda indices, at: load_alone(pointer_to(int64, indices) + at),
            lambda indices, at: at,
        )
    )

    @device_function
    def add_up(rows: Messages, options: Any, offsets: Int64s, span: Any, filler: Bytes) -> int:
        own, index_bytes = part_of(rows, 0, 0), rows.picks.index_bytes
        if rows.width > 1 or (index_bytes and rows.picks.stride != 1):
            return span[0]
        if index_bytes == 4:
            return by_narrow(own, options, offsets, span, filler)
        if index_bytes == 8:
            return by_wide(own, options, offsets, span, filler)
        return by_position(own, options, offsets, span, filler)

    return add_up
