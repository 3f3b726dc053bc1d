"""A whole scatter of few positions in one launch: check, copy the old values, sort, and update.

The cells are cut into ranges. Every work-group locates all the positions and keeps those in its
range, so no group waits for another. A record is `cell << _POSITION_BITS | position`.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.lean_locator import is_lean, locate_several, private_cells, private_positions
from kernels.common.locator import RAISE, Locator, locate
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
from kernels.ops.scatter.rows import NoOptions, Rows, along, cell_row, even_update_row, update_row
from kernels.primitives.bitonic import group_sort

_POSITION_BITS = 11
MOST_POSITIONS = 1 << _POSITION_BITS
_local_records = local_array("own_records", int64, MOST_POSITIONS)
_counters = local_array("tallies", int32, 2)
_KEPT, _OUTSIDE = range(2)
# A run is folded in blocks of this many records, so that no update goes through many roundings.
_BLOCK = 64


class Ranges(NamedTuple):
    positions: int  # There are at most MOST_POSITIONS.
    cells: int  # A range has this many consecutive cells.
    strips: int  # This many groups have the same range, and share out its updates.


@device_function
def _cell(records: Pointer, at: int) -> int:
    return records[at] >> _POSITION_BITS


@device_function
def _position(records: Pointer, at: int) -> int:
    return records[at] & (MOST_POSITIONS - 1)


@device_function
def _keep(cell: int, position: int, ranges: Ranges, range_number: int, lists: Any) -> None:
    records, counters = lists
    if cell < 0:
        atomic_add(counters + _OUTSIDE, 1)
    elif below(cell - range_number * ranges.cells, ranges.cells):
        records[atomic_add(counters + _KEPT, 1)] = cell << _POSITION_BITS | position


@device_function
def _collect(
    locator: Locator, ranges: Ranges, range_number: int, records: Pointer
) -> tuple[int, int]:
    """List the range's records in any order. Return their number, and whether any index is bad.

    The first barrier keeps the counters from being used until they are clear. The second lets every
    item read the whole list and the final counters.
    """
    counters = _counters()
    if item_id() == 0:
        counters[_KEPT] = counters[_OUTSIDE] = 0
    barrier()
    positions, cells, lists = private_positions(), private_cells(), (records, counters)
    first, items, count = int32(item_id()), int32(item_count()), int32(ranges.positions)
    while first < count and is_lean(locator):
        for step in range(WORDS_PER_ITEM):
            positions[step] = min(int32(first + step * items), int32(count - 1))
        locate_several(locator, positions, cells)
        for step in range(WORDS_PER_ITEM):
            if int32(first + step * items) < count:
                _keep(
                    convert(cells[step], int64), first + step * items, ranges, range_number, lists
                )
        first = int32(first + WORDS_PER_ITEM * items)
    while first < count:
        _keep(locate(locator, int64(first)), first, ranges, range_number, lists)
        first = int32(first + items)
    barrier()
    return int64(counters[_KEPT]), int64(counters[_OUTSIDE])


def _single_launch(options_type: type, update: Callable[..., None]) -> Callable[..., None]:
    """`update(rows, options, records, count, at, column)` is called for each record and column."""

    def kernel(
        rows: Rows,
        options: Annotated[Any, options_type],
        old_values: OldValues,
        ranges: Ranges,
        locator: Locator,
        work: Work,
    ) -> None:
        """Unit: groups. An item owns one column of one record at a time.

        The global barrier orders the group's copy of the old values before its updates.
        """
        # Collect the range's records. Every group sees a bad index, so none of them writes.
        range_number, strip = divide(work.begin + group_id(), ranges.strips)
        records = _local_records()
        count, outside = _collect(locator, ranges, range_number, records)
        if outside and locator.mode == RAISE:
            return

        # Copy the range's old values, and sort its records into runs.
        copy_old_values(old_values, range_number)
        global_barrier()
        group_sort(records, count)

        # Apply the updates. The groups of a range take turns at tiles of GROUP_SIZE words.
        words = count * rows.width
        for tile in range(strip * GROUP_SIZE, words, ranges.strips * GROUP_SIZE):
            for word in range(tile + item_id(), min(tile + GROUP_SIZE, words), item_count()):
                at, column = divide(word, rows.width) if rows.width > 1 else (word, 0)
                update(rows, options, records, count, at, column)

    return kernel


def put_single_launch(word: Vector) -> Callable[..., None]:
    word_bytes = word.nbytes

    @device_function
    def put_last(
        rows: Rows, options: NoOptions, records: Pointer, count: int, at: int, column: int
    ) -> None:
        """Only the last record of a run is stored."""
        cell = _cell(records, at)
        if at == count - 1 or _cell(records, at + 1) != cell:
            update = along(rows, update_row(rows, _position(records, at)), column * word_bytes)
            pointer_to(word, cell_row(rows, cell))[column] = pointer_to(word, update)[0]

    return _single_launch(NoOptions, put_last)


@device_function
def _run_end(records: Pointer, first: int, count: int) -> int:
    """A galloping search, because most runs are short: the steps double, and then halve."""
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
    private_states = private_array(state_type, WORDS_PER_ITEM)

    @device_function
    def fold_block(arguments: Any, records: Pointer, count: int) -> Value:
        """Fold `count` records, with WORDS_PER_ITEM loads in flight at a time."""
        rows, options, column = arguments
        state, lifted = convert(0, state_type), private_states()
        for at in range(0, count, WORDS_PER_ITEM):
            for step in range(WORDS_PER_ITEM):
                position = _position(records, min(at + step, count - 1))
                row = even_update_row(rows, position)
                lifted[step] = lift(rows, options, row, position, column)
            state = combine(options, state, lifted[0]) if at else lifted[0]
            for step in range(1, WORDS_PER_ITEM):
                if at + step < count:
                    state = combine(options, state, lifted[step])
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
