"""Scatter without atomics: a CPU item applies, in order, the updates that only it can touch."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int64

from kernels.common.locator import Locator
from kernels.common.locator_cpu import (
    CHUNK,
    PREFETCH_ROWS,
    PREFETCH_WORDS,
    Run,
    chunk_cells,
    direct_visitor,
    locate_chunk,
    run_visitor,
)
from kernels.intrinsics.integers import below, divide
from kernels.intrinsics.memory import prefetch, prefetch_line, private_array
from kernels.intrinsics.types import Bytes, Int64s, Pointer, device_function
from kernels.ops.scatter.rows import Rows, update_row

_chunk_positions = private_array(int64, CHUNK)
# This many equal indices in a row are applied at once, or each would wait for the one before.
EQUAL_BLOCK = 64


class Partition(NamedTuple):
    """A task is a share of the positions and a window of the cells. Buckets are such shares."""

    tasks: int
    positions: int
    share: int  # in positions or, with buckets, from one of their bounds to the next
    windows: int  # that read each share
    window_cells: int
    share_cells: int  # from one share's first window to the next's
    cells: int
    bucket_bounds: Int64s
    has_buckets: int  # whose records count cells from their window's start
    bucket_positions: Int64s  # each record's position, where it lacks its update
    has_bucket_positions: int
    narrow_width: int  # up to here, rows go column by column
    prefetch_cell_bytes: int  # how much of a wider cell to ask for ahead, and of its update
    prefetch_update_bytes: int


class Task(NamedTuple):
    first: int
    end: int
    low: int  # the window's first cell, as the locator counts
    first_cell: int  # and as the result does
    span: int


class Applier(NamedTuple):
    """Each function takes a context, the address of a cell, an update's row and its position."""

    word: Callable[..., None]  # also takes a column
    block: Callable[..., None]  # for EQUAL_BLOCK rows of one word, from this one on
    row: Callable[..., None]
    counted: Callable[..., None]  # (context, cell's address): `word` leaves counting to this
    counts: Callable[..., int]  # (context): whether that is needed


class Chunk(NamedTuple):
    cells: Pointer
    positions: Pointer
    size: int
    base: Bytes  # where the update of position 0 would be


@device_function
def nth_task(partition: Partition, number: int) -> Task:
    share, window = divide(number, partition.windows)
    first_cell = share * partition.share_cells + window * partition.window_cells
    span, first = min(partition.window_cells, partition.cells - first_cell), share * partition.share
    if partition.has_buckets:
        return Task(
            partition.bucket_bounds[first],
            partition.bucket_bounds[first + partition.share],
            0,
            first_cell,
            span,
        )
    return Task(
        first, min(first + partition.share, partition.positions), first_cell, first_cell, span
    )


@device_function
def _keep_own(cells: Pointer, positions: Pointer, first: int, count: int, task: Task) -> int:
    """Move the owned cells to the front, without a branch: ownership is a coin toss."""
    kept = 0
    for at in range(count):
        cell = cells[at] - task.low
        cells[kept], positions[kept] = cell, first + at
        kept += below(cell, task.span)
    return kept


@device_function
def even_run(rows: Rows, first: int, end: int) -> tuple[int, Bytes]:
    """How far one stride walks the updates from `first`, and where it would put position 0."""
    period = rows.inner.period
    if period:
        end = min(end, first + period - divide(first, period)[1])
    return end, update_row(rows, first) + -first * rows.update_bytes


def chunk_applier(applier: Applier) -> Callable[..., None]:
    """A `target` is where the chunk's cell 0 is kept, and the bytes to the next."""
    apply_word, _, apply_row, counted, counts = applier

    @device_function
    def apply_chunk(
        context: Any, rows: Rows, partition: Partition, target: Any, chunk: Chunk
    ) -> None:
        (start, cell_bytes), (cells, positions, count, base) = target, chunk
        stride = rows.update_bytes
        if rows.width <= partition.narrow_width:  # a tight loop for each column
            for column in range(rows.width):
                for at in range(count):
                    prefetch_line(start + cells[min(at + PREFETCH_WORDS, count - 1)] * cell_bytes)
                    to, position = start + cells[at] * cell_bytes, positions[at]
                    apply_word(context, to, base + position * stride, position, column)
            for at in range(count if counts(context) else 0):
                counted(context, start + cells[at] * cell_bytes)
            return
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
    differences = indices[0] ^ indices[EQUAL_BLOCK - 1]
    for at in range(0 if differences else EQUAL_BLOCK):
        differences |= indices[0] ^ indices[at]
    return differences == 0


def _word_visitor(applier: Applier) -> Callable[..., int]:
    """For rows of one word. Its context is the applier's, the updates' base and their stride."""
    apply_word, apply_block, _, counted, counts = applier
    visit_words = run_visitor(
        device_function(lambda own, to, at: apply_word(own[0], to, own[1] + at * own[2], at, 0))
    )

    @device_function
    def visit_run(run: Run, own: Any) -> int:
        (context, base, stride), (indices, count, length, start, index_bytes, first) = own, run
        for at in range(0, count, EQUAL_BLOCK):
            block, size, position = indices + at, min(EQUAL_BLOCK, count - at), first + at
            if size == EQUAL_BLOCK and _are_equal(block) and below(block[0], length):
                apply_block(
                    context, start + block[0] * index_bytes, base + position * stride, position
                )
                continue
            done = visit_words(Run(block, size, length, start, index_bytes, position), own)
            for number in range(done if counts(context) else 0):
                counted(context, start + block[number] * index_bytes)
            if done < size:
                return at + done
        return count

    return direct_visitor(visit_run)


def walker(applier: Applier, divert: Callable[..., int]) -> Callable[..., None]:
    """`divert(context, partition, task, chunk)` may change a chunk, and returns its new size."""
    apply_directly, apply_chunk = _word_visitor(applier), chunk_applier(applier)

    @device_function
    def walk(
        context: Any,
        rows: Rows,
        partition: Partition,
        locator: Locator,
        task: Task,
        target: Any,
        diverts: int,
    ) -> None:
        cells, positions, first = chunk_cells(), _chunk_positions(), task.first
        is_plain = (
            rows.width == 1
            and partition.windows == 1
            and not (diverts or partition.has_bucket_positions)
        )
        while first < task.end:
            end, base = even_run(rows, first, task.end)
            if is_plain:
                start, own = target[0] + -task.low * target[1], (context, base, rows.update_bytes)
                first = apply_directly(locator, first, end, start, target[1], own)
            count = min(CHUNK, end - first)
            locate_chunk(locator, first, count, cells)
            kept = _keep_own(cells, positions, first, count, task)
            for at in range(kept if partition.has_bucket_positions else 0):
                positions[at] = partition.bucket_positions[positions[at]]
            if diverts:
                kept = divert(context, partition, task, Chunk(cells, positions, kept, base))
            apply_chunk(context, rows, partition, target, Chunk(cells, positions, kept, base))
            first += count

    return walk
