"""The loop that every CPU engine shares: one work-item applies a task's updates, in order.

A task is a share of the positions and a window, which is a range of cells. It skips the positions
that address cells outside its window. No two tasks update the same memory, so there are no atomics.
An `Applier` says what applying an update means.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int64

from kernels.common.locator import Locator
from kernels.common.locator_cpu import (
    CHUNK,
    PREFETCH_ROWS,
    PREFETCH_WORDS,
    IndexSpan,
    chunk_cells,
    direct_visitor,
    locate_chunk,
    span_visitor,
)
from kernels.intrinsics.integers import below, divide
from kernels.intrinsics.memory import prefetch, prefetch_line, private_array
from kernels.intrinsics.types import Bytes, Int64s, Pointer, device_function
from kernels.ops.scatter.rows import Rows, update_row

_chunk_positions = private_array(int64, CHUNK)
# This many consecutive equal indices are applied as one block. Applied one by one, each update
# would wait for the store of the one before.
EQUAL_BLOCK = 64


class Partition(NamedTuple):
    """Task number `s * windows + w` applies share `s` of the positions to that share's window `w`.

    dpops/_ops/scatter/partitions.py chooses the numbers. By windows, there is one share with many
    windows. By batches or by buckets, there are many shares with one window each. With a copy of
    the accumulators for each core, every share has all the cells as its window.
    """

    tasks: int  # The number of shares times `windows`.
    positions: int  # The number of all positions, at which the last share is cut off.
    # A share has this many positions. With buckets, this is the stride of `bucket_bounds` instead.
    share: int
    windows: int  # Each share is read by this many tasks, one for each of its windows.
    window_cells: int  # A window has this many cells.
    share_cells: int  # Each share's windows start this many cells after the previous share's.
    cells: int  # The number of all cells, at which the last window is cut off.
    bucket_bounds: Int64s  # Bucket `s` starts at the entry numbered `bucket_bounds[s * share]`.
    # If set, a share is a bucket (see buckets.py). The locator then reads the buckets' entries in
    # place of the indices, and gives cells relative to the window.
    has_buckets: int
    bucket_positions: Int64s  # This gives the original position of each entry.
    has_bucket_positions: int  # If not set, an entry's number serves as its position.
    narrow_width: int  # Rows of up to this many columns are applied column by column.
    prefetch_cell_bytes: int  # For wider rows, this much of each cell is prefetched. It may be 0.
    prefetch_update_bytes: int  # Likewise, this much of each update is prefetched.


class Task(NamedTuple):
    """The positions from `first` to `end`, and the window of `span` cells from `first_cell`."""

    first: int
    end: int
    first_located: int  # The locator gives this for `first_cell`. With buckets it is 0.
    first_cell: int
    span: int


class Applier(NamedTuple):
    """The device functions by which an engine applies updates.

    `context` is whatever the engine needs, `to` is the address that receives a cell's updates,
    and `row` is the address of an update.
    """

    # (context, to, row, position, column) applies one column of an update, and does not count it.
    column: Callable[..., None]
    # (context, to, row, position) applies and counts EQUAL_BLOCK consecutive updates of one column.
    block: Callable[..., None]
    row: Callable[..., None]  # (context, to, row, position) applies and counts a whole update.
    count_update: Callable[..., None]  # (context, to) counts an update that `column` applied.
    needs_counts: Callable[..., int]  # (context) says whether to call `count_update`.


class Chunk(NamedTuple):
    """Up to CHUNK updates that have been located, and that lie in the task's window."""

    cells: Pointer  # These are relative to the window.
    positions: Pointer
    size: int
    base: Bytes  # A position's update is at `base + position * rows.update_bytes`.


@device_function
def nth_task(partition: Partition, number: int) -> Task:
    share, window = divide(number, partition.windows)
    first_cell = share * partition.share_cells + window * partition.window_cells
    span, first = min(partition.window_cells, partition.cells - first_cell), share * partition.share
    if partition.has_buckets:
        bounds = partition.bucket_bounds
        return Task(bounds[first], bounds[first + partition.share], 0, first_cell, span)
    end = min(first + partition.share, partition.positions)
    return Task(first, end, first_cell, first_cell, span)


@device_function
def _keep_window(cells: Pointer, positions: Pointer, first: int, count: int, task: Task) -> int:
    """Compact the cells that lie in the window, with their positions, and return their number.

    There is no branch, because a core could not predict it.
    """
    kept = 0
    for at in range(count):
        cell = cells[at] - task.first_located
        cells[kept], positions[kept] = cell, first + at
        kept += below(cell, task.span)
    return kept


@device_function
def even_stretch(rows: Rows, first: int, end: int) -> tuple[int, Bytes]:
    """Where the evenly spaced updates from `first` end, and the `Chunk.base` that they have."""
    period = rows.inner.period
    if period:
        end = min(end, first + period - divide(first, period)[1])
    return end, update_row(rows, first) + -first * rows.update_bytes


def chunk_applier(applier: Applier) -> Callable[..., None]:
    """A `destination` is the address for a chunk's cell 0, and the stride between cells."""
    apply_column, _, apply_row, count_update, needs_counts = applier

    @device_function
    def apply_chunk(
        context: Any, rows: Rows, partition: Partition, destination: Any, chunk: Chunk
    ) -> None:
        (start, cell_bytes), (cells, positions, count, base) = destination, chunk
        stride = rows.update_bytes
        # Narrow rows take a tight loop for each column, and one more for the counts.
        if rows.width <= partition.narrow_width:
            for column in range(rows.width):
                for at in range(count):
                    prefetch_line(start + cells[min(at + PREFETCH_WORDS, count - 1)] * cell_bytes)
                    to, position = start + cells[at] * cell_bytes, positions[at]
                    apply_column(context, to, base + position * stride, position, column)
            for at in range(count if needs_counts(context) else 0):
                count_update(context, start + cells[at] * cell_bytes)
            return
        # Wider rows are applied whole, PREFETCH_ROWS turns after they are prefetched.
        for ahead in range(count + PREFETCH_ROWS):
            if ahead < count and partition.prefetch_cell_bytes:
                prefetch(start + cells[ahead] * cell_bytes, partition.prefetch_cell_bytes)
            if ahead < count and partition.prefetch_update_bytes:
                prefetch(base + positions[ahead] * stride, partition.prefetch_update_bytes)
            if ahead >= PREFETCH_ROWS:
                cell, position = cells[ahead - PREFETCH_ROWS], positions[ahead - PREFETCH_ROWS]
                apply_row(context, start + cell * cell_bytes, base + position * stride, position)

    return apply_chunk


@device_function
def _are_equal(indices: Pointer) -> bool:
    """Compare the ends of a block first, which rules out most blocks."""
    differences = indices[0] ^ indices[EQUAL_BLOCK - 1]
    for at in range(0 if differences else EQUAL_BLOCK):
        differences |= indices[0] ^ indices[at]
    return differences == 0


def _column_visitor(applier: Applier) -> Callable[..., int]:
    """Make the fast path for rows of one column, which applies each index as it is read."""
    apply_column, apply_block, _, count_update, needs_counts = applier

    @device_function
    def visit(arguments: Any, to: Bytes, position: int) -> None:
        context, base, stride = arguments
        apply_column(context, to, base + position * stride, position, 0)

    visit_each = span_visitor(visit)

    @device_function
    def visit_stretch(stretch: IndexSpan, arguments: Any) -> int:
        """Return how many updates were applied before the first index that is out of range."""
        context, base, stride = arguments
        indices, count, length, start, index_bytes, first = stretch
        for at in range(0, count, EQUAL_BLOCK):
            block, size, position = indices + at, min(EQUAL_BLOCK, count - at), first + at
            if size == EQUAL_BLOCK and _are_equal(block) and below(block[0], length):
                to = start + block[0] * index_bytes
                apply_block(context, to, base + position * stride, position)
                continue
            done = visit_each(
                IndexSpan(block, size, length, start, index_bytes, position), arguments
            )
            for number in range(done if needs_counts(context) else 0):
                count_update(context, start + block[number] * index_bytes)
            if done < size:
                return at + done
        return count

    return direct_visitor(visit_stretch)


def task_walker(applier: Applier, remap: Callable[..., int]) -> Callable[..., None]:
    """Make `walk`, which applies all of a task's updates to its destination.

    If `remaps` is set, each chunk first goes through `remap(context, partition, task, chunk)`,
    which may rewrite the chunk in place and returns its new size.
    """
    apply_directly, apply_chunk = _column_visitor(applier), chunk_applier(applier)

    @device_function
    def walk(
        context: Any,
        rows: Rows,
        partition: Partition,
        locator: Locator,
        task: Task,
        destination: Any,
        remaps: int,
    ) -> None:
        cells, positions, first = chunk_cells(), _chunk_positions(), task.first
        is_direct = (
            rows.width == 1
            and partition.windows == 1
            and not (remaps or partition.has_bucket_positions)
        )
        while first < task.end:
            end, base = even_stretch(rows, first, task.end)
            # Go as far as the fast path can. It stops at an index that needs the full locator.
            if is_direct:
                start = destination[0] + -task.first_located * destination[1]
                arguments = (context, base, rows.update_bytes)
                first = apply_directly(locator, first, end, start, destination[1], arguments)

            # Locate the next chunk, and keep the positions that address this window.
            count = min(CHUNK, end - first)
            locate_chunk(locator, first, count, cells)
            kept = _keep_window(cells, positions, first, count, task)
            for at in range(kept if partition.has_bucket_positions else 0):
                positions[at] = partition.bucket_positions[positions[at]]

            # Apply the updates that were kept.
            if remaps:
                kept = remap(context, partition, task, Chunk(cells, positions, kept, base))
            apply_chunk(context, rows, partition, destination, Chunk(cells, positions, kept, base))
            first += count

    return walk
