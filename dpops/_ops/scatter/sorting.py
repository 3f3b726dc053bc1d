"""The engine that accepts every job: sort the positions by cell, then reduce each cell's run.

It needs no atomics on the result, and its cost follows the updates, not the size of the result.
"""

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import CACHE_LINE_BYTES, View
from dpops._indices.locator import listed_cells
from dpops._indices.runs import Runs, empty_runs, sort_runs
from dpops._ops.fold_runs import fold_runs
from dpops._ops.scatter.folds import fold_kernel
from dpops._ops.scatter.job import Job, Presorted
from dpops._ops.scatter.old_values import fill_arg, prepare_result, wait_for_check
from dpops._ops.scatter.stores import store_distinct


def _reused_runs(job: Job, presorted: Presorted) -> Runs:
    """A Segments has sorted one line of the positions. Every other line is in the same order."""
    cells, line = job.cells, presorted.runs
    cells_are_segments = cells.start.offset == job.out.offset and cells.span == line.cell_count
    if cells_are_segments and cells.positions == line.size:
        return line
    # Each line's dropped positions get a cell past the last one, so the records need a bit more.
    runs = empty_runs(job.builder, cells.positions, 2 * cells.span)._replace(cell_count=cells.span)
    launch(
        job.builder,
        "repeat_runs",
        runs.size,
        unit_bytes=32,
        runs=runs,
        known=line,
        inner=presorted.inner,
        locator=cells.locator,
    )
    return runs


def sorted_runs(job: Job) -> Runs:
    """The positions in the order of their cells. This also checks the indices."""
    if job.presorted:
        return _reused_runs(job, job.presorted)
    runs = empty_runs(job.builder, job.cells.positions, job.cells.span)
    runs = sort_runs(job.builder, runs, job.cells.locator, drops=job.indices.rule.mode == "drop")
    wait_for_check(job)
    return runs


def cells_of_last(builder: Builder, runs: Runs) -> View:
    """For each position, its cell if no later position has that cell, and otherwise -1."""
    cells = builder.empty((runs.size,), INT64)
    launch(builder, "keep_last", cells.size, unit_bytes=CACHE_LINE_BYTES, runs=runs, cells=cells)
    return cells


def run(job: Job) -> None:
    fill_arg(job)
    runs = sorted_runs(job)
    if job.sets:
        store_distinct(job, listed_cells(cells_of_last(job.builder, runs), job.cells.span))
        return
    kernel = fold_kernel(job)
    prepare_result(job)
    fold_runs(job.builder, kernel, runs)
