"""Where every scatter kernel finds a cell's row in the result, and a position's row of updates."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from kernels.common.work import WORDS_PER_ITEM
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import accessors
from kernels.intrinsics.types import Bytes, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert


class Jump(NamedTuple):
    """The updates skip `nbytes` after every `period` steps."""

    period: int
    nbytes: int


class Rows(NamedTuple):
    out: Bytes  # The row of cell 0.
    cell_bytes: int  # The stride from one cell to the next.
    updates: Bytes  # The row of position 0.
    update_bytes: int  # The stride from one position to the next. 0 repeats one row.
    inner: Jump  # Its period counts positions, and is 0 if the updates are evenly spaced.
    outer: Jump  # Its period counts inner jumps.
    # Offsets within a row of updates are ANDed with this. It is -1 or, if the row is one element
    # broadcast, the element's size less 1.
    byte_mask: int
    width: int  # A row has this many columns. A column is the word or vector that the kernel reads.
    sign: int  # -1 turns add into sub.


class NoOptions(NamedTuple):
    """The `options` of a kernel that needs none."""


@device_function
def cell_row(rows: Rows, cell: int) -> Bytes:
    return rows.out + cell * rows.cell_bytes


@device_function
def _update_offset(rows: Rows, position: int) -> int:
    offset = position * rows.update_bytes
    if rows.inner.period:
        jumps = divide(position, rows.inner.period)[0]
        inner_bytes = jumps * rows.inner.nbytes
        offset += inner_bytes + divide(jumps, rows.outer.period)[0] * rows.outer.nbytes
    return offset


@device_function
def update_row(rows: Rows, position: int) -> Bytes:
    return rows.updates + _update_offset(rows, position)


@device_function
def even_update_row(rows: Rows, position: int) -> Bytes:
    """This ignores the jumps, which saves registers. The updates must be evenly spaced."""
    return rows.updates + position * rows.update_bytes


@device_function
def along(rows: Rows, row: Bytes, nbytes: int) -> Bytes:
    """The address `nbytes` into a row of updates, which may be one element broadcast."""
    return row + (nbytes & rows.byte_mask)


@cache
def column_reader(kind: Vector, aligned: bool) -> Callable[[Rows, Bytes, int], Value]:
    """Make `read_column(rows, row, column)`, which reads one `kind` from a row of updates.

    Only a CPU, which needs no alignment, reads a broadcast element as a vector.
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
    """Where a fold finds a position's update: in plain rows, or in rows that an index picks."""

    rows: type  # This is `Rows`, or a record that stands in for it.
    row_of: Callable[..., Bytes]  # (rows, position) gives the address of the update.
    # (rows, position) gives the number of the update's row, which is negative if it is dropped.
    number_of: Callable[..., int]
    # (rows, positions, numbers) does the same for WORDS_PER_ITEM positions. It returns False if it
    # met a rare index that needs `number_of`.
    number_several: Callable[..., bool]
    for_column: Callable[..., Any]  # (rows, column) gives the `rows` to use for that column.
    # Given the type of the bits, this makes `weigh(rows, bits, position)`, which applies the
    # position's weight to the bits that were read.
    weigher: Callable[[Vector], Callable[..., Value]]


@device_function
def _positions_as_numbers(rows: Rows, positions: Pointer, numbers: Pointer) -> bool:
    for step in range(WORDS_PER_ITEM):
        numbers[step] = positions[step]
    return True


_unweighted = device_function(lambda rows, bits, position: bits)
UPDATES = UpdateSource(
    rows=Rows,
    row_of=update_row,
    number_of=device_function(lambda rows, position: position),
    number_several=_positions_as_numbers,
    for_column=device_function(lambda rows, _: rows),
    weigher=lambda _: _unweighted,
)
