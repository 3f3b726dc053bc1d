"""Locating consecutive positions on a CPU.

Every hot loop here assumes that its indices are in range, and leaves the rest to a second loop.
That keeps the rare cases out of its registers.
"""

from collections.abc import Callable
from typing import Any

from numba.core.types import int32, int64

from kernels.intrinsics.integers import below, pick
from kernels.intrinsics.memory import pointer_to, private_array
from kernels.intrinsics.types import Pointer, device_function
from kernels.locator import Coordinate, Locator, cells_for_outsider, start_of
from kernels.work import Work, group_share

# The positions that an item locates at a time. Measured on AMD Zen 3.
CHUNK = 512
chunk_cells = private_array(int64, CHUNK)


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


def direct_visitor(visit: Callable[[Any, int, int], None]) -> Callable[..., int]:
    """A loop that reads an index and at once calls `visit(context, cell's byte offset, position)`.

    It is for cells that are in the cache, where a chunk's second pass would double the time.
    It returns the position that it stopped at: the end, or the first that needs `locate_chunk`.
    """

    @device_function
    def visit_run(
        locator: Locator,
        indices: Pointer,
        count: int,
        cell: int,
        cell_bytes: int,
        position: int,
        context: Any,
    ) -> int:
        length, index_bytes = (
            locator.coordinates[0].length,
            locator.coordinates[0].cell_stride * cell_bytes,
        )
        offset, inner_bytes = cell * cell_bytes, locator.cell_strides[2] * cell_bytes
        for at in range(count):
            index = indices[at]
            if not below(index, length):
                return at
            visit(context, offset + index * index_bytes, position + at)
            offset += inner_bytes
        return count

    @device_function
    def visit_directly(
        locator: Locator, position: int, end: int, cell_bytes: int, context: Any
    ) -> int:
        indices, run, done = locator.coordinates[0].indices, 0, 0
        while (
            position < end and done == run and locator.used == 1 and locator.index_strides[2] == 1
        ):
            first, cell, inner = start_of(locator, position)
            run = min(end - position, locator.inner - inner)
            if locator.index_bytes == 4:
                narrow = pointer_to(int32, indices) + first
                done = visit_run(locator, narrow, run, cell, cell_bytes, position, context)
            else:
                wide = pointer_to(int64, indices) + first
                done = visit_run(locator, wide, run, cell, cell_bytes, position, context)
            position += done
        return position

    return visit_directly


_skip_good_indices = direct_visitor(device_function(lambda context, offset, position: None))


def check_indices_cpu(locator: Locator, work: Work) -> None:
    """Locate for the side effect alone: the report of a bad index. Unit: positions."""
    first, end = group_share(work)
    cells = chunk_cells()
    while first < end:
        first = _skip_good_indices(locator, first, end, 0, 0)
        locate_chunk(locator, first, min(CHUNK, end - first), cells)
        first += CHUNK
