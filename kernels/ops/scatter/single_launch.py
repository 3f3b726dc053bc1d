"""A whole scatter of few positions in one launch: check, sort, start the result, and update.

Every group locates all the positions, so no group needs a word from another.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.locator import RAISE, Locator, held_cells, held_positions, locate_several
from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work
from kernels.intrinsics.groups import (
    atomic_add,
    barrier,
    global_barrier,
    group_id,
    item_count,
    item_id,
)
from kernels.intrinsics.integers import below, divide
from kernels.intrinsics.memory import local_array, pointer_to, private_array
from kernels.intrinsics.types import Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert
from kernels.ops.scatter.folds import Fold
from kernels.ops.scatter.old_values import OldValues, copy_old_values
from kernels.ops.scatter.rows import Rows, along, cell_row, even_update_row, update_row
from kernels.primitives.sort import group_sort

_POSITION_BITS = 11
MOST_POSITIONS = 1 << _POSITION_BITS
_own_records = local_array("own_records", int64, MOST_POSITIONS)
_tallies = local_array("tallies", int32, 2)
_OWN, _OUTSIDE = range(2)
# A run is folded in blocks of this many, so that no update meets many roundings.
_BLOCK = 64


class Ranges(NamedTuple):
    """An owner has `cells` consecutive cells, and `strips` groups that share their updates."""

    positions: int
    cells: int
    strips: int


class _NoOptions(NamedTuple):
    """_NoOptions has no options."""


@device_function
def _cell(records: Pointer, at: int) -> int:
    return records[at] >> _POSITION_BITS


@device_function
def _position(records: Pointer, at: int) -> int:
    return records[at] & (MOST_POSITIONS - 1)


@device_function
def _collect(locator: Locator, ranges: Ranges, owner: int, records: Pointer) -> tuple[int, int]:
    """List the owner's records in any order. Return their number, and whether any is dropped.

    The first barrier ends the clearing of the tallies, the second the listing.
    """
    tallies = _tallies()
    if item_id() == 0:
        tallies[_OWN] = tallies[_OUTSIDE] = 0
    barrier()
    positions, cells, items = held_positions(), held_cells(), item_count()
    for first in range(item_id(), ranges.positions, WORDS_PER_ITEM * items):
        for step in range(WORDS_PER_ITEM):
            positions[step] = min(first + step * items, ranges.positions - 1)
        locate_several(locator, positions, cells)
        for step in range(WORDS_PER_ITEM):
            is_own = below(cells[step] - owner * ranges.cells, ranges.cells)
            if cells[step] < 0:
                atomic_add(tallies + _OUTSIDE, 1)
            elif is_own and first + step * items < ranges.positions:
                records[atomic_add(tallies + _OWN, 1)] = (
                    cells[step] << _POSITION_BITS | positions[step]
                )
    barrier()
    return int64(tallies[_OWN]), int64(tallies[_OUTSIDE])


def _single_launch(options_type: type, update: Callable[..., None]) -> Callable[..., None]:
    def kernel(
        rows: Rows,
        options: Annotated[Any, options_type],
        old_values: OldValues,
        ranges: Ranges,
        locator: Locator,
        work: Work,
    ) -> None:
        """Unit: groups. An item owns one column of a record at a time.

        The barrier puts the result's old values before the updates.
        """
        owner, strip = divide(work.begin + group_id(), ranges.strips)
        records = _own_records()
        count, outside = _collect(locator, ranges, owner, records)
        if outside and locator.mode == RAISE:
            return
        copy_old_values(old_values, owner)
        global_barrier()
        group_sort(records, count)
        tasks = count * rows.width
        for tile in range(strip * GROUP_SIZE, tasks, ranges.strips * GROUP_SIZE):
            for task in range(tile + item_id(), min(tile + GROUP_SIZE, tasks), item_count()):
                at, column = divide(task, rows.width) if rows.width > 1 else (task, 0)
                update(rows, options, records, count, at, column)

    return kernel


def put_single_launch(word: Vector) -> Callable[..., None]:
    word_bytes = word.nbytes

    @device_function
    def put_last(
        rows: Rows, options: _NoOptions, records: Pointer, count: int, at: int, column: int
    ) -> None:
        cell = _cell(records, at)
        if at == count - 1 or _cell(records, at + 1) != cell:
            update = along(rows, update_row(rows, _position(records, at)), column * word_bytes)
            pointer_to(word, cell_row(rows, cell))[column] = pointer_to(word, update)[0]

    return _single_launch(_NoOptions, put_last)


@device_function
def _run_end(records: Pointer, first: int, count: int) -> int:
    """Most runs are short, so the steps double before they halve."""
    cell, step = _cell(records, first), 1
    while first + step < count and _cell(records, first + step) == cell:
        first, step = first + step, 2 * step
    while step > 1:
        step >>= 1
        if first + step < count and _cell(records, first + step) == cell:
            first += step
    return first + 1


def fold_single_launch(fold: Fold) -> Callable[..., None]:
    options_type, state_type, lift, combine, finish = fold
    held_states = private_array(state_type, WORDS_PER_ITEM)

    @device_function
    def fold_block(task: Any, records: Pointer, count: int) -> Value:
        (rows, options, column), state, held = task, convert(0, state_type), held_states()
        for at in range(0, count, WORDS_PER_ITEM):
            for step in range(WORDS_PER_ITEM):
                position = _position(records, min(at + step, count - 1))
                held[step] = lift(rows, options, even_update_row(rows, position), position, column)
            state = combine(options, state, held[0]) if at else held[0]
            for step in range(1, WORDS_PER_ITEM):
                if at + step < count:
                    state = combine(options, state, held[step])
        return state

    @device_function
    def fold_run(
        rows: Rows, options: Any, records: Pointer, count: int, first: int, column: int
    ) -> None:
        """The item that has a run's first record folds the run."""
        cell = _cell(records, first)
        if first and _cell(records, first - 1) == cell:
            return
        state, end = convert(0, state_type), _run_end(records, first, count)
        for at in range(first, end, _BLOCK):
            block = fold_block((rows, options, column), records + at, min(_BLOCK, end - at))
            state = block if at == first else combine(options, state, block)
        finish(rows, options, cell, column, state, end - first)

    return _single_launch(options_type, fold_run)
