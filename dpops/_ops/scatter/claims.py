"""Engines for reduce="set" that find each cell's last position, and copy only those rows."""

from dpops._core.arguments import UNUSED
from dpops._core.dtypes import INT32
from dpops._core.launch import launch
from dpops._core.layout import View
from dpops._indices.locator import Locator, listed_cells
from dpops._ops.gather import gather_rows
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.owners import apply_in_order
from dpops._ops.scatter.start import start_apart
from dpops._primitives.fill import constant_row, full


def put(job: Job, locator: Locator | None = None, slots: View | None = None) -> None:
    """On a GPU, copy the rows. Duplicates race, unless `slots` or the locator decides."""
    rows = start_apart(job).rows(job.word_bytes)
    launch(
        job.plan,
        f"put_{job.word_bytes}",
        job.cells.positions * rows["width"],
        rows=rows,
        slots=slots or UNUSED,
        contested=slots is not None,
        locator=locator or job.cells.locator,
    )


def _claim(job: Job) -> View:
    """For each cell, the last position that addresses it, or -1. This also checks the indices."""
    plan, cells = job.plan, job.cells
    slots = full(plan, (cells.span,), INT32, -1)
    if plan.on_gpu:
        launch(plan, "claim", cells.positions, slots=slots, locator=cells.locator)
    else:
        rows = job.rows(cells.row_bytes) | {"out": slots, "cell_bytes": INT32.itemsize}
        apply_in_order(job._replace(out=slots, before=slots), "claim", rows, INT32.itemsize)
    if job.out is plan.out:
        job.indices.confirm()
    return slots


def put_winners(job: Job) -> None:
    put(job, slots=_claim(job))


def gather_winners(job: Job) -> None:
    """Write every row of the result once: from its winner, or else from the old values."""
    plan, out, cells = job.plan, job.out, job.cells
    winners = listed_cells(_claim(job), cells.positions)
    before = (
        (job.before, cells.row_bytes)
        if job.before
        else (constant_row(plan, cells.width, out.dtype, 0), 0)
    )
    gather_rows(plan, out, cells.row_bytes, (job.updates, job.update_bytes), before, winners)
