"""How a CPU item folds a batch: staged records in blocks, each of one segment, in its registers.

A row is cut into vectors, of which the last of each head may overlap the one before. To the folds,
each element of the result is a cell, so that a vector can start at any.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from kernels.common.locator_cpu import CHUNK, PREFETCH_ROWS
from kernels.common.reducers import REDUCERS, across_lanes
from kernels.common.work import by_number, unrolled
from kernels.intrinsics.memory import (
    CACHE_LINE_BYTES,
    load,
    load_alone,
    prefetch_line,
    private_array,
)
from kernels.intrinsics.types import Bytes, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import lane_numbers, where
from kernels.ops.scatter.folds import Fold
from kernels.ops.segments.messages import Messages, part_of

# The records that are summed in the result's own precision: 128 roundings lose under 1e-5.
BLOCK = 128
# Scalars of a block are read this many at a time, and so up to this many past its end.
SCALAR_LANES = 16


class BatchReduction(NamedTuple):
    """One reduction at one width of vector."""

    fold: Fold
    wide: Fold  # with the states that blocks are joined in
    number: Vector  # what a fold reads at a time
    strip_vectors: int  # the most that are folded at once
    # For rows of one number: a function of a fold's `lift` arguments that gives a scalar of this
    # type, and one of (scalars, count) that gives a block's state.
    scalars: tuple[Vector, Callable[..., Value], Callable[..., Value]] | None = None
    is_direct: bool = False  # whether it sums single numbers, as `direct.py` can


class Batch(NamedTuple):
    numbers: Pointer  # of the rows
    positions: Pointer
    ends: Pointer  # of the blocks, none of which is empty
    segments: Pointer  # of the blocks
    blocks: int


class _Strip(NamedTuple):
    rows: Messages  # from its first column on
    options: Any
    column: int
    last: int  # the byte at which its last vector starts
    slot: int  # the number of its first vector in the row


@device_function
def _row(strip: _Strip, batch: Batch, at: int) -> Bytes:
    return strip.rows.updates + load_alone(batch.numbers + at) * strip.rows.update_bytes


def _strip_folder(
    reduction: BatchReduction, vectors: int, take: Callable[..., None]
) -> Callable[..., None]:
    """Only the last vector's place varies, which leaves the registers to the totals."""
    (_, state, lift, combine, _), nbytes = reduction.fold, reduction.number.nbytes
    own_totals, own_kept = (private_array(state, vectors) for _ in range(2))
    itemsize, lines = reduction.number.dtype.itemsize, -(-vectors * nbytes // CACHE_LINE_BYTES)

    @device_function
    def place(step: int, strip: _Strip) -> int:
        return strip.last if 0 < step == vectors - 1 else step * nbytes

    @device_function
    def start(step: int, totals: Pointer, strip: _Strip, row: Bytes, position: int) -> None:
        totals[step] = lift(strip.rows, strip.options, row + place(step, strip), position, 0)

    @device_function
    def add(step: int, totals: Pointer, strip: _Strip, row: Bytes, position: int) -> None:
        own = lift(strip.rows, strip.options, row + place(step, strip), position, 0)
        totals[step] = combine(strip.options, totals[step], own)

    @device_function
    def keep(step: int, totals: Pointer, kept: Pointer) -> None:
        kept[step] = totals[step]

    @device_function
    def ask(line: int, strip: _Strip, row: Bytes) -> None:
        """A row that is not aligned ends in one more line."""
        prefetch_line(row + (line * CACHE_LINE_BYTES if line < lines else strip.last + nbytes - 1))

    start_each, add_each, keep_each = (unrolled(vectors, own) for own in (start, add, keep))
    ask_each = unrolled(lines + (lines > 1), ask)

    @device_function
    def fold_strip(strip: _Strip, batch: Batch, context: Any) -> None:
        totals, kept, first = own_totals(), own_kept(), 0
        for at in range(PREFETCH_ROWS):
            ask_each((strip, _row(strip, batch, at)))
        for block in range(batch.blocks):
            ask_each((strip, _row(strip, batch, first + PREFETCH_ROWS)))
            start_each((totals, strip, _row(strip, batch, first), batch.positions[first]))
            for at in range(first + 1, batch.ends[block]):
                ask_each((strip, _row(strip, batch, at + PREFETCH_ROWS)))
                add_each((totals, strip, _row(strip, batch, at), batch.positions[at]))
            keep_each((totals, kept))
            ended = (batch.segments[block], batch.ends[block] - first)
            for step in range(vectors):
                at = place(step, strip)
                column, slot = strip.column + at // itemsize, strip.slot + step
                take(context, part_of(strip.rows, at, 0), ended, column, slot, kept[step])
            first = batch.ends[block]

    return fold_strip


def _scalar_folder(reduction: BatchReduction, take: Callable[..., None]) -> Callable[..., bool]:
    """The function returns whether it applies."""
    if reduction.scalars is None:
        return device_function(lambda rows, options, batch, context: False)
    kind, scalar_of, total_of = reduction.scalars
    staged_scalars = private_array(kind, CHUNK + 2 * SCALAR_LANES)

    @device_function
    def fold_scalars(rows: Messages, options: Any, batch: Batch, context: Any) -> bool:
        if rows.width > 1:
            return False
        scalars, own, first = staged_scalars(), part_of(rows, 0, 0), 0
        for at in range(batch.ends[batch.blocks - 1]):
            row = own.updates + load_alone(batch.numbers + at) * own.update_bytes
            scalars[at] = scalar_of(own, options, row, batch.positions[at], 0)
        for block in range(batch.blocks):
            count = batch.ends[block] - first
            take(
                context, own, (batch.segments[block], count), 0, 0, total_of(scalars + first, count)
            )
            first += count
        return True

    return fold_scalars


def batch_folder(reduction: BatchReduction, take: Callable[..., None]) -> Callable[..., None]:
    """It calls `take(context, rows from the column on, (segment, count), column, slot, state)`."""
    lanes, itemsize, most = (
        reduction.number.lanes,
        reduction.number.dtype.itemsize,
        reduction.strip_vectors,
    )
    fold_strip = by_number(
        [_strip_folder(reduction, vectors, take) for vectors in range(1, most + 1)]
    )
    fold_scalars = _scalar_folder(reduction, take)

    @device_function
    def fold_batch(rows: Messages, options: Any, batch: Batch, context: Any) -> None:
        if fold_scalars(rows, options, batch, context):
            return
        size, slot = batch.ends[batch.blocks - 1], 0
        for at in range(size, size + PREFETCH_ROWS):  # what the last rows look ahead to
            batch.numbers[at] = batch.numbers[size - 1]
        for head in range(rows.heads):
            last = (head + 1) * rows.head_width - lanes
            for start in range(head * rows.head_width, last + lanes, most * lanes):
                vectors = min(most, (last + 2 * lanes - 1 - start) // lanes)
                first, final = min(start, last), min(start + (most - 1) * lanes, last)
                own = part_of(rows, first * itemsize, head)
                strip = _Strip(own, options, first, (final - first) * itemsize, slot)
                fold_strip(vectors - 1, (strip, batch, context))
                slot += vectors

    return fold_batch


def scalar_reader(dtype: str, padding: float) -> Callable[[Pointer, int], Value]:
    """A function of some scalars and how many are left: a vector, padded with no branch."""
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
