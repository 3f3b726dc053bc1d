"""The engines for reduce="set" that find each cell's last position, and copy only that row."""

import numpy as np

from dpops._core.dtypes import INT32
from dpops._core.layout import View
from dpops._core.lean import LEAN_LIMIT
from dpops._indices.locator import listed_cells
from dpops._ops.gather import gather_rows
from dpops._ops.reductions import reduction_for
from dpops._ops.scatter.atomics import atomic_pass
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.old_values import prepare_result, wait_for_check
from dpops._ops.scatter.stores import launch_in_order, store_unordered
from dpops._primitives.fill import constant_row, full


def can_number_positions(job: Job) -> bool:
    return max(job.cells.positions, job.cells.span) < LEAN_LIMIT


def last_positions(job: Job) -> View:
    """For each cell, the last position that addresses it, or -1. This also checks the indices."""
    lasts = full(job.builder, (job.cells.span,), INT32, -1)
    search = job.onto(lasts).with_constant(np.zeros((), INT32), reduction_for("set", INT32))
    if job.builder.on_gpu:
        atomic_pass(search, "last_position", lasts, cell_stride=1)
    else:
        launch_in_order(search, "last_position", INT32.itemsize, needs_positions=True)
    wait_for_check(job)
    return lasts


def can_store(job: Job) -> bool:
    return job.sets and job.builder.on_gpu and can_number_positions(job)


def store_winners(job: Job) -> None:
    store_unordered(job, last_positions(job))


def can_gather(job: Job) -> bool:
    """A gather reads evenly spaced rows, and writes a contiguous result."""
    return (
        job.sets
        and job.updates.are_even
        and not job.updates.repeats
        and job.out.is_contiguous
        and job.cells.cover(job.out)
        and can_number_positions(job)
    )


def gather_winners(job: Job) -> None:
    """Write each row of the result once, from its last update or else from the old values."""
    builder, out, cells = job.builder, job.out, job.cells
    winners = listed_cells(last_positions(job), cells.positions)
    if job.before and not job.before.is_contiguous:
        job = prepare_result(job)
    if job.before:
        old_rows = (job.before, cells.row_bytes)
    else:
        old_rows = (constant_row(builder, cells.width, out.dtype, 0), 0)
    updates = (job.updates.start, job.updates.stride_bytes)
    gather_rows(builder, out, cells.row_bytes, updates, cells.positions, old_rows, winners)
