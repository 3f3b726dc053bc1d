"""Locating consecutive positions on a CPU.

Every hot loop here assumes that its indices are in range, and leaves the rest to a second loop.
That keeps the rare cases out of its registers.
"""

from collections.abc import Callable
from typing import Any

from numba.core.types import int32, int64

from kernels.common.locator import Coordinate, Locator, cells_for_outsider, start_of
from kernels.common.work import Work, group_share
from kernels.intrinsics.integers import below, pick
from kernels.intrinsics.memory import pointer_to, prefetch, private_array
from kernels.intrinsics.types import Bytes, Pointer, device_function

# The positions that an item locates at a time: an estimate, to stay in the first-level cache.
CHUNK = 512
chunk_cells = private_array(int64, CHUNK)
# How far ahead an item asks for rows, and for how much of each. Measured on AMD Zen 3.
PREFETCH_ROWS = 16
PREFETCH_BYTES = 512
# A visitor that looks ahead prefetches the next batch's cells, if they are few and mostly visited.
_NEXT_BATCH_BYTES, _BATCH_BYTES_PER_INDEX = 64 << 10, 16


@device_function
def _add_coordinate(
    locator: Locator, coordinate: Coordinate, indices: Pointer, count: int, cells: Pointer
) -> None:
    step, stride, last = locator.index_strides[2], coordinate.cell_stride, coordinate.length - 1
    signs = 0
    for at in range(count):
        index = indices[at * step]
        signs |= index | (last - index)
        cells[at] += index * stride
    if signs < 0:
        for at in range(count):
            index = indices[at * step]
            if not below(index, coordinate.length):
                cells[at] += cells_for_outsider(locator, coordinate, index) - index * stride


@device_function
def locate_chunk(locator: Locator, position: int, count: int, cells: Pointer) -> None:
    """Store the cells of `count` positions: one loop per coordinate and run of the inner axis."""
    while count:
        first, cell, inner = start_of(locator, position)
        run = min(count, locator.inner - inner)
        for at in range(run):
            cells[at] = cell
            cell += locator.cell_strides[2]
        for number in range(locator.used):
            coordinate = pick(locator.coordinates, number)
            if locator.index_bytes == 4:
                narrow = pointer_to(int32, coordinate.indices) + first
                _add_coordinate(locator, coordinate, narrow, run, cells)
            else:
                wide = pointer_to(int64, coordinate.indices) + first
                _add_coordinate(locator, coordinate, wide, run, cells)
        position, count, cells = position + run, count - run, cells + run


def direct_visitor(
    visit: Callable[[Any, Bytes, int], None], *, looks_ahead: bool = False
) -> Callable[..., int]:
    """A loop that reads an index and at once calls `visit(context, cell's address, position)`.

    It is for one contiguous coordinate into cells that are in the cache, where a chunk's second
    pass would double the time. It returns the position that it stopped at: the end, or the first
    that needs `locate_chunk`.
    """

    @device_function
    def visit_run(
        locator: Locator,
        indices: Pointer,
        count: int,
        start: Bytes,
        cell_bytes: int,
        position: int,
        context: Any,
    ) -> int:
        coordinate = locator.coordinates[0]
        index_bytes = coordinate.cell_stride * cell_bytes
        batch_bytes = coordinate.length * index_bytes
        if looks_ahead and 0 < batch_bytes <= min(
            count * _BATCH_BYTES_PER_INDEX, _NEXT_BATCH_BYTES
        ):
            prefetch(start + locator.cell_strides[1] * cell_bytes, batch_bytes)
        for at in range(count):
            if not below(indices[at], coordinate.length):
                return at
            visit(context, start + indices[at] * index_bytes, position + at)
        return count

    @device_function
    def visit_directly(
        locator: Locator, position: int, end: int, cells: Bytes, cell_bytes: int, context: Any
    ) -> int:
        if locator.used != 1 or locator.index_strides[2] != 1 or locator.cell_strides[2] != 0:
            return position
        indices, run, done = locator.coordinates[0].indices, 0, 0
        while position < end and done == run:
            first, cell, inner = start_of(locator, position)
            run, start = min(end - position, locator.inner - inner), cells + cell * cell_bytes
            if locator.index_bytes == 4:
                narrow = pointer_to(int32, indices) + first
                done = visit_run(locator, narrow, run, start, cell_bytes, position, context)
            else:
                wide = pointer_to(int64, indices) + first
                done = visit_run(locator, wide, run, start, cell_bytes, position, context)
            position += done
        return position

    return visit_directly


_skip_good_indices = direct_visitor(device_function(lambda context, cell, position: None))


def check_indices_cpu(locator: Locator, work: Work) -> None:
    """Locate for the side effect alone: the report of a bad index. Unit: positions."""
    first, end = group_share(work)
    cells = chunk_cells()
    while first < end:
        first = _skip_good_indices(locator, first, end, locator.coordinates[0].indices, 0, 0)
        locate_chunk(locator, first, min(CHUNK, end - first), cells)
        first += CHUNK
