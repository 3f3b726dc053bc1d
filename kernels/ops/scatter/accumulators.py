"""Reductions on a CPU. An item gathers a window's updates in states of its own, in its cache.

A state can be wider than the result, so that a sum does not drift. Where it need not be, the result
is its own states. Between the two, a cell takes its first updates itself, and the rest go apart.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

from numba.core.types import int64

from kernels.common.locator import Locator, count_outside
from kernels.common.locator_cpu import CHUNK, PREFETCH_BYTES, PREFETCH_ROWS
from kernels.common.work import Work
from kernels.intrinsics.groups import group_id
from kernels.intrinsics.memory import load, prefetch, private_array, store
from kernels.intrinsics.types import Bytes, device_function
from kernels.ops.scatter.accumulator_memory import (
    Accumulators,
    HashTable,
    add_updates,
    bits_for,
    clear,
    empty_table,
    fill_lines,
    to_slots,
    updates_in,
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
    walker,
)

# Where a launch gathers updates: in states, in the result, in both, or not at all.
TARGETS = {"scratch": 0, "result": 1, "both": 2, "nowhere": 3}
_IN_SCRATCH, _IN_RESULT, _IN_BOTH, _NOWHERE = TARGETS.values()
# So many roundings of float32 lose under 1e-5 of the sum of magnitudes.
UPDATES_IN_RESULT = 128
_QUARTER = EQUAL_BLOCK // 4
_first_cells, _first_positions = private_array(int64, CHUNK), private_array(int64, CHUNK)


class _Context(NamedTuple):
    rows: Rows
    options: Any
    accumulators: Accumulators
    own: Bytes
    table: HashTable
    counter_mask: int  # or -1, unless the updates go to both places


def _row_gatherer(fold: Fold, number_bytes: int, state_bytes: int) -> Callable[..., None]:
    """For rows of at least a vector. The last may overlap another, so it is worked out first."""
    _, state, lift, combine, _ = fold
    lanes = state.nbytes // state_bytes

    @device_function
    def gather(context: _Context, to: Bytes, row: Bytes, position: int) -> None:
        rows, options = context.rows, context.options
        last = rows.width - lanes
        update = lift(rows, options, along(rows, row, last * number_bytes), position, 0)
        ending = combine(options, load(state, to + last * state_bytes), update)
        for at in range(0, last, lanes):
            update = lift(rows, options, along(rows, row, at * number_bytes), position, 0)
            store(
                to + at * state_bytes, combine(options, load(state, to + at * state_bytes), update)
            )
        store(to + last * state_bytes, ending)

    return gather


def _applier(folds: Sequence[Fold], number_bytes: int) -> Applier:
    _, state, lift, combine, _ = folds[0]
    nbytes, long_lanes = state.nbytes, folds[2].state.nbytes // state.nbytes
    gather_short, gather_long = (_row_gatherer(fold, number_bytes, nbytes) for fold in folds[1:])

    @device_function
    def word(context: _Context, to: Bytes, row: Bytes, position: int, column: int) -> None:
        own, update = (
            to + column * nbytes,
            lift(context.rows, context.options, row, position, column),
        )
        store(own, combine(context.options, load(state, own), update))

    @device_function
    def block(context: _Context, to: Bytes, row: Bytes, position: int) -> None:
        """Each quarter is a chain of its own, which the core overlaps with the others."""
        rows, options, total = context.rows, context.options, load(state, to)
        for first in range(0, EQUAL_BLOCK, _QUARTER):
            part = lift(rows, options, row + first * rows.update_bytes, position + first, 0)
            for at in range(first + 1, first + _QUARTER):
                update = lift(rows, options, row + at * rows.update_bytes, position + at, 0)
                part = combine(options, part, update)
            total = combine(options, total, part)
        store(to, total)
        add_updates(context.accumulators, to, EQUAL_BLOCK)

    @device_function
    def whole_row(context: _Context, to: Bytes, row: Bytes, position: int) -> None:
        if context.rows.width >= long_lanes:
            gather_long(context, to, row, position)
        else:
            gather_short(context, to, row, position)
        add_updates(context.accumulators, to, 1)

    counted = device_function(lambda context, to: add_updates(context.accumulators, to, 1))
    counts = device_function(lambda context: context.accumulators.count_offset)
    return Applier(word, block, whole_row, counted, counts)


def _column_finisher(fold: Fold) -> Callable[..., None]:
    _, state, _, combine, finish = fold
    nbytes = state.nbytes

    @device_function
    def finish_columns(
        context: _Context, row: Bytes, cell: int, count: int, span: Any, copies: int
    ) -> None:
        for column in range(*span):
            total = load(state, row + column * nbytes)
            for copy in range(1, copies):
                other = row + (column * nbytes + copy * context.accumulators.item_bytes)
                total = combine(context.options, total, load(state, other))
            finish(context.rows, context.options, cell, column, total, count)

    return finish_columns


def _finisher(single: Fold, several: Fold) -> Callable[..., None]:
    finish_single, finish_several = _column_finisher(single), _column_finisher(several)
    lanes = several.state.nbytes // single.state.nbytes

    @device_function
    def finish_window(context: _Context, task: Task, hashes: int, copies: int) -> None:
        """With no counts the cells tile the result, so a whole window is one long row."""
        rows, _, accumulators, own, table, _ = context
        slots, width = table.cells[0] if hashes else task.span, rows.width
        if not (hashes or accumulators.count_offset):
            slots, width = 1, slots * width
        elif width == 1 and copies == 1:  # a loop with nothing else in it
            for slot in range(slots):
                row, cell = (
                    own + slot * accumulators.cell_bytes,
                    table.cells[1 + slot] if hashes else slot,
                )
                if updates_in(accumulators, row):
                    finish_single(
                        context,
                        row,
                        task.first_cell + cell,
                        updates_in(accumulators, row),
                        (0, 1),
                        1,
                    )
            return
        ahead_bytes = min(rows.cell_bytes, PREFETCH_BYTES) if hashes and width >= 8 else 0
        for slot in range(slots):
            row, count = own + slot * accumulators.cell_bytes, 0
            if ahead_bytes and slot + PREFETCH_ROWS < slots:
                ahead = table.cells[1 + slot + PREFETCH_ROWS]
                prefetch(cell_row(rows, task.first_cell + ahead), ahead_bytes)
            for copy in range(copies):
                count += updates_in(accumulators, row + copy * accumulators.item_bytes)
            if count:
                cell = task.first_cell + (table.cells[1 + slot] if hashes else slot)
                finish_several(context, row, cell, count, (0, width // lanes), copies)
                finish_single(context, row, cell, count, (width & -lanes, width), copies)

    return finish_window


def _diverter(narrow: Applier | None) -> Callable[..., int]:
    """With an applier for the result itself, that takes each cell's first updates."""

    @device_function
    def hash_cells(context: _Context, partition: Partition, task: Task, chunk: Chunk) -> int:
        to_slots(context.accumulators, context.own, context.table, chunk.cells, chunk.size)
        return chunk.size

    if narrow is None:
        return hash_cells
    apply_chunk = chunk_applier(narrow)

    @device_function
    def divert(context: _Context, partition: Partition, task: Task, chunk: Chunk) -> int:
        cells, positions, later, base = chunk
        if context.counter_mask >= 0:
            first_cells, first_positions, firsts, later = _first_cells(), _first_positions(), 0, 0
            counters, rows = context.own + context.accumulators.counters_offset, context.rows
            for at in range(chunk.size):
                cell, position = cells[at], positions[at]
                is_first = counters[cell & context.counter_mask] < UPDATES_IN_RESULT
                counters[cell & context.counter_mask] += is_first
                first_cells[firsts], first_positions[firsts] = cell, position
                cells[later], positions[later] = cell, position
                firsts, later = firsts + is_first, later + 1 - is_first
            result = (cell_row(rows, task.first_cell), rows.cell_bytes)
            apply_chunk(
                context, rows, partition, result, Chunk(first_cells, first_positions, firsts, base)
            )
        return hash_cells(context, partition, task, Chunk(cells, positions, later, base))

    return divert


def accumulate_cpu(
    folds: Sequence[Fold],
    number_bytes: int,
    finishes_vectors: bool = True,
    result_folds: Sequence[Fold] = (),
) -> Callable[..., None]:
    """The folds are one reduction, for columns of one number, of four, and of a long vector."""
    narrow = _applier(result_folds, number_bytes) if result_folds else None
    options_type, walk = folds[0].options, walker(_applier(folds, number_bytes), _diverter(narrow))
    finish_window = _finisher(folds[0], folds[2 if finishes_vectors else 0])

    @device_function
    def prepare(
        rows: Rows, options: Any, accumulators: Accumulators, target: int, task: Task
    ) -> Any:
        """Cells share counters if they outnumber the records. That only sends more apart."""
        records, own = (
            task.end - task.first,
            accumulators.start + group_id() * accumulators.item_bytes,
        )
        hashed, counter_mask = 0, -1
        if target == _IN_BOTH:
            counter_mask = (1 << bits_for(min(task.span, records))) - 1
            fill_lines(own + accumulators.counters_offset, counter_mask + 1, 0)
            hashed = 1 + (records // UPDATES_IN_RESULT if task.span <= records else records)
        elif target == _IN_SCRATCH and accumulators.sparse_ratio * records < task.span:
            hashed = 1 + records
        elif target == _IN_SCRATCH:
            clear(accumulators, own, 0, task.span)
        elif target == _NOWHERE:
            own = accumulators.start + task.low * accumulators.cell_bytes
        table = empty_table(accumulators, own, hashed)
        return _Context(rows, options, accumulators, own, table, counter_mask), hashed

    def kernel(
        rows: Rows,
        options: Annotated[Any, options_type],
        partition: Partition,
        accumulators: Accumulators,
        target: int,
        copies: int,
        check_first: int,
        old_values: OldValues,
        locator: Locator,
        work: Work,
    ) -> None:
        """Unit: items, which take the tasks in turn, and join and finish `copies` items' states.

        Each first checks `check_first` positions, and writes nothing if one of them is bad.
        """
        if count_outside(locator, 0, check_first, 1):
            return
        for number in range(group_id(), partition.tasks, work.end):
            task = nth_task(partition, number)
            context, hashed = prepare(rows, options, accumulators, target, task)
            copy_old_values_cpu(old_values, number)
            destination = (context.own, accumulators.cell_bytes)
            if target == _IN_RESULT:
                destination = (cell_row(rows, task.first_cell), rows.cell_bytes)
            if target != _NOWHERE:
                walk(context, rows, partition, locator, task, destination, hashed)
            if copies:
                finish_window(context, task, hashed, copies)

    return kernel
