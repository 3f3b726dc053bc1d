"""The one kernel behind a CPU's engines for reductions.

An accumulator holds a fold's state for one element. The kernel's `target` says where they are:

- "scratch": in the work-item's scratch, where they can be wider than the result so that a sum does
  not drift. The task finalizes them into the result, unless `copies` is 0.
- "result": the result's elements are the accumulators, so nothing needs finalizing.
- "both": a cell's first UPDATES_IN_RESULT updates go to the result. The cell is then hot, and its
  later updates go to scratch.
- "nowhere": no updates are applied. The launch joins and finalizes the copies of the accumulators
  that an earlier launch left in its items' scratch.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

from numba.core.types import int64

from kernels.common.locator import Locator, count_bad_indices
from kernels.common.locator_cpu import CHUNK, PREFETCH_BYTES, PREFETCH_ROWS
from kernels.common.work import Work
from kernels.intrinsics.groups import group_id
from kernels.intrinsics.memory import load, prefetch, private_array, store
from kernels.intrinsics.types import Bytes, Int64s, device_function
from kernels.ops.scatter.accumulator_memory import (
    Accumulators,
    HashTable,
    add_to_count,
    bits_for,
    cells_to_slots,
    clear_slots,
    count_in,
    empty_table,
    fill_lines,
)
from kernels.ops.scatter.folds import Fold
from kernels.ops.scatter.old_values import OldValues, copy_old_values_cpu
from kernels.ops.scatter.rows import Rows, along, cell_row
from kernels.ops.scatter.tasks import (
    EQUAL_BLOCK,
    Applier,
    Chunk,
    Partition,
    Task,
    chunk_applier,
    nth_task,
    task_walker,
)

TARGETS = {"scratch": 0, "result": 1, "both": 2, "nowhere": 3}
_IN_SCRATCH, _IN_RESULT, _IN_BOTH, _NOWHERE = TARGETS.values()
# This many roundings in float32 lose less than 1e-5 of the sum of the magnitudes.
UPDATES_IN_RESULT = 128
_QUARTER = EQUAL_BLOCK // 4
_cold_cells, _cold_positions = private_array(int64, CHUNK), private_array(int64, CHUNK)


class ArgFill(NamedTuple):
    """A task fills its window of the arg just before it finalizes it, to find it in the cache."""

    arg: Int64s
    width: int  # The elements in a cell, or 0 if there is nothing to fill.
    no_winner: int


class _Context(NamedTuple):
    rows: Rows
    options: Any
    accumulators: Accumulators
    scratch: Bytes  # The task's first slot.
    table: HashTable
    # A cell's counter is `cell & counter_mask`. This is -1 unless the target is "both".
    counter_mask: int


def _row_applier(fold: Fold, number_bytes: int, state_bytes: int) -> Callable[..., None]:
    """Make a function that applies a row of updates in vectors. The row must fill at least one."""
    _, state, lift, combine, _ = fold
    lanes = state.nbytes // state_bytes

    @device_function
    def apply_vectors(context: _Context, to: Bytes, row: Bytes, position: int) -> None:
        rows, options = context.rows, context.options
        # The last vector may overlap the one before. It is computed before any store, so that the
        # shared columns get the update only once.
        last = rows.width - lanes
        update = lift(rows, options, along(rows, row, last * number_bytes), position, 0)
        last_total = combine(options, load(state, to + last * state_bytes), update)
        for at in range(0, last, lanes):
            update = lift(rows, options, along(rows, row, at * number_bytes), position, 0)
            address = to + at * state_bytes
            store(address, combine(options, load(state, address), update))
        store(to + last * state_bytes, last_total)

    return apply_vectors


def _applier(folds: Sequence[Fold], number_bytes: int) -> Applier:
    _, state, lift, combine, _ = folds[0]
    nbytes, long_lanes = state.nbytes, folds[2].state.nbytes // state.nbytes
    apply_short, apply_long = (_row_applier(fold, number_bytes, nbytes) for fold in folds[1:])

    @device_function
    def apply_column(context: _Context, to: Bytes, row: Bytes, position: int, column: int) -> None:
        address = to + column * nbytes
        update = lift(context.rows, context.options, row, position, column)
        store(address, combine(context.options, load(state, address), update))

    @device_function
    def apply_block(context: _Context, to: Bytes, row: Bytes, position: int) -> None:
        """The quarters are folded independently, so that the core can overlap their latencies."""
        rows, options, total = context.rows, context.options, load(state, to)
        for first in range(0, EQUAL_BLOCK, _QUARTER):
            part = lift(rows, options, row + first * rows.update_bytes, position + first, 0)
            for at in range(first + 1, first + _QUARTER):
                update = lift(rows, options, row + at * rows.update_bytes, position + at, 0)
                part = combine(options, part, update)
            total = combine(options, total, part)
        store(to, total)
        add_to_count(context.accumulators, to, EQUAL_BLOCK)

    @device_function
    def apply_row(context: _Context, to: Bytes, row: Bytes, position: int) -> None:
        if context.rows.width >= long_lanes:
            apply_long(context, to, row, position)
        else:
            apply_short(context, to, row, position)
        add_to_count(context.accumulators, to, 1)

    count_update = device_function(lambda context, to: add_to_count(context.accumulators, to, 1))
    needs_counts = device_function(lambda context: context.accumulators.count_offset)
    return Applier(apply_column, apply_block, apply_row, count_update, needs_counts)


def _column_finalizer(fold: Fold) -> Callable[..., None]:
    _, state, _, combine, finish = fold
    nbytes = state.nbytes

    @device_function
    def finalize_columns(
        context: _Context, slot: Bytes, cell: int, count: int, columns: Any, copies: int
    ) -> None:
        """Join the slot's copies, which are one item's scratch apart, and write the result."""
        for column in range(*columns):
            total = load(state, slot + column * nbytes)
            for copy in range(1, copies):
                other = slot + (column * nbytes + copy * context.accumulators.item_bytes)
                total = combine(context.options, total, load(state, other))
            finish(context.rows, context.options, cell, column, total, count)

    return finalize_columns


def _window_finalizer(number_fold: Fold, vector_fold: Fold) -> Callable[..., None]:
    finalize_numbers = _column_finalizer(number_fold)
    finalize_vectors = _column_finalizer(vector_fold)
    lanes = vector_fold.state.nbytes // number_fold.state.nbytes

    @device_function
    def finalize_window(context: _Context, task: Task, is_hashed: int, copies: int) -> None:
        """Write the result of each cell that has a slot, unless its count is 0."""
        rows, _, accumulators, scratch, table, _ = context
        slots, width = table.cells[0] if is_hashed else task.span, rows.width
        # If every cell has a slot and no count, the cells tile the result as one long row.
        if not (is_hashed or accumulators.count_offset):
            slots, width = 1, slots * width
        elif width == 1 and copies == 1:
            # Rows of one number get a loop without the overheads of the general one.
            for number in range(slots):
                slot = scratch + number * accumulators.cell_bytes
                cell = table.cells[1 + number] if is_hashed else number
                if count_in(accumulators, slot):
                    cell, count = task.first_cell + cell, count_in(accumulators, slot)
                    finalize_numbers(context, slot, cell, count, (0, 1), 1)
            return

        # Hashed cells are scattered over the result, so long rows are prefetched.
        ahead_bytes = min(rows.cell_bytes, PREFETCH_BYTES) if is_hashed and width >= 8 else 0
        for number in range(slots):
            slot, count = scratch + number * accumulators.cell_bytes, 0
            if ahead_bytes and number + PREFETCH_ROWS < slots:
                ahead = table.cells[1 + number + PREFETCH_ROWS]
                prefetch(cell_row(rows, task.first_cell + ahead), ahead_bytes)
            for copy in range(copies):
                count += count_in(accumulators, slot + copy * accumulators.item_bytes)
            # Whole vectors come first, and then the numbers that are left.
            if count:
                cell = task.first_cell + (table.cells[1 + number] if is_hashed else number)
                finalize_vectors(context, slot, cell, count, (0, width // lanes), copies)
                finalize_numbers(context, slot, cell, count, (width & -lanes, width), copies)

    return finalize_window


def _remapper(result_applier: Applier | None) -> Callable[..., int]:
    """Make the `remap` of `task_walker`, which turns a chunk's cells into hashed slots.

    With a `result_applier` it also serves the target "both": it applies the updates of cells that
    are not yet hot to the result, and leaves only the others in the chunk.
    """

    @device_function
    def hash_cells(context: _Context, partition: Partition, task: Task, chunk: Chunk) -> int:
        cells_to_slots(
            context.accumulators, context.scratch, context.table, chunk.cells, chunk.size
        )
        return chunk.size

    if result_applier is None:
        return hash_cells
    apply_chunk = chunk_applier(result_applier)

    @device_function
    def split_and_hash(context: _Context, partition: Partition, task: Task, chunk: Chunk) -> int:
        cells, positions, hot, base = chunk
        if context.counter_mask >= 0:
            cold_cells, cold_positions, cold, hot = _cold_cells(), _cold_positions(), 0, 0
            counters, rows = context.scratch + context.accumulators.counters_offset, context.rows
            # To avoid a branch, each update is written to both lists, and only one list grows.
            for at in range(chunk.size):
                cell, position = cells[at], positions[at]
                is_cold = counters[cell & context.counter_mask] < UPDATES_IN_RESULT
                counters[cell & context.counter_mask] += is_cold
                cold_cells[cold], cold_positions[cold] = cell, position
                cells[hot], positions[hot] = cell, position
                cold, hot = cold + is_cold, hot + 1 - is_cold
            result = (cell_row(rows, task.first_cell), rows.cell_bytes)
            cold_chunk = Chunk(cold_cells, cold_positions, cold, base)
            apply_chunk(context, rows, partition, result, cold_chunk)
        return hash_cells(context, partition, task, Chunk(cells, positions, hot, base))

    return split_and_hash


def accumulate_cpu(
    folds: Sequence[Fold],
    number_bytes: int,
    finalizes_vectors: bool = True,
    result_folds: Sequence[Fold] = (),
) -> Callable[..., None]:
    """`folds` is one reduction three times: for one number, for four, and for a long vector.

    `result_folds` is the same with states of the result's dtype. Only the target "both" needs it.
    """
    result_applier = _applier(result_folds, number_bytes) if result_folds else None
    options_type = folds[0].options
    walk = task_walker(_applier(folds, number_bytes), _remapper(result_applier))
    finalize_window = _window_finalizer(folds[0], folds[2 if finalizes_vectors else 0])

    @device_function
    def prepare(
        rows: Rows, options: Any, accumulators: Accumulators, target: int, task: Task
    ) -> Any:
        """Clear the task's scratch. Return its context, and the most cells to hash, or 0."""
        positions = task.end - task.first
        scratch = accumulators.start + group_id() * accumulators.item_bytes
        hashed_cells, counter_mask = 0, -1
        if target == _IN_BOTH:
            # Cells share counters if they outnumber the positions. Any cell may then seem hot,
            # which only sends more updates to scratch.
            counter_mask = (1 << bits_for(min(task.span, positions))) - 1
            fill_lines(scratch + accumulators.counters_offset, counter_mask + 1, 0)
            most_hot = positions // UPDATES_IN_RESULT if task.span <= positions else positions
            hashed_cells = 1 + most_hot
        elif target == _IN_SCRATCH and accumulators.sparse_ratio * positions < task.span:
            hashed_cells = 1 + positions
        elif target == _IN_SCRATCH:
            clear_slots(accumulators, scratch, 0, task.span)
        elif target == _NOWHERE:
            # Each copy has a slot for every cell. This is the window's place in the first copy.
            scratch = accumulators.start + task.first_located * accumulators.cell_bytes
        table = empty_table(accumulators, scratch, hashed_cells)
        return _Context(rows, options, accumulators, scratch, table, counter_mask), hashed_cells

    def kernel(
        rows: Rows,
        options: Annotated[Any, options_type],
        partition: Partition,
        accumulators: Accumulators,
        target: int,
        copies: int,
        check_first: int,
        old_values: OldValues,
        arg_fill: ArgFill,
        locator: Locator,
        work: Work,
    ) -> None:
        """Unit: work-items. Of n items, each owns every nth task.

        Every item checks the first `check_first` positions, and writes nothing if one is bad.
        """
        if count_bad_indices(locator, 0, check_first, 1):
            return
        for number in range(group_id(), partition.tasks, work.end):
            # Set up the window's accumulators and its old values.
            task = nth_task(partition, number)
            context, hashed_cells = prepare(rows, options, accumulators, target, task)
            copy_old_values_cpu(old_values, number)

            # Accumulate the task's updates.
            destination = (context.scratch, accumulators.cell_bytes)
            if target == _IN_RESULT:
                destination = (cell_row(rows, task.first_cell), rows.cell_bytes)
            if target != _NOWHERE:
                walk(context, rows, partition, locator, task, destination, hashed_cells)

            # Join the accumulators of `copies` items, and fold them into the result.
            if copies:
                arg = arg_fill.arg + task.first_cell * arg_fill.width
                for at in range(task.span * arg_fill.width):
                    arg[at] = arg_fill.no_winner
                finalize_window(context, task, hashed_cells, copies)

    return kernel
