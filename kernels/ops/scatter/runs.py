"""Walking sorted records. A run is all the records of one cell, in the order of their positions.

One item reduces a run. So that a long run costs it few steps, earlier launches reduce each aligned
block of FAN_IN, FAN_IN², ... records that lies within one run. The order of every operation
depends on the indices alone, which makes floating-point results reproducible, and an update meets
about 20 roundings for each level.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int64

from kernels.common.work import WORDS_PER_ITEM, Work, item_share
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import pointer_to, private_array
from kernels.intrinsics.types import Bytes, Int64s, Value, device_function
from kernels.intrinsics.vectors import convert
from kernels.ops.scatter.folds import Fold
from kernels.ops.scatter.rows import Rows, even_update_row

FAN_IN_BITS = 5
_FAN_IN = 1 << FAN_IN_BITS
# Nodes are folded in groups of this many, and then the groups, so that none meets many roundings.
_GROUP = 8


class Runs(NamedTuple):
    records: Int64s
    size: int
    position_bits: int
    cell_count: int  # also the cell of dropped positions


class Tree(NamedTuple):
    partials: Bytes  # a row of states per block, level after level
    level: int  # the level that this launch builds, or 0 to finish the runs
    chunk: int  # the records whose runs one task finishes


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
    options_type, state_type, lift, combine, finish = fold
    held_states = private_array(state_type, WORDS_PER_ITEM)

    @device_function
    def node(
        rows: Rows, options: Any, runs: Runs, tree: Tree, level: int, at: int, column: int
    ) -> Value:
        if level == 0:
            position = _position(runs, at)
            return lift(rows, options, even_update_row(rows, position), position, column)
        partials = pointer_to(state_type, tree.partials)
        return partials[_partial_row(runs, level, at) * rows.width + column]

    @device_function
    def total_of(options: Any, folded: Any) -> Value:
        count, earlier, last = folded
        return combine(options, earlier, last) if count > _GROUP else last

    @device_function
    def with_node(options: Any, folded: Any, own: Value) -> tuple[int, Value, Value]:
        """`folded` is how many nodes there were, their earlier groups, and their last group."""
        count, earlier, last = folded
        if count & (_GROUP - 1):
            return count + 1, earlier, combine(options, last, own)
        return count + 1, total_of(options, folded), own

    @device_function
    def build_block(
        rows: Rows, options: Any, runs: Runs, tree: Tree, block: int, column: int
    ) -> None:
        child = 1 << ((tree.level - 1) * FAN_IN_BITS)
        first = block * child * _FAN_IN
        cell, end = _cell(runs, first), first + child * _FAN_IN
        if cell < runs.cell_count and _reaches(runs, end - 1, cell):
            at, folded = first, (int64(0), convert(0, state_type), convert(0, state_type))
            while at < end:
                own = node(rows, options, runs, tree, tree.level - 1, at, column)
                at, folded = at + child, with_node(options, folded, own)
            place = _partial_row(runs, tree.level, first) * rows.width + column
            pointer_to(state_type, tree.partials)[place] = total_of(options, folded)

    @device_function
    def finish_run(
        rows: Rows, options: Any, runs: Runs, tree: Tree, first: int, column: int
    ) -> int:
        """By the largest blocks that lie within the run."""
        at, cell, held = first, _cell(runs, first), held_states()
        folded = (int64(0), convert(0, state_type), convert(0, state_type))
        while _reaches(runs, at, cell):
            level, count = 0, 1
            while at & (count * _FAN_IN - 1) == 0 and _reaches(
                runs, at + count * _FAN_IN - 1, cell
            ):
                level, count = level + 1, count * _FAN_IN
            if level:
                own = node(rows, options, runs, tree, level, at, column)
            else:
                for step in range(1, WORDS_PER_ITEM):
                    count += _reaches(runs, at + step, cell)
                count = min(count, _FAN_IN - (at & (_FAN_IN - 1)))
                for step in range(WORDS_PER_ITEM):
                    held[step] = node(
                        rows, options, runs, tree, 0, at + min(step, count - 1), column
                    )
                own = held[0]
                for step in range(1, WORDS_PER_ITEM):
                    if step < count:
                        own = combine(options, own, held[step])
            at, folded = at + count, with_node(options, folded, own)
        finish(rows, options, cell, column, total_of(options, folded), at - first)
        return at

    def kernel(
        rows: Rows, options: Annotated[Any, options_type], runs: Runs, tree: Tree, work: Work
    ) -> None:
        """Unit: tasks. A task is one column of a block, or of the runs that start in a chunk."""
        begin, end = item_share(work)
        for unit in range(begin, end):
            number, column = divide(unit, rows.width) if rows.width > 1 else (unit, 0)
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
