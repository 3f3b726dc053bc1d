"""What every scatter kernel is given: rows to write, and rows to read."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from kernels.common.work import WORDS_PER_ITEM, rolled
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import accessors
from kernels.intrinsics.types import Bytes, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert


class Jump(NamedTuple):
    """Further bytes that the updates move after every `period` positions."""

    period: int
    nbytes: int


class Rows(NamedTuple):
    out: Bytes
    cell_bytes: int
    updates: Bytes
    update_bytes: int  # from one position's row to the next: 0 repeats one row
    inner: Jump  # of period 0 where one stride walks the updates
    outer: Jump  # whose period counts those of the inner
    byte_mask: int  # for offsets into an update's row: -1, or to repeat an element, its size less 1
    width: int  # of a row, in the kernel's words
    sign: int  # -1 turns add into sub


@device_function
def cell_row(rows: Rows, cell: int) -> Bytes:
    return rows.out + cell * rows.cell_bytes


@device_function
def _update_offset(rows: Rows, position: int) -> int:
    offset = position * rows.update_bytes
    if rows.inner.period:
        runs = divide(position, rows.inner.period)[0]
        offset += runs * rows.inner.nbytes + divide(runs, rows.outer.period)[0] * rows.outer.nbytes
    return offset


@device_function
def update_row(rows: Rows, position: int) -> Bytes:
    return rows.updates + _update_offset(rows, position)


@device_function
def even_update_row(rows: Rows, position: int) -> Bytes:
    """For kernels that are given no jumps, to save their registers."""
    return rows.updates + position * rows.update_bytes


_offset_each = rolled(_update_offset)


@device_function
def find_updates(rows: Rows, positions: Pointer, offsets: Pointer) -> None:
    """For WORDS_PER_ITEM positions at once, so that no branch comes between their loads."""
    for step in range(WORDS_PER_ITEM):
        offsets[step] = positions[step] * rows.update_bytes
    if rows.inner.period:
        _offset_each(rows, positions, offsets)


@device_function
def along(rows: Rows, row: Bytes, nbytes: int) -> Bytes:
    """A place in an update's row."""
    return row + (nbytes & rows.byte_mask)


@cache
def column_reader(kind: Vector, aligned: bool) -> Callable[[Rows, Bytes, int], Value]:
    """A function of the rows, an update's row, and a column in words of this kind.

    Only a CPU, which needs no alignment, reads a repeated element as a vector.
    """
    (read, _), (read_one, _) = accessors(kind, aligned), accessors(Vector(kind.dtype.name), aligned)
    nbytes, splats = kind.nbytes, kind.lanes > 1 and not aligned

    @device_function
    def read_column(rows: Rows, row: Bytes, column: int) -> Value:
        if splats and rows.byte_mask >= 0:
            return convert(read_one(row), kind)
        return read(along(rows, row, column * nbytes))

    return read_column


class UpdateSource(NamedTuple):
    """Where a position's update comes from. Each function takes the rows first."""

    rows: type
    row_of: Callable[..., Bytes]  # (position)
    number_of: Callable[..., int]  # (position): its row's number, or a negative one for none
    # (positions, numbers): the same for WORDS_PER_ITEM, unless it returns False for a rare index
    number_several: Callable[..., bool]
    for_column: Callable[..., Any]  # (column): the rows, as that column sees them
    # Of the bits' type, a function of (bits that were read, position): the update's own bits
    weigher: Callable[[Vector], Callable[..., Value]]


@device_function
def _own_numbers(rows: Rows, positions: Pointer, numbers: Pointer) -> bool:
    for step in range(WORDS_PER_ITEM):
        numbers[step] = positions[step]
    return True


_unweighted = device_function(lambda rows, bits, position: bits)
UPDATES = UpdateSource(
    Rows,
    update_row,
    device_function(lambda rows, position: position),
    _own_numbers,
    device_function(lambda rows, _: rows),
    lambda _: _unweighted,
)
