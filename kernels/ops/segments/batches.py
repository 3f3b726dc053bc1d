"""How a CPU item folds a batch: staged records, cut into blocks that each lie in one segment.

A row is cut into vectors, and a head's last vector may overlap the one before. A strip is as many
vectors as are folded in registers at once. The folds treat each element of the result as a cell, so
that a vector can start at any element.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from kernels.common.locator_cpu import CHUNK, PREFETCH_ROWS
from kernels.common.reducers import REDUCERS, across_lanes
from kernels.common.work import switch, unrolled
from kernels.intrinsics.memory import (
    CACHE_LINE_BYTES,
    load,
    load_volatile,
    prefetch_line,
    private_array,
)
from kernels.intrinsics.types import Bytes, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import lane_numbers, where
from kernels.ops.scatter.folds import Fold
from kernels.ops.segments.messages import Messages, part_of

# Up to this many records are summed in the result's precision: 128 roundings lose under 1e-5.
BLOCK = 128
# Scalars of a block are read this many at a time, so a read may pass the block's end.
SCALAR_LANES = 16


class BatchReduction(NamedTuple):
    """One reduction at one width of vector."""

    fold: Fold
    wide: Fold  # The same fold, with the wider states in which blocks are joined.
    number: Vector  # A fold reads this at a time.
    strip_vectors: int  # A strip has at most this many vectors.
    # A faster way for rows of one number: the scalar's type, a function that takes `lift`'s
    # arguments and reads one scalar, and a function of (scalars, count) that gives a block's state.
    scalars: tuple[Vector, Callable[..., Value], Callable[..., Value]] | None = None
    is_direct: bool = False  # Whether this is a sum of single numbers, which `direct.py` can do.


class Batch(NamedTuple):
    numbers: Pointer  # The row that each record picks.
    positions: Pointer  # Each record's position.
    ends: Pointer  # Where each block ends. No block is empty.
    segments: Pointer  # Each block's segment.
    blocks: int


class _Strip(NamedTuple):
    rows: Messages  # They start at the strip's first column.
    options: Any
    column: int
    last: int  # The byte offset of the strip's last vector.
    slot: int  # The number of the strip's first vector within the row.


@device_function
def _row(strip: _Strip, batch: Batch, at: int) -> Bytes:
    return strip.rows.updates + load_volatile(batch.numbers + at) * strip.rows.update_bytes


def _strip_folder(
    reduction: BatchReduction, vectors: int, emit: Callable[..., None]
) -> Callable[..., None]:
    """Only the last vector's offset is a variable, which leaves the registers for the totals."""
    (_, state, lift, combine, _), nbytes = reduction.fold, reduction.number.nbytes
    new_totals, new_copies = (private_array(state, vectors) for _ in range(2))
    itemsize, lines = reduction.number.dtype.itemsize, -(-vectors * nbytes // CACHE_LINE_BYTES)

    @device_function
    def offset_of(step: int, strip: _Strip) -> int:
        return strip.last if 0 < step == vectors - 1 else step * nbytes

    @device_function
    def start(step: int, totals: Pointer, strip: _Strip, row: Bytes, position: int) -> None:
        totals[step] = lift(strip.rows, strip.options, row + offset_of(step, strip), position, 0)

    @device_function
    def add(step: int, totals: Pointer, strip: _Strip, row: Bytes, position: int) -> None:
        term = lift(strip.rows, strip.options, row + offset_of(step, strip), position, 0)
        totals[step] = combine(strip.options, totals[step], term)

    @device_function
    def copy(step: int, totals: Pointer, copies: Pointer) -> None:
        copies[step] = totals[step]

    @device_function
    def prefetch(line: int, strip: _Strip, row: Bytes) -> None:
        """A row that is not aligned ends in one more line."""
        prefetch_line(row + (line * CACHE_LINE_BYTES if line < lines else strip.last + nbytes - 1))

    start_each, add_each, copy_each = (unrolled(vectors, body) for body in (start, add, copy))
    prefetch_each = unrolled(lines + (lines > 1), prefetch)

    @device_function
    def fold_strip(strip: _Strip, batch: Batch, context: Any) -> None:
        totals, copies, first = new_totals(), new_copies(), 0
        for at in range(PREFETCH_ROWS):
            prefetch_each((strip, _row(strip, batch, at)))
        for block in range(batch.blocks):
            prefetch_each((strip, _row(strip, batch, first + PREFETCH_ROWS)))
            start_each((totals, strip, _row(strip, batch, first), batch.positions[first]))
            for at in range(first + 1, batch.ends[block]):
                prefetch_each((strip, _row(strip, batch, at + PREFETCH_ROWS)))
                add_each((totals, strip, _row(strip, batch, at), batch.positions[at]))
            copy_each((totals, copies))
            ended = (batch.segments[block], batch.ends[block] - first)
            for step in range(vectors):
                at = offset_of(step, strip)
                column, slot = strip.column + at // itemsize, strip.slot + step
                emit(context, part_of(strip.rows, at, 0), ended, column, slot, copies[step])
            first = batch.ends[block]

    return fold_strip


def _scalar_folder(reduction: BatchReduction, emit: Callable[..., None]) -> Callable[..., bool]:
    """A function that folds a batch whose rows are one number, or returns False if it cannot."""
    if reduction.scalars is None:
        return device_function(lambda rows, options, batch, context: False)
    kind, scalar_of, total_of = reduction.scalars
    staged_scalars = private_array(kind, CHUNK + 2 * SCALAR_LANES)

    @device_function
    def fold_scalars(rows: Messages, options: Any, batch: Batch, context: Any) -> bool:
        if rows.width > 1:
            return False
        scalars, head, first = staged_scalars(), part_of(rows, 0, 0), 0
        for at in range(batch.ends[batch.blocks - 1]):
            row = head.updates + load_volatile(batch.numbers + at) * head.update_bytes
            scalars[at] = scalar_of(head, options, row, batch.positions[at], 0)
        for block in range(batch.blocks):
            count = batch.ends[block] - first
            ended = (batch.segments[block], count)
            emit(context, head, ended, 0, 0, total_of(scalars + first, count))
            first += count
        return True

    return fold_scalars


def batch_folder(reduction: BatchReduction, emit: Callable[..., None]) -> Callable[..., None]:
    """A function that folds a batch, and emits the state of each vector of each block.

    The call is `emit(context, rows from the column on, (segment, count), column, slot, state)`.
    """
    lanes, itemsize = reduction.number.lanes, reduction.number.dtype.itemsize
    most = reduction.strip_vectors
    fold_strip = switch([_strip_folder(reduction, n, emit) for n in range(1, most + 1)])
    fold_scalars = _scalar_folder(reduction, emit)

    @device_function
    def fold_batch(rows: Messages, options: Any, batch: Batch, context: Any) -> None:
        if fold_scalars(rows, options, batch, context):
            return
        size, slot = batch.ends[batch.blocks - 1], 0
        for at in range(size, size + PREFETCH_ROWS):  # The last rows prefetch these.
            batch.numbers[at] = batch.numbers[size - 1]
        for head in range(rows.heads):
            last = (head + 1) * rows.head_width - lanes
            for start in range(head * rows.head_width, last + lanes, most * lanes):
                vectors = min(most, (last + 2 * lanes - 1 - start) // lanes)
                first, final = min(start, last), min(start + (most - 1) * lanes, last)
                part = part_of(rows, first * itemsize, head)
                strip = _Strip(part, options, first, (final - first) * itemsize, slot)
                fold_strip(vectors - 1, (strip, batch, context))
                slot += vectors

    return fold_batch


def scalar_reader(dtype: str, padding: float) -> Callable[[Pointer, int], Value]:
    """A function of (scalars, number left) that loads a vector, and pads it with no branch."""
    vector = Vector(dtype, SCALAR_LANES)
    numbers = Vector(f"int{8 * vector.dtype.itemsize}", SCALAR_LANES)
    return device_function(
        lambda scalars, left: where(lane_numbers(numbers) < left, load(vector, scalars), padding)
    )


def scalar_sum(dtype: str) -> Callable[[Pointer, int], Value]:
    """A loop as long as the segment would be mispredicted once in each. Most fit two vectors."""
    read, total_of = scalar_reader(dtype, -0.0), across_lanes(REDUCERS["add"], SCALAR_LANES)

    @device_function
    def add_up(scalars: Pointer, count: int) -> Value:
        total = read(scalars, count) + read(scalars + SCALAR_LANES, count - SCALAR_LANES)
        for at in range(2 * SCALAR_LANES, count, SCALAR_LANES):
            total += read(scalars + at, count - at)
        return total_of(total)

    return add_up
