"""Locating consecutive positions on a CPU.

Every hot loop here assumes that its indices are in range, and leaves the rest to a second loop.
That keeps the rare cases out of its registers.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.locator import Coordinate, Locator, cell_offset, offset_of, start_of
from kernels.common.work import Work, group_share
from kernels.intrinsics.integers import below, pick
from kernels.intrinsics.memory import load, pointer_to, prefetch, private_array, store
from kernels.intrinsics.types import Bytes, Pointer, Vector, device_function
from kernels.intrinsics.vectors import convert, lane_numbers, or_lanes

# An item locates this many positions at a time. It is an estimate of what stays in the L1 cache.
CHUNK = 512
_LANES = 4
_Cells = Vector("int64", _LANES)
chunk_cells = private_array(int64, CHUNK + _LANES)
# The prefetch distances, and how much of a row is prefetched. They were measured on AMD Zen 3.
PREFETCH_ROWS, PREFETCH_WORDS = 16, 32
PREFETCH_BYTES = 512
# A visitor that looks ahead prefetches the next batch's cells, if they are few and mostly visited.
_NEXT_BATCH_BYTES, _BATCH_BYTES_PER_INDEX = 64 << 10, 16


class IndexSpan(NamedTuple):
    """Consecutive positions whose indices are adjacent in memory."""

    indices: Pointer
    size: int
    length: int  # The indices address an axis of this length.
    start: Bytes  # The address of the cell of index 0.
    stride_bytes: int  # The distance from there to the cell of index 1.
    position: int  # The first of the positions.


def _coordinate_adder(dtype: str) -> Callable[..., None]:
    index_type, several = Vector(dtype), Vector(dtype, _LANES)

    @device_function
    def add(
        locator: Locator, coordinate: Coordinate, first: int, count: int, cells: Pointer
    ) -> None:
        """Add this coordinate's offsets to `cells`. A bad index sets the sign bit of `signs`."""
        indices = pointer_to(index_type, coordinate.indices) + first
        step, stride, last = coordinate.strides[2], coordinate.cell_stride, coordinate.length - 1
        vector_end, all_signs = count & -_LANES if below(step, 2) else 0, convert(0, _Cells)
        for at in range(0, vector_end, _LANES):
            lanes = (
                convert(load(several, indices + at), _Cells)
                if step
                else convert(indices[0], _Cells)
            )
            all_signs |= lanes | (last - lanes)
            store(cells + at, load(_Cells, cells + at) + (lanes if stride == 1 else lanes * stride))
        signs = or_lanes(all_signs)
        for at in range(vector_end, count):
            index = convert(indices[at * step], int64)
            signs |= index | (last - index)
            cells[at] += index * stride
        for at in range(count if signs < 0 else 0):
            index = convert(indices[at * step], int64)
            if not below(index, coordinate.length):
                cells[at] += cell_offset(locator, coordinate, index) - index * stride

    return add


_add_narrow, _add_wide = _coordinate_adder("int32"), _coordinate_adder("int64")


@device_function
def locate_chunk(locator: Locator, position: int, count: int, cells: Pointer) -> None:
    """Store the cells of `count` positions: a loop for each coordinate and each inner line."""
    step = locator.cell_strides[2]
    while count:
        place, cell = start_of(locator, position)
        size, starts = min(count, locator.inner - place[2]), lane_numbers(_Cells) * step + cell
        for at in range(0, size, _LANES):
            store(cells + at, starts)
            starts += step * _LANES
        for number in range(locator.used):
            coordinate = pick(locator.coordinates, number)
            first = offset_of(place, coordinate.strides)
            if locator.index_bytes == 4:
                _add_narrow(locator, coordinate, first, size, cells)
            else:
                _add_wide(locator, coordinate, first, size, cells)
        position, count, cells = position + size, count - size, cells + size


def span_visitor(visit: Callable[[Any, Bytes, int], None]) -> Callable[..., int]:
    """Make a loop that reads each index and calls `visit(context, cell's address, position)`.

    It stops at the first index that is negative or too large, and returns how many it visited.
    """

    @device_function
    def visit_span(span: IndexSpan, context: Any) -> int:
        indices, count, length, start, stride_bytes, position = span
        for at in range(count):
            if not below(indices[at], length):
                return at
            visit(context, start + indices[at] * stride_bytes, position + at)
        return count

    return visit_span


def direct_visitor(
    visit_span: Callable[..., int], *, looks_ahead: bool = False
) -> Callable[..., int]:
    """Make a function that visits cells without listing them first, which would double the time.

    It handles only one contiguous coordinate. It returns the position that it stopped at: the end,
    or the first that needs `locate_chunk`.
    """

    @device_function
    def visit_directly(
        locator: Locator, position: int, end: int, cells: Bytes, cell_bytes: int, context: Any
    ) -> int:
        if (
            locator.used != 1
            or locator.coordinates[0].strides[2] != 1
            or locator.cell_strides[2] != 0
        ):
            return position
        (indices, length, cell_stride, strides), size, done = locator.coordinates[0], 0, 0
        stride_bytes = cell_stride * cell_bytes
        while position < end and done == size:
            place, cell = start_of(locator, position)
            size, start = min(end - position, locator.inner - place[2]), cells + cell * cell_bytes
            first, batch_bytes = offset_of(place, strides), length * stride_bytes
            budget = size * _BATCH_BYTES_PER_INDEX
            if looks_ahead and 0 < batch_bytes <= min(budget, _NEXT_BATCH_BYTES):
                prefetch(start + locator.cell_strides[1] * cell_bytes, batch_bytes)
            if locator.index_bytes == 4:
                narrow = pointer_to(int32, indices) + first
                done = visit_span(
                    IndexSpan(narrow, size, length, start, stride_bytes, position), context
                )
            else:
                wide = pointer_to(int64, indices) + first
                done = visit_span(
                    IndexSpan(wide, size, length, start, stride_bytes, position), context
                )
            position += done
        return position

    return visit_directly


_skip_good_indices = direct_visitor(
    span_visitor(device_function(lambda context, cell, position: None))
)


def check_indices_cpu(locator: Locator, work: Work) -> None:
    """Report any bad index. Unit: positions."""
    first, end = group_share(work)
    cells = chunk_cells()
    while first < end:
        first = _skip_good_indices(locator, first, end, locator.coordinates[0].indices, 0, 0)
        locate_chunk(locator, first, min(CHUNK, end - first), cells)
        first += CHUNK
