"""A CPU item's scratch: states for the cells of a window, or for some of them, found by hashing."""

from typing import NamedTuple

from numba.core.types import int32, int64

from kernels.intrinsics.memory import pointer_to, store
from kernels.intrinsics.types import Bytes, Int32s, Int64s, Pointer, Vector, device_function
from kernels.intrinsics.vectors import convert

_Line = Vector("int64", 8)
_GOLDEN = 0x61C8864680B583EB


class Accumulators(NamedTuple):
    """An item's scratch has the states, then the hashed cells, their table, and any counters."""

    start: Bytes
    item_bytes: int
    cell_bytes: int
    count_offset: int  # where a cell's states are followed by its number of updates, or 0
    identity: int  # fills every 8 bytes at first, so counts start from it too
    sparse_ratio: int  # a task hashes where it has more cells than this for each record
    seed: int  # of the hash. Slots go by order of arrival, so no result depends on it.
    cells_offset: int
    table_offset: int
    counters_offset: int


class HashTable(NamedTuple):
    slots: Int32s
    bits: int
    cells: Int64s  # their number, and then each slot's


@device_function
def fill_lines(start: Bytes, nbytes: int, pattern: int) -> None:
    """This may fill a little more, which is not in use yet."""
    for at in range(0, nbytes, 64):
        store(start + at, convert(pattern, _Line))


@device_function
def clear(accumulators: Accumulators, own: Bytes, first: int, end: int) -> None:
    fill_lines(
        own + first * accumulators.cell_bytes,
        (end - first) * accumulators.cell_bytes,
        accumulators.identity,
    )


@device_function
def bits_for(count: int) -> int:
    bits = 0
    while 1 << bits < count:
        bits += 1
    return bits


@device_function
def empty_table(accumulators: Accumulators, own: Bytes, most_cells: int) -> HashTable:
    """With 0, one that is not to be used."""
    table = HashTable(
        pointer_to(int32, own + accumulators.table_offset),
        bits_for(4 * most_cells),
        pointer_to(int64, own + accumulators.cells_offset),
    )
    if most_cells:
        fill_lines(own + accumulators.table_offset, 4 << table.bits, -1)
        table.cells[0] = 0
    return table


@device_function
def to_slots(
    accumulators: Accumulators, own: Bytes, table: HashTable, cells: Pointer, count: int
) -> None:
    """Replace each cell by its slot. A new cell gets the next, cleared."""
    mask, used, holders = (1 << table.bits) - 1, table.cells[0], table.cells + 1
    for at in range(count):
        cell = cells[at]
        mixed = (cell + accumulators.seed) * _GOLDEN
        probe = ((mixed ^ mixed >> 32) * _GOLDEN >> 64 - table.bits) & mask
        while table.slots[probe] >= 0 and holders[table.slots[probe]] != cell:
            probe = (probe + 1) & mask
        if table.slots[probe] < 0:
            table.slots[probe], holders[used] = used, cell
            used += 1
        cells[at] = table.slots[probe]
    clear(accumulators, own, table.cells[0], used)
    table.cells[0] = used


@device_function
def add_updates(accumulators: Accumulators, row: Bytes, updates: int) -> None:
    if accumulators.count_offset:
        pointer_to(int64, row + accumulators.count_offset)[0] += updates


@device_function
def updates_in(accumulators: Accumulators, row: Bytes) -> int:
    """1 if they are not counted."""
    return (
        pointer_to(int64, row + accumulators.count_offset)[0] - accumulators.identity
        if accumulators.count_offset
        else 1
    )
