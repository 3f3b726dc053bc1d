"""Updates that are wider than the result: reduce them in wide scratch, and cast each row once.

A slot is a row of that scratch. There is one for each cell or, if the cells far outnumber the
positions, one for each position. Only the slots that an update reached are written back.
"""

from typing import NamedTuple

from dpops._core.dtypes import INT64, UINT64
from dpops._core.launch import launch
from dpops._core.layout import CACHE_LINE_BYTES, View
from dpops._indices.cells import Cells
from dpops._indices.locator import Locator, cells_with_winners, listed_cells
from dpops._ops.gather import gather_rows
from dpops._ops.reductions import reduction_for
from dpops._ops.scatter.engines import run_engine
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.old_values import prepare_result
from dpops._ops.scatter.sorting import cells_of_last, sorted_runs
from dpops._ops.scatter.stores import store_distinct
from dpops._ops.scatter.updates import Updates
from dpops._ops.scatter.winners import can_number_positions, last_positions
from dpops._primitives.copy import copy, packed
from dpops._primitives.fill import fill

# Up to here, a slot for each cell costs less than sorting the positions. This is an estimate.
_CELLS_PER_POSITION = 4


class _Slots(NamedTuple):
    job: Job  # Its positions address the slots.
    cell_of_slot: Locator  # It drops a slot that no update reaches.


def _slot_for_each_cell(job: Job) -> _Slots:
    cell_of_slot = cells_with_winners(last_positions(job), job.cells.positions)
    # Cells count from the lowest address, so a reversed result breaks the order of a Segments.
    is_reversed = job.cells.start.offset != job.out.offset
    return _Slots(job._replace(presorted=None) if is_reversed else job, cell_of_slot)


def _slot_for_each_position(job: Job) -> _Slots:
    """All the updates of a cell go to the slot of its last position."""
    builder, count, runs = job.builder, job.cells.positions, sorted_runs(job)
    slots = builder.empty((count,), INT64)
    launch(builder, "find_last", count, unit_bytes=CACHE_LINE_BYTES, runs=runs, lasts=slots)
    locator = listed_cells(slots, count)
    cells = job.cells._replace(span=count, batches=1, batch_cells=0, locator=locator)
    cell_of_slot = listed_cells(cells_of_last(builder, runs), job.cells.span)
    return _Slots(job._replace(cells=cells, presorted=None), cell_of_slot)


def _reduce_in(job: Job, wide: View) -> None:
    """`wide` holds the old values, and then the results."""
    builder, reduction, old = job.builder, job.reduction, None
    if reduction.selects and wide.dtype != reduction.number:
        # No dtype holds both int64 and uint64, so the old values meet the winners afterwards.
        old = packed(builder, wide) if job.include_self else None
        wide, job = wide._replace(dtype=UINT64), job._replace(include_self=False)
    cells = job.cells._replace(start=wide, spacing=job.cells.width)
    run_engine(job._replace(out=wide, before=wide, cells=cells))
    if old:
        launch(
            builder,
            "keep_old_winners",
            wide.size,
            unit_bytes=32,
            old=old,
            best=wide,
            is_max=reduction.reducer == "max",
            arg=job.arg and job.arg.out,
            wants_arg=job.arg is not None,
            no_winner=job.arg.no_winner if job.arg else 0,
        )


def _write_back(job: Job, out: View, cells: Cells, rows: View, cell_of_slot: Locator) -> None:
    cells, updates = cells._replace(shape=rows.shape[:1]), Updates(rows, cells.row_bytes)
    store = Job(job.builder, job.indices, out, out, cells, updates, reduction_for("set", out.dtype))
    store_distinct(store, cell_of_slot)


def reduce_widened(job: Job) -> None:
    """For a job whose updates and reduction have a wider dtype than its result."""
    builder, out, cells, arg = job.builder, job.out, job.cells, job.arg
    working = job.updates.start.dtype
    builder.log_choice(f"widen to {working}")
    is_dense = cells.span <= _CELLS_PER_POSITION * cells.positions and can_number_positions(job)
    slots = _slot_for_each_cell(job) if is_dense else _slot_for_each_position(job)
    prepare_result(job)

    shape = (slots.job.cells.span, cells.width)
    rows, source = builder.empty(shape, out.dtype), (cells.start, cells.cell_bytes)
    gather_rows(
        builder, rows, cells.row_bytes, source, cells.span, (cells.start, 0), slots.cell_of_slot
    )
    wide = packed(builder, rows, INT64 if (out.dtype.kind, working) == ("i", UINT64) else working)
    slot_arg = arg and arg._replace(out=builder.empty(shape, INT64))
    _reduce_in(slots.job._replace(arg=slot_arg), wide)
    copy(builder, rows, wide)

    _write_back(job, out, cells, rows, slots.cell_of_slot)
    if arg and slot_arg:
        fill(builder, arg.out, arg.no_winner)
        _write_back(job, arg.out, cells._replace(start=arg.out), slot_arg.out, slots.cell_of_slot)
