"""How a CPU item folds a block: some consecutive records of one segment, in its registers.

A row is cut into vectors, of which the last of each head may overlap the one before. To the folds,
each element of the result is a cell, so that a vector can start at any.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from kernels.common.reducers import REDUCERS, across_lanes
from kernels.common.work import by_number, unrolled
from kernels.intrinsics.memory import load, private_array
from kernels.intrinsics.types import Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import lane_numbers, where
from kernels.ops.scatter.folds import Fold
from kernels.ops.segments.messages import Messages, part_of

# The records that are summed in the result's own precision: 128 roundings lose under 1e-5.
BLOCK = 128
# Scalars of a block are read this many at a time, and so up to this many past its end.
SCALAR_LANES = 16


class Walk(NamedTuple):
    """One reduction at one width of vector."""

    fold: Fold
    wide: Fold  # with the states that blocks are joined in
    number: Vector  # what a fold reads at a time
    strips: Sequence[int]  # the numbers of vectors that may be folded at once: 1, 2, 4 and so on
    # For rows of one number: a function of a fold's `lift` arguments that gives a scalar of this
    # type, and one of (scalars, count) that gives the state of up to a chunk of them.
    scalars: tuple[Vector, Callable[..., Value], Callable[..., Value]] | None = None


class Block(NamedTuple):
    numbers: Pointer  # of the rows
    positions: Pointer
    size: int


def _strip_folder(walk: Walk, vectors: int) -> Callable[..., None]:
    (_, state, lift, combine, _), nbytes = walk.fold, walk.number.nbytes
    own_totals = private_array(state, vectors)

    @device_function
    def start(step: int, totals: Pointer, rows: Any, options: Any, row: Any, at: Any) -> None:
        totals[step] = lift(rows, options, row + min(step * nbytes, at[1]), at[0], 0)

    @device_function
    def add(step: int, totals: Pointer, rows: Any, options: Any, row: Any, at: Any) -> None:
        own = lift(rows, options, row + min(step * nbytes, at[1]), at[0], 0)
        totals[step] = combine(options, totals[step], own)

    @device_function
    def keep(step: int, totals: Pointer, kept: Pointer) -> None:
        kept[step] = totals[step]

    start_each, add_each, keep_each = (unrolled(vectors, own) for own in (start, add, keep))

    @device_function
    def fold_strip(rows: Messages, options: Any, block: Block, last: int, kept: Pointer) -> None:
        """No vector starts past byte `last`."""
        totals, (numbers, positions, size) = own_totals(), block
        row = rows.updates + numbers[0] * rows.update_bytes
        start_each((totals, rows, options, row, (positions[0], last)))
        for at in range(1, size):
            row = rows.updates + numbers[at] * rows.update_bytes
            add_each((totals, rows, options, row, (positions[at], last)))
        keep_each((totals, kept))

    return fold_strip


def block_folder(walk: Walk, take: Callable[..., None]) -> Callable[..., None]:
    """It calls `take(context, rows from the column on, column, vector's number, state)`."""
    lanes, itemsize, most = walk.number.lanes, walk.number.dtype.itemsize, max(walk.strips)
    fold_strip = by_number([_strip_folder(walk, vectors) for vectors in walk.strips])
    kept_states = private_array(walk.fold.state, most)

    @device_function
    def fold_block(rows: Messages, options: Any, block: Block, context: Any) -> None:
        kept, slot = kept_states(), 0
        for head in range(rows.heads):
            start = head * rows.head_width
            last = start + rows.head_width - lanes
            for first in range(start, last + lanes, most * lanes):
                vectors, first = (
                    min(most, (last + 2 * lanes - 1 - first) // lanes),
                    min(first, last),
                )
                own, size_code = (
                    part_of(rows, first * itemsize, head),
                    (vectors > 1) + (vectors > 2) + (vectors > 4),
                )
                fold_strip(size_code, (own, options, block, (last - first) * itemsize, kept))
                for step in range(vectors):
                    column = min(first + step * lanes, last)
                    take(context, part_of(rows, column * itemsize, head), column, slot, kept[step])
                    slot += 1

    return fold_block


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
