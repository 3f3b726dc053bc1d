"""From a position in the indices to the cell it addresses, with every coordinate checked.

Positions are numbered in row-major order over three axes: outer, middle and inner. Each axis may
move through the indices, the cells (a batch), or both. A cell is where a row of data starts.
"""

from typing import Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.work import Work, item_share
from kernels.intrinsics.integers import below, divide, pick
from kernels.intrinsics.memory import pointer_to
from kernels.intrinsics.types import Bytes, Int64s, device_function

MODES = {"raise": 0, "drop": 1, "clip": 2, "wrap": 3}
RAISE, _DROP, CLIP, _WRAP = MODES.values()
# A set sign bit means that an index is out of range, counts from the end, or is a large uint64.
NEGATIVES = {"outside": 0, "from_end": 1, "unsigned": 2}
_, FROM_END, UNSIGNED = NEGATIVES.values()

COORDINATES = 3
# This stays negative whatever the other coordinates add, and does not overflow if all are dropped.
DROPPED = -(1 << 61)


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
    lean_axes: int  # The axes in use, from the inner one on, or 0 if the lean locator cannot serve.
    inner_magic: int  # These are for `divide_by_magic`.
    middle_magic: int


@device_function
def resolved_index(locator: Any, length: int, index: int) -> int:
    """The slow path: what an index stands for if it is negative or too large. -1 drops it."""
    negative = index < 0 and locator.negatives != UNSIGNED
    if negative and locator.negatives == FROM_END and index >= -length:
        return index + length
    if locator.mode == CLIP:
        return 0 if negative else length - 1
    if locator.mode == _WRAP:
        signs = -int64(negative)  # Both signs share a division, as every kernel inlines this.
        return (divide(index ^ signs, length)[1] ^ signs) + (length & signs)
    if locator.mode == RAISE:
        locator.outside[0] = 1
    return -1


@device_function
def cell_offset(locator: Locator, coordinate: Coordinate, index: int) -> int:
    if not below(index, coordinate.length):
        index = resolved_index(locator, coordinate.length, index)
        if index < 0:
            return DROPPED
    return index * coordinate.cell_stride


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
    """The position's cell, or a negative number if it is dropped."""
    place, cell = start_of(locator, position)
    for number in range(locator.used):
        coordinate = pick(locator.coordinates, number)
        cell += cell_offset(locator, coordinate, _read_index(locator, coordinate, place))
    return cell


@device_function
def count_bad_indices(locator: Locator, first: int, end: int, step: int) -> int:
    outside, position = 0, first
    while position < end:
        outside, position = outside + (locate(locator, position) < 0), position + step
    return outside


def add_cells(locator: Locator, cells: Int64s, accumulate: int, work: Work) -> None:
    """Store each position's cell, or add it to what an earlier pass stored. Unit: positions."""
    begin, end = item_share(work)
    for position in range(begin, end):
        cell = locate(locator, position) + (cells[position] if accumulate else 0)
        cells[position] = cell if cell > DROPPED // 2 else DROPPED
