"""Sharing out positions by window on a CPU, so that no core reads another's, and in their order.

One kernel counts each tile's positions for each bucket. After a scan, the other writes a record for
each: its cell within the window, and a short update with it. The last bucket has the dropped ones.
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
from kernels.ops.scatter.tasks import even_run

MOST_BUCKETS = 1024
_cursors = private_array(int64, MOST_BUCKETS + 1)
_Word = word(4)


class Buckets(NamedTuple):
    size: int
    window_bits: int
    counts: Int64s  # buckets by tiles
    tiles: int


class Entries(NamedTuple):
    cells: Int32s
    updates: Bytes
    update_bytes: int  # of each, or 0 if they stay behind
    tags: Int64s  # each record's position, or that position's label
    has_tags: int
    labels: Int64s
    has_labels: int


@device_function
def _bucket(buckets: Buckets, cell: int) -> int:
    return int64(min(uint64(cell) >> uint64(buckets.window_bits), uint64(buckets.size)))


@device_function
def _carry(entries: Entries, numbers: Pointer, count: int, updates: Bytes, stride: int) -> None:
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
    """Unit: positions. An item's whole share is one tile."""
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
    """Unit: positions. An item keeps a cursor for each bucket."""
    first, end = group_share(work)
    cursors, cells, within = _cursors(), chunk_cells(), (1 << buckets.window_bits) - 1
    for bucket in range(buckets.size + 1):
        cursors[bucket] = buckets.counts[bucket * buckets.tiles + group_id()]
    while first < end:
        stop, base = even_run(rows, first, min(end, first + CHUNK))
        count, updates = stop - first, base + first * rows.update_bytes
        locate_chunk(locator, first, count, cells)
        for at in range(count):
            cell = cells[at]
            cursor = cursors + _bucket(buckets, cell)
            cells[at] = number = cursor[0]
            cursor[0] = number + 1
            entries.cells[number] = cell & within
            prefetch_next_line(entries.cells + number)
        _carry(entries, cells, count, updates, rows.update_bytes)
        for at in range(count if entries.has_tags else 0):
            position = first + at
            entries.tags[cells[at]] = entries.labels[position] if entries.has_labels else position
            prefetch_next_line(entries.tags + cells[at])
        first = stop
