"""From a position in the indices to the cell it addresses, with every coordinate checked.

Positions are numbered in row-major order over three axes: outer, middle and inner. Each axis may
move through the indices, the cells (a batch), or both. A cell is where a row of data starts.
"""

from typing import Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.work import (
    GROUP_SIZE,
    WORD_TILE,
    WORDS_PER_ITEM,
    Work,
    group_share,
    item_share,
    rolled,
)
from kernels.intrinsics.groups import barrier, group_sum, item_id
from kernels.intrinsics.integers import below, divide, divide_32
from kernels.intrinsics.memory import local_array, pointer_to, private_array
from kernels.intrinsics.types import Bytes, Int64s, Pointer, device_function

MODES = {"raise": 0, "drop": 1, "clip": 2, "wrap": 3}
RAISE, _DROP, _CLIP, _WRAP = MODES.values()
# A set sign bit means that an index is out of range, counts from the end, or is a large uint64.
NEGATIVES = {"outside": 0, "from_end": 1, "unsigned": 2}
_, _FROM_END, _UNSIGNED = NEGATIVES.values()

COORDINATES = 3
# This stays negative whatever the other coordinates add, and does not overflow if all are dropped.
DROPPED = -(1 << 61)

tile_cells = local_array("tile_cells", int64, WORD_TILE)
private_positions = private_array(int64, WORDS_PER_ITEM)
private_cells = private_array(int64, WORDS_PER_ITEM)
_private_starts = private_array(int64, WORDS_PER_ITEM)


class Coordinate(NamedTuple):
    indices: Bytes
    length: int  # The indices address an axis of this length.
    cell_stride: int  # A step along that axis moves this many cells.
    strides: tuple[int, int, int]  # The outer, middle and inner strides of `indices`, in elements.


class Locator(NamedTuple):
    coordinates: tuple[Coordinate, Coordinate, Coordinate]
    used: int  # This many of the coordinates are in use.
    index_bytes: int  # 4 or 8.
    mode: int  # One of MODES.
    negatives: int  # One of NEGATIVES.
    middle: int  # The lengths of the positions' middle and inner axes.
    inner: int
    cell_strides: tuple[int, int, int]  # A step along each axis of the positions adds these cells.
    first_cell: int  # The cell of position 0, if all its indices are 0.
    outside: Int64s  # This is set to 1 when mode "raise" meets a bad index.


@device_function
def out_of_range_offset(locator: Any, coordinate: Any, index: int) -> int:
    """The slow path: the offset in cells for an index that is negative or too large."""
    length = coordinate.length
    negative = index < 0 and locator.negatives != _UNSIGNED
    if negative and locator.negatives == _FROM_END and index >= -length:
        index += length
    elif locator.mode == _CLIP:
        index = 0 if negative else length - 1
    elif locator.mode == _WRAP:
        signs = -int64(negative)  # Both signs share a division, as every kernel inlines this.
        index = (divide(index ^ signs, length)[1] ^ signs) + (length & signs)
    else:
        if locator.mode == RAISE:
            locator.outside[0] = 1
        return DROPPED
    return index * coordinate.cell_stride


@device_function
def _cell_offset(locator: Locator, coordinate: Coordinate, index: int) -> int:
    if below(index, coordinate.length):
        return index * coordinate.cell_stride
    return out_of_range_offset(locator, coordinate, index)


@device_function
def offset_of(place: tuple[int, int, int], strides: tuple[int, int, int]) -> int:
    return place[0] * strides[0] + place[1] * strides[1] + place[2] * strides[2]


@device_function
def _read_index(locator: Locator, coordinate: Coordinate, place: tuple[int, int, int]) -> int:
    at = offset_of(place, coordinate.strides)
    if locator.index_bytes == 4:
        return pointer_to(int32, coordinate.indices)[at]
    return pointer_to(int64, coordinate.indices)[at]


@device_function
def start_of(locator: Locator, position: int) -> tuple[tuple[int, int, int], int]:
    """A position's place on the three axes, and its cell if all its indices were 0."""
    outer, middle, inner = 0, 0, position
    if inner >= locator.inner:
        middle, inner = divide(inner, locator.inner)
        if middle >= locator.middle:
            outer, middle = divide(middle, locator.middle)
    place = (outer, middle, inner)
    return place, locator.first_cell + offset_of(place, locator.cell_strides)


@device_function
def locate(locator: Locator, position: int) -> int:
    """The position's cell, or a negative number if it is dropped. All indices load together."""
    place, cell = start_of(locator, position)
    first, second, third = locator.coordinates
    first_index = _read_index(locator, first, place) if locator.used > 0 else 0
    second_index = _read_index(locator, second, place) if locator.used > 1 else 0
    third_index = _read_index(locator, third, place) if locator.used > 2 else 0
    cell += _cell_offset(locator, first, first_index)
    if locator.used > 1:
        cell += _cell_offset(locator, second, second_index)
    if locator.used > 2:
        cell += _cell_offset(locator, third, third_index)
    return cell


_locate_each = rolled(locate)


@device_function
def locate_several(locator: Locator, positions: Pointer, cells: Pointer) -> None:
    """Locate WORDS_PER_ITEM ascending positions. `positions` is left unchanged.

    With one coordinate and at most two axes, all the indices are loaded before any is checked.
    """
    indices, length, cell_stride, strides = locator.coordinates[0]
    last = positions[WORDS_PER_ITEM - 1]
    is_flat, by_cell = last < locator.inner, locator.cell_strides
    if locator.used == 1 and (is_flat or last < min(locator.middle * locator.inner, 1 << 32)):
        starts, all_in_range = _private_starts(), True
        for step in range(WORDS_PER_ITEM):
            middle = 0 if is_flat else divide_32(positions[step], locator.inner)
            inner = positions[step] - middle * locator.inner
            cells[step] = middle * strides[1] + inner * strides[2]
            starts[step] = locator.first_cell + middle * by_cell[1] + inner * by_cell[2]
        if locator.index_bytes == 4:
            for step in range(WORDS_PER_ITEM):
                cells[step] = pointer_to(int32, indices)[cells[step]]
        else:
            for step in range(WORDS_PER_ITEM):
                cells[step] = pointer_to(int64, indices)[cells[step]]
        for step in range(WORDS_PER_ITEM):
            all_in_range &= below(cells[step], length)
            cells[step] = starts[step] + cells[step] * cell_stride
        if all_in_range:
            return
    _locate_each(locator, positions, cells)


@device_function
def locate_tile(locator: Locator, begin: int, end: int, row_words: int, cells: Pointer) -> int:
    """As a group, locate the rows of up to WORD_TILE words. Return the first row's position.

    The barrier lets every item read the cells that the others found.
    """
    first, last = divide(begin, row_words)[0], divide(end - 1, row_words)[0]
    if first + item_id() <= last:
        positions, found = private_positions(), private_cells()
        for step in range(WORDS_PER_ITEM):
            positions[step] = min(first + step * GROUP_SIZE + item_id(), last)
        locate_several(locator, positions, found)
        for step in range(WORDS_PER_ITEM):
            cells[step * GROUP_SIZE + item_id()] = found[step]
    barrier()
    return first


@device_function
def count_bad_indices(locator: Locator, first: int, end: int, step: int) -> int:
    outside = 0
    for position in range(first, end, step):
        outside += locate(locator, position) < 0
    return outside


@device_function
def group_finds_bad_index(locator: Locator, positions: int) -> bool:
    """Every group checks all the positions, so that none writes if any index is bad."""
    if not positions:
        return False
    return group_sum(int32(count_bad_indices(locator, item_id(), positions, GROUP_SIZE))) > 0


def check_indices_gpu(locator: Locator, work: Work) -> None:
    """Report any bad index. Unit: positions."""
    begin, end = group_share(work)
    count_bad_indices(locator, begin + item_id(), end, GROUP_SIZE)


def add_cells(locator: Locator, cells: Int64s, accumulate: int, work: Work) -> None:
    """Store each position's cell, or add it to what an earlier pass stored. Unit: positions."""
    begin, end = item_share(work)
    for position in range(begin, end):
        cell = locate(locator, position) + (cells[position] if accumulate else 0)
        cells[position] = cell if cell > DROPPED // 2 else DROPPED
