"""Three arrays of one shape and any strides, walked together in two-dimensional tiles.

The host chooses the two axes of a tile. See dpops/_primitives/tiles.py.
"""

from collections.abc import Callable
from typing import NamedTuple

from numba.core.types import int64, uint8

from kernels.common.work import unrolled
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import (
    load,
    load_volatile,
    pointer_to,
    prefetch,
    private_array,
    store,
    transpose_square,
)
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, lane, reverse

LANES = 16
_RowWords = Vector("uint32", LANES)
_UNROLLED = 8
_LOW_BITS = 0x7F7F7F7F7F7F7F7F
_row_bits = private_array(uint8, 9 * LANES)
MaskVector, _Word = Vector("uint8", LANES), Vector("uint64")
# An axis's entry in the table has its length, and then what a step along it adds to a tile's three
# offsets, first column and first row.
_LENGTH, _OUT, _VALUES, _MASK, _COLUMN, _ROW, _AXIS_WORDS = range(7)


class Strides(NamedTuple):
    """The bytes to a tile's next column and to its next row."""

    column: int
    row: int


class Tiling(NamedTuple):
    table: Int64s  # The axes along which tiles are numbered, innermost first.
    columns: int  # The lengths of the two axes that are cut into tiles.
    rows: int
    width: int  # The size of a full tile.
    height: int
    out: Strides
    values: Strides
    mask: Strides


class Tile(NamedTuple):
    out: int  # The byte offset of the tile's first element in each array.
    values: int
    mask: int
    width: int
    height: int


@device_function
def tile_at(tiling: Tiling, number: int) -> Tile:
    axis, out, values, mask, column, row = tiling.table, 0, 0, 0, 0, 0
    while number:
        index, number = number, 0
        if index >= axis[_LENGTH]:
            number, index = divide(index, axis[_LENGTH])
        out += index * axis[_OUT]
        values += index * axis[_VALUES]
        mask += index * axis[_MASK]
        column += index * axis[_COLUMN]
        row += index * axis[_ROW]
        axis += _AXIS_WORDS
    width = min(tiling.width, tiling.columns - column)
    height = min(tiling.height, tiling.rows - row)
    return Tile(out, values, mask, width, height)


def stager(element: Vector) -> Callable[[Bytes, Bytes, Strides, Tile], None]:
    """Make a function with which a CPU copies a tile of any strides to contiguous rows."""

    @device_function
    def move(at: int, to: Pointer, step: int, source: Bytes, stride: int) -> None:
        to[at * step] = load_volatile(pointer_to(element, source + at * stride))

    move_several = unrolled(_UNROLLED, move)

    @device_function
    def stage(to: Bytes, source: Bytes, strides: Strides, tile: Tile) -> None:
        """The inner loop goes along the longer side."""
        lines, line_step, line_stride = tile.height, tile.width, strides.row
        length, step, stride = tile.width, 1, strides.column
        if tile.height > tile.width:
            lines, line_step, line_stride = tile.width, 1, strides.column
            length, step, stride = tile.height, tile.width, strides.row
        for line in range(lines):
            into, start = pointer_to(element, to) + line * line_step, source + line * line_stride
            for at in range(0, length & -_UNROLLED, _UNROLLED):
                move_several((into + at * step, step, start + at * stride, stride))
            for at in range(length & -_UNROLLED, length):
                move(at, into, step, start, stride)

    return stage


@device_function
def eight_bits(mask: Bytes) -> int:
    """Pack eight bytes into bits. A sum sets each hit's top bit, and a product gathers those."""
    eight = load(_Word, mask)
    tops = ((eight & _LOW_BITS) + _LOW_BITS | eight) & ~_LOW_BITS
    return convert(tops * 0x0002040810204081 >> 56, int64)


@device_function
def _broadcast_rows(to: Bytes, mask: Bytes, width: int, rows: int) -> None:
    """Fill each row of up to LANES bytes from one byte of the mask, eight rows at a time."""
    row_bits = _row_bits()
    for row in range(9):
        store(row_bits + row * width, convert(1 << row, MaskVector))
    for row in range(0, rows, 8):
        bits = convert(eight_bits(mask + row), MaskVector)
        for at in range(0, 8 * width, LANES):
            store(to + (row * width + at), load(MaskVector, row_bits + at) & bits)


@device_function
def _put_row(row: int, to: Bytes, width: int, words: Value) -> None:
    store(to + row * width, lane(words, row))


_put_rows = unrolled(LANES, _put_row)


@device_function
def _interleave(to: Bytes, mask: Bytes, stride: int, width: int, rows: int) -> None:
    """Transpose up to four contiguous columns. Each row is stored as 4 bytes, over the next."""
    for first in range(0, rows, LANES):
        words = convert(load(MaskVector, mask + first), _RowWords)
        for column in range(1, width):
            values = convert(load(MaskVector, mask + (column * stride + first)), _RowWords)
            words = words | values << 8 * column
        _put_rows((to + first * width, width, words))


_stage_bytes = stager(Vector("uint8"))


@device_function
def stage_mask(to: Bytes, mask: Bytes, strides: Strides, tile: Tile) -> None:
    """As a `stager`, by vectors where the strides allow. It may write LANES bytes past the end."""
    width, height = tile.width, tile.height
    if strides.column == 0:
        done = height & -8 if strides.row == 1 and width <= LANES else 0
        if done:
            _broadcast_rows(to, mask, width, done)
        for row in range(done, height):
            repeated = convert(mask[row * strides.row], MaskVector)
            for column in range(0, width, LANES):
                store(to + (row * width + column), repeated)
    elif strides.column == -1 and width >= LANES:
        for row in range(height):
            for first in range(0, width, LANES):
                column = min(first, width - LANES)
                backwards = load(MaskVector, mask + (row * strides.row - column - (LANES - 1)))
                store(to + (row * width + column), reverse(backwards))
    elif strides.row == 1 and min(width, height) >= LANES:
        for first_column in range(0, width, LANES):
            for ahead in range(first_column + LANES, min(first_column + 2 * LANES, width)):
                prefetch(mask + ahead * strides.column, height)
            for first_row in range(0, height, LANES):
                column, row = min(first_column, width - LANES), min(first_row, height - LANES)
                corner, source = to + (row * width + column), mask + (column * strides.column + row)
                transpose_square(MaskVector, corner, width, source, strides.column)
    else:
        done = height & -LANES if strides.row == 1 and width <= 4 else 0
        _interleave(to, mask, strides.column, width, done)
        rest = Tile(tile.out, tile.values, tile.mask, width, height - done)
        _stage_bytes(to + done * width, mask + done * strides.row, strides, rest)
