"""A CPU work-item's scratch, which holds the accumulators of a window's cells.

A slot is one cell's accumulators, and perhaps a count of its updates. Either every cell of the
window has a slot, or slots are given out as cells appear, and found through a hash table.
"""

from typing import NamedTuple

from numba.core.types import int32, int64

from kernels.intrinsics.memory import pointer_to, store
from kernels.intrinsics.types import Bytes, Int32s, Int64s, Pointer, Vector, device_function
from kernels.intrinsics.vectors import convert

_Line = Vector("int64", 8)
_HASH_MULTIPLIER = 0x61C8864680B583EB  # This is 2**64 over the square of the golden ratio.


class Accumulators(NamedTuple):
    """An item's scratch holds its slots, the two arrays of a `HashTable`, and then its counters."""

    start: Bytes
    item_bytes: int  # The stride from one item's scratch to the next.
    cell_bytes: int  # The size of a slot.
    count_offset: int  # Where a slot has its count, or 0 if there are no counts.
    identity: int  # These 8 bytes fill a cleared slot, so a count starts from this value too.
    # A task hashes if its window has more than this many cells for each position.
    sparse_ratio: int
    seed: int  # It seeds the hash. Slots go in order of arrival, so no result depends on it.
    cells_offset: int  # Where an item's scratch has `HashTable.cells`.
    table_offset: int  # Where it has `HashTable.slots`.
    counters_offset: int  # Where it has the byte counters that find the hot cells.


class HashTable(NamedTuple):
    """A map from cells to slots, by linear probing. It is at most a quarter full."""

    slots: Int32s  # Each of its `1 << bits` entries is a slot's number, or -1 if it is empty.
    bits: int
    cells: Int64s  # Entry 0 is the number of slots in use, and entry `1 + slot` is a slot's cell.


@device_function
def fill_lines(start: Bytes, nbytes: int, pattern: int) -> None:
    """This rounds `nbytes` up to 64, so the bytes that follow must not be in use."""
    for at in range(0, nbytes, 64):
        store(start + at, convert(pattern, _Line))


@device_function
def clear_slots(accumulators: Accumulators, scratch: Bytes, first: int, end: int) -> None:
    start = scratch + first * accumulators.cell_bytes
    fill_lines(start, (end - first) * accumulators.cell_bytes, accumulators.identity)


@device_function
def bits_for(count: int) -> int:
    bits = 0
    while 1 << bits < count:
        bits += 1
    return bits


@device_function
def empty_table(accumulators: Accumulators, scratch: Bytes, most_cells: int) -> HashTable:
    """If `most_cells` is 0, no memory is touched and the table must not be used."""
    table = HashTable(
        pointer_to(int32, scratch + accumulators.table_offset),
        bits_for(4 * most_cells),
        pointer_to(int64, scratch + accumulators.cells_offset),
    )
    if most_cells:
        fill_lines(scratch + accumulators.table_offset, 4 << table.bits, -1)
        table.cells[0] = 0
    return table


@device_function
def cells_to_slots(
    accumulators: Accumulators, scratch: Bytes, table: HashTable, cells: Pointer, count: int
) -> None:
    """Replace each of `cells` by its slot's number. A new cell gets the next slot, cleared."""
    mask, used, slot_cells = (1 << table.bits) - 1, table.cells[0], table.cells + 1
    for at in range(count):
        cell = cells[at]
        mixed = (cell + accumulators.seed) * _HASH_MULTIPLIER
        probe = ((mixed ^ (mixed >> 32)) * _HASH_MULTIPLIER >> (64 - table.bits)) & mask
        while table.slots[probe] >= 0 and slot_cells[table.slots[probe]] != cell:
            probe = (probe + 1) & mask
        if table.slots[probe] < 0:
            table.slots[probe], slot_cells[used] = used, cell
            used += 1
        cells[at] = table.slots[probe]
    clear_slots(accumulators, scratch, table.cells[0], used)
    table.cells[0] = used


@device_function
def add_to_count(accumulators: Accumulators, slot: Bytes, updates: int) -> None:
    if accumulators.count_offset:
        pointer_to(int64, slot + accumulators.count_offset)[0] += updates


@device_function
def count_in(accumulators: Accumulators, slot: Bytes) -> int:
    """If there are no counts, every slot is taken to have had one update."""
    offset = accumulators.count_offset
    return pointer_to(int64, slot + offset)[0] - accumulators.identity if offset else 1
