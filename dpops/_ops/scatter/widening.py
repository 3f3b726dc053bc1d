"""Updates that are wider than the result: reduce them in wide scratch, and cast each row once.

The scratch has a slot for each cell or, where the cells far outnumber the positions, for each
position. Only the slots that an update reached are written back.
"""

from typing import NamedTuple

from dpops._core.arguments import UNUSED
from dpops._core.dtypes import INT64, UINT64
from dpops._core.launch import launch
from dpops._core.layout import CACHE_LINE_BYTES, View
from dpops._indices.cells import Cells
from dpops._indices.locator import Locator, claimed_cells, listed_cells
from dpops._ops.gather import gather_rows
from dpops._ops.reductions import reduction_for
from dpops._ops.scatter.choose import run_engine
from dpops._ops.scatter.claims import last_positions
from dpops._ops.scatter.job import Job, Options
from dpops._ops.scatter.owners import put_in_order
from dpops._ops.scatter.puts import put
from dpops._ops.scatter.sorting import cells_of_last, sorted_runs
from dpops._ops.scatter.start import start_apart
from dpops._ops.scatter.updates import Updates
from dpops._primitives.copy import copy, packed
from dpops._primitives.fill import fill

# Up to here, a slot for each cell costs less than sorting the positions. An estimate.
_CELLS_PER_POSITION = 4


class _Slots(NamedTuple):
    job: Job  # whose positions address slots
    cell_of_slot: Locator  # which drops a slot that no update reaches


def _slot_for_each_cell(job: Job) -> _Slots:
    cell_of_slot = claimed_cells(last_positions(job), job.cells.positions)
    is_upright = job.cells.start.offset == job.out.offset
    return _Slots(job if is_upright else job._replace(known=None), cell_of_slot)


def _slot_for_each_position(job: Job) -> _Slots:
    """All the updates of a cell go to the slot of its last position."""
    builder, count, runs = job.builder, job.cells.positions, sorted_runs(job)
    slots = builder.empty((count,), INT64)
    launch(builder, "find_last", count, unit_bytes=CACHE_LINE_BYTES, runs=runs, lasts=slots)
    locator = listed_cells(slots, count)
    cells = job.cells._replace(span=count, batches=1, batch_cells=0, locator=locator)
    cell_of_slot = listed_cells(cells_of_last(builder, runs), job.cells.span)
    return _Slots(job._replace(cells=cells, known=None), cell_of_slot)


def _reduce_in(job: Job, wide: View, arg: View | None) -> None:
    """`wide` holds the old values, and then the results."""
    builder, options = job.builder, job.options._replace(arg=arg)
    reduction, old = options.reduction, None
    if reduction.selects and wide.dtype != reduction.number:
        old = packed(builder, wide) if options.include_self else None
        wide, options = wide._replace(dtype=UINT64), options._replace(include_self=False)
    cells = job.cells._replace(start=wide, spacing=job.cells.width)
    job = job._replace(out=wide, before=wide, cells=cells, options=options)
    run_engine(job)
    if old:
        launch(
            builder,
            "keep_old_winners",
            wide.size,
            unit_bytes=32,
            old=old,
            best=wide,
            is_max=reduction.reducer == "max",
            arg=arg or UNUSED,
            wants_arg=arg is not None,
            no_winner=options.no_winner,
        )


def _write_back(job: Job, out: View, cells: Cells, rows: View) -> None:
    """No two rows go to one cell."""
    updates, options = Updates(rows, cells.row_bytes), Options(reduction_for("set", out.dtype))
    (put if job.builder.on_gpu else put_in_order)(
        Job(job.builder, job.indices, out, out, cells, updates, options)
    )


def reduce_widened(job: Job) -> None:
    """The job's updates and reduction have the working dtype, and its `out` has another."""
    builder, out, cells, arg = job.builder, job.out, job.cells, job.options.arg
    is_dense = cells.span <= _CELLS_PER_POSITION * cells.positions and cells.positions < 1 << 31
    slots = _slot_for_each_cell(job) if is_dense else _slot_for_each_position(job)
    start_apart(job)

    shape = (slots.job.cells.span, cells.width)
    rows, source = builder.empty(shape, out.dtype), (cells.start, cells.cell_bytes)
    gather_rows(
        builder, rows, cells.row_bytes, source, cells.span, (cells.start, 0), slots.cell_of_slot
    )
    working = job.updates.start.dtype
    wide = packed(builder, rows, INT64 if (out.dtype.kind, working) == ("i", UINT64) else working)
    slot_arg = arg and builder.empty(shape, INT64)
    _reduce_in(slots.job, wide, slot_arg)
    copy(builder, rows, wide)

    reached = cells._replace(shape=shape[:1], batches=1, batch_cells=0, locator=slots.cell_of_slot)
    _write_back(job, out, reached, rows)
    if arg and slot_arg:
        fill(builder, arg, job.options.no_winner)
        _write_back(job, arg, reached._replace(start=arg), slot_arg)
