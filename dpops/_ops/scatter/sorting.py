"""The general engine: sort the positions by cell, then reduce each cell's run in a fixed order.

It needs no atomics on the result, and its cost follows the updates, not the result's size.
"""

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import CACHE_LINE_BYTES, View
from dpops._indices.locator import listed_cells
from dpops._indices.runs import Runs, empty_runs, sort_runs
from dpops._ops.fold_runs import fold_runs
from dpops._ops.scatter.folds import fold_for
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.puts import put
from dpops._ops.scatter.start import confirm_for_out, start_apart


def sorted_runs(job: Job) -> Runs:
    """This also checks the indices."""
    builder, cells, known = job.builder, job.cells, job.known
    is_upright = cells.start.offset == job.out.offset
    if (
        known
        and is_upright
        and (cells.positions, cells.span) == (known.runs.size, known.runs.cell_count)
    ):
        return known.runs  # each cell's number is its segment's
    if known:  # each line's dropped positions get a cell past the last, so records need more room
        runs = empty_runs(builder, cells.positions, 2 * cells.span)._replace(cell_count=cells.span)
        launch(
            builder,
            "repeat_runs",
            runs.size,
            unit_bytes=32,
            runs=runs,
            known=known.runs,
            inner=known.inner,
            locator=cells.locator,
        )
        return runs
    runs = empty_runs(builder, cells.positions, cells.span)
    runs = sort_runs(builder, runs, cells.locator, drops=job.indices.rule.mode == "drop")
    confirm_for_out(job)
    return runs


def cells_of_last(builder: Builder, runs: Runs) -> View:
    """For each position, its cell if it is that cell's last, and else -1."""
    cells = builder.empty((runs.size,), INT64)
    launch(builder, "keep_last", cells.size, unit_bytes=CACHE_LINE_BYTES, runs=runs, cells=cells)
    return cells


def put_last(job: Job) -> None:
    """Copy the rows through a locator that drops all but the last position of each cell."""
    put(job, listed_cells(cells_of_last(job.builder, sorted_runs(job)), job.cells.span))


def reduce_by_sorting(job: Job) -> None:
    runs, fold = sorted_runs(job), fold_for(job)
    start_apart(job)
    fold_runs(job.builder, fold, runs)
