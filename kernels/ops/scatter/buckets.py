"""A CPU's stable counting sort of the positions by window, so that each is read by one task.

A tile is one work-item's share of the positions. `count_buckets_cpu` counts each tile's positions
in each bucket, and the host has the counts scanned. `fill_buckets_cpu` then writes an entry for
each position. Dropped positions go to an extra bucket at the end, which no task reads.
"""

from typing import NamedTuple

from numba.core.types import int64, uint64

from kernels.common.locator import Locator
from kernels.common.locator_cpu import CHUNK, chunk_cells, locate_chunk
from kernels.common.moves import copy_bytes
from kernels.common.work import Work, group_share
from kernels.intrinsics.groups import group_id
from kernels.intrinsics.memory import load, prefetch_next_line, private_array, store
from kernels.intrinsics.types import Bytes, Int32s, Int64s, Pointer, device_function, word
from kernels.ops.scatter.rows import Rows
from kernels.ops.scatter.tasks import even_stretch

MOST_BUCKETS = 1024
_cursors = private_array(int64, MOST_BUCKETS + 1)
_Word = word(4)


class Buckets(NamedTuple):
    size: int  # The number of windows. It does not count the extra bucket.
    window_bits: int  # A window has `1 << window_bits` cells.
    counts: Int64s  # The shape is (size + 1, tiles). The scan turns each count into an offset.
    tiles: int


class Entries(NamedTuple):
    """The sorted entries, as one array for each of their parts."""

    cells: Int32s  # These are relative to the bucket's window.
    updates: Bytes
    update_bytes: int  # The size of one update, or 0 if the updates are not moved.
    # A tag is the entry's original position or, with `has_labels`, that position's label.
    tags: Int64s
    has_tags: int
    labels: Int64s  # The input that gives each position's label.
    has_labels: int


@device_function
def _bucket(buckets: Buckets, cell: int) -> int:
    """A dropped position's cell is negative, so as an unsigned number it is past every window."""
    return int64(min(uint64(cell) >> uint64(buckets.window_bits), uint64(buckets.size)))


@device_function
def _move_updates(
    entries: Entries, numbers: Pointer, count: int, updates: Bytes, stride: int
) -> None:
    """Copy `count` consecutive updates to the entries with these `numbers`."""
    to, nbytes = entries.updates, entries.update_bytes
    if nbytes == 4:
        for at in range(count):
            store(to + numbers[at] * 4, load(_Word, updates + at * stride))
            prefetch_next_line(to + numbers[at] * 4)
    elif nbytes:
        for at in range(count):
            copy_bytes(to + numbers[at] * nbytes, updates + at * stride, nbytes)
            prefetch_next_line(to + numbers[at] * nbytes)


def count_buckets_cpu(buckets: Buckets, locator: Locator, work: Work) -> None:
    """Unit: positions. An item owns one tile, and so one column of `buckets.counts`."""
    begin, end = group_share(work)
    counts, cells = _cursors(), chunk_cells()
    for bucket in range(buckets.size + 1):
        counts[bucket] = 0
    for first in range(begin, end, CHUNK):
        count = min(CHUNK, end - first)
        locate_chunk(locator, first, count, cells)
        for at in range(count):
            counts[_bucket(buckets, cells[at])] += 1
    for bucket in range(buckets.size + 1):
        buckets.counts[bucket * buckets.tiles + group_id()] = counts[bucket]


def fill_buckets_cpu(
    buckets: Buckets, entries: Entries, rows: Rows, locator: Locator, work: Work
) -> None:
    """Unit: positions. An item owns one tile, and has a cursor at its next entry in each bucket."""
    first, end = group_share(work)
    cursors, cells, window_mask = _cursors(), chunk_cells(), (1 << buckets.window_bits) - 1
    for bucket in range(buckets.size + 1):
        cursors[bucket] = buckets.counts[bucket * buckets.tiles + group_id()]
    while first < end:
        stop, base = even_stretch(rows, first, min(end, first + CHUNK))
        count, updates = stop - first, base + first * rows.update_bytes
        locate_chunk(locator, first, count, cells)

        # Give each position an entry and store its cell. `cells` then holds the entries' numbers.
        for at in range(count):
            cell = cells[at]
            cursor = cursors + _bucket(buckets, cell)
            cells[at] = number = cursor[0]
            cursor[0] = number + 1
            entries.cells[number] = cell & window_mask
            prefetch_next_line(entries.cells + number)

        # Fill in the other parts of those entries.
        _move_updates(entries, cells, count, updates, rows.update_bytes)
        for at in range(count if entries.has_tags else 0):
            position = first + at
            entries.tags[cells[at]] = entries.labels[position] if entries.has_labels else position
            prefetch_next_line(entries.tags + cells[at])
        first = stop
