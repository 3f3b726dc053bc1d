"""Engines for reduce="set" that find each cell's last position, and copy only those rows."""

import numpy as np

from dpops._core.dtypes import INT32
from dpops._core.layout import View, single_stride
from dpops._indices.locator import Locator, claimed_cells, listed_cells
from dpops._ops.gather import gather_rows, picked_rows
from dpops._ops.reductions import reduction_for
from dpops._ops.scatter.atomics import tally
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.owners import apply_in_order
from dpops._ops.scatter.puts import put
from dpops._ops.scatter.start import confirm_for_out, start_apart
from dpops._primitives.copy import packed
from dpops._primitives.fill import constant_row, full


def last_positions(job: Job) -> View:
    """For each cell, the last position that addresses it, or -1. This also checks the indices."""
    builder, cells = job.builder, job.cells
    slots = full(builder, (cells.span,), INT32, -1)
    claims = job.onto(slots).with_constant(np.zeros((), INT32), reduction_for("set", INT32))
    if builder.on_gpu:
        tally(claims, "claim", slots, 1)
    else:
        apply_in_order(claims, "claim", INT32.itemsize, needs_positions=True)
    confirm_for_out(job)
    return slots


def put_winners(job: Job) -> None:
    put(job, slots=last_positions(job))


def _rewrite(job: Job, source: tuple[View, int], source_rows: int, winners: Locator) -> None:
    """Write every row of the result once: from its winner, or else from the old values."""
    builder, out, cells = job.builder, job.out, job.cells
    if job.before and not job.before.is_contiguous:
        job = start_apart(job)
    before = (
        (job.before, cells.row_bytes)
        if job.before
        else (constant_row(builder, cells.width, out.dtype, 0), 0)
    )
    gather_rows(builder, out, cells.row_bytes, source, source_rows, before, winners)


def gather_winners(job: Job) -> None:
    positions = job.cells.positions
    _rewrite(job, job.updates[:2], positions, listed_cells(last_positions(job), positions))


def gather_picked(job: Job) -> None:
    """As `gather_winners`, for updates as they were given. Only the winners are packed and cast."""
    builder, cells, updates, rank = job.builder, job.cells, job.updates.start, len(job.cells.shape)
    stride = single_stride(cells.shape, updates.strides[:rank]) or 0
    shape, strides = (cells.positions, *updates.shape[rank:]), (stride, *updates.strides[rank:])
    winners = last_positions(job)
    picked = picked_rows(builder, updates.at(0, shape, strides), winners)
    if picked.dtype != job.out.dtype or not picked.is_contiguous:
        picked = packed(builder, picked, job.out.dtype)
    _rewrite(job, (picked, cells.row_bytes), cells.span, claimed_cells(winners, cells.positions))
