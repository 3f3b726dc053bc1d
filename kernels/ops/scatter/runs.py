"""Walking sorted records. A run is all the records of one cell, in the order of their positions.

One item reduces a run. So that a long run costs it few steps, earlier launches reduce each aligned
block of FAN_IN, FAN_IN², ... records that lies within one run. The order of every operation
depends on the indices alone, which makes floating-point results reproducible.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from kernels.common.work import Work, item_share
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import pointer_to, private_array
from kernels.intrinsics.types import Bytes, Int64s, Value, Vector, device_function
from kernels.ops.scatter.rows import Rows

FAN_IN_BITS = 5
_FAN_IN = 1 << FAN_IN_BITS
# Updates that an item asks for before it uses the first. Measured on an NVIDIA H100.
_LOADS_IN_FLIGHT = 4


class Runs(NamedTuple):
    records: Int64s
    size: int
    position_bits: int
    cell_count: int  # also the cell of dropped positions


class Tree(NamedTuple):
    partials: Bytes  # a row of states per block, level after level
    level: int  # the level that this launch builds, or 0 to finish the runs
    chunk: int  # the records whose runs one task finishes


class Fold(NamedTuple):
    """A reduction, as the device functions that work on its state."""

    options: type  # the record of settings that they take
    state: Vector
    begin: Callable[..., Value]  # (rows, options, cell, column): before the first update
    lift: Callable[..., Value]  # (rows, options, position, column): of one update
    combine: Callable[[Value, Value], Value]
    finish: Callable[..., None]  # (rows, options, cell, column, state, run length)


@device_function
def _cell(runs: Runs, at: int) -> int:
    return runs.records[at] >> runs.position_bits


@device_function
def _position(runs: Runs, at: int) -> int:
    return runs.records[at] & ((1 << runs.position_bits) - 1)


@device_function
def _reaches(runs: Runs, at: int, cell: int) -> bool:
    return (at < runs.size) & (_cell(runs, min(at, runs.size - 1)) == cell)


@device_function
def _partial_row(runs: Runs, level: int, at: int) -> int:
    """Where the partials keep this level's block that starts at record `at`."""
    row = at >> (level * FAN_IN_BITS)
    for lower in range(1, level):
        row += runs.size >> (lower * FAN_IN_BITS)
    return row


def keep_last(runs: Runs, cells: Int64s, work: Work) -> None:
    """Give each run's last position its cell, and every other position -1. Unit: records."""
    begin, end = item_share(work)
    for at in range(begin, end):
        cell = _cell(runs, at)
        wins = cell < runs.cell_count and not _reaches(runs, at + 1, cell)
        cells[_position(runs, at)] = cell if wins else -1


def fold_runs(fold: Fold) -> Callable[..., None]:
    options_type, state_type, begin_state, lift, combine, finish = fold
    held_states = private_array(state_type, _LOADS_IN_FLIGHT)

    @device_function
    def node(
        rows: Rows, options: Any, runs: Runs, tree: Tree, level: int, at: int, column: int
    ) -> Value:
        if level == 0:
            return lift(rows, options, _position(runs, at), column)
        partials = pointer_to(state_type, tree.partials)
        return partials[_partial_row(runs, level, at) * rows.width + column]

    @device_function
    def build_block(
        rows: Rows, options: Any, runs: Runs, tree: Tree, block: int, column: int
    ) -> None:
        child = 1 << ((tree.level - 1) * FAN_IN_BITS)
        first = block * child * _FAN_IN
        cell = _cell(runs, first)
        if cell < runs.cell_count and _reaches(runs, first + child * _FAN_IN - 1, cell):
            state = node(rows, options, runs, tree, tree.level - 1, first, column)
            for number in range(1, _FAN_IN):
                at = first + number * child
                state = combine(state, node(rows, options, runs, tree, tree.level - 1, at, column))
            partials = pointer_to(state_type, tree.partials)
            partials[_partial_row(runs, tree.level, first) * rows.width + column] = state

    @device_function
    def finish_run(
        rows: Rows, options: Any, runs: Runs, tree: Tree, first: int, column: int
    ) -> int:
        at, cell = first, _cell(runs, first)
        state = begin_state(rows, options, cell, column)
        held = held_states()
        while _reaches(runs, at, cell):
            level, block = 0, _FAN_IN
            while at & (block - 1) == 0 and _reaches(runs, at + block - 1, cell):
                level, block = level + 1, block * _FAN_IN
            if level:
                state = combine(state, node(rows, options, runs, tree, level, at, column))
                at += block >> FAN_IN_BITS
                continue
            count = 1
            for step in range(1, _LOADS_IN_FLIGHT):
                count += _reaches(runs, at + step, cell)
            count = min(count, _FAN_IN - (at & (_FAN_IN - 1)))
            for step in range(_LOADS_IN_FLIGHT):
                held[step] = lift(rows, options, _position(runs, at + min(step, count - 1)), column)
            for step in range(_LOADS_IN_FLIGHT):
                if step < count:
                    state = combine(state, held[step])
            at += count
        finish(rows, options, cell, column, state, at - first)
        return at

    def kernel(
        rows: Rows, options: Annotated[Any, options_type], runs: Runs, tree: Tree, work: Work
    ) -> None:
        """Unit: tasks. A task is one column of a block, or of the runs that start in a chunk."""
        begin, end = item_share(work)
        for task in range(begin, end):
            number, column = divide(task, rows.width) if rows.width > 1 else (task, 0)
            if tree.level:
                build_block(rows, options, runs, tree, number, column)
                continue
            at = number * tree.chunk
            chunk_end = min(at + tree.chunk, runs.size)
            if at:
                earlier_cell = _cell(runs, at - 1)
                while at < chunk_end and _cell(runs, at) == earlier_cell:
                    at += 1
            while at < chunk_end and _cell(runs, at) < runs.cell_count:
                at = finish_run(rows, options, runs, tree, at, column)

    return kernel
