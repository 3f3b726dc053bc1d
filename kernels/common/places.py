"""The places of a tile, which is consecutive numbers counted from its first, in 32 bits."""

from typing import NamedTuple

from numba.core.types import int32

from kernels.common.work import GROUP_SIZE
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide, divide_small, reciprocal
from kernels.intrinsics.types import Index, Value, device_function
from kernels.intrinsics.vectors import convert, where

LONGEST_TILE = 4096


class Lines(NamedTuple):
    """How a tile falls into lines of one length, which is below 2^31.

    The group divides the tile's first number just once. An item only adds its place's carry.
    """

    line: int  # The line and the column of the tile's first number.
    column: int
    touched: int  # The lines that the tile touches.
    # A line longer than a tile is shortened at its start, which keeps the division small.
    short_length: int
    short_column: int
    reciprocal: int  # That of `short_length`.


@device_function
def lines_of(first: int, size: int, length: int) -> Lines:
    line, column = divide(first, length)
    short_length = min(int32(length), int32(LONGEST_TILE))
    short_column = max(int32(column - (length - short_length)), int32(0))
    multiplier = reciprocal(short_length)
    touched = int32(divide_small(short_column + size - 1, short_length, multiplier)[0] + 1)
    return Lines(line, int32(column), touched, short_length, short_column, multiplier)


@device_function
def line_and_column(lines: Lines, place: Value) -> tuple[Value, Value]:
    """The line is counted from the tile's first."""
    line, column = divide_small(place + lines.short_column, lines.short_length, lines.reciprocal)
    return convert(line, Index), where(convert(line, Index) == 0, place + lines.column, column)


@device_function
def item_place(step: int, size: int) -> Value:
    """An item's places are a group's width apart. Past the tile's end, it repeats the last one."""
    return min(convert(item_id(), Index) + step * GROUP_SIZE, size - 1)


@device_function
def is_in_tile(step: int, size: int) -> Value:
    return convert(item_id(), Index) < size - step * GROUP_SIZE
