"""The choice of engine for a reduction."""

import numpy as np

from dpops._ops.arrays import INT64, full, packed
from dpops._ops.launch import can_run, launch
from dpops._ops.scatter.assign import put
from dpops._ops.scatter.atomics import add_atomically, can_add_atomically
from dpops._ops.scatter.job import Job, identity, real_part
from dpops._ops.scatter.owners import owner_family, reduce_by_owners
from dpops._ops.scatter.sorting import reduce_by_sorting
from dpops._ops.view import View

_FLOAT32 = np.dtype("float32")


def _onto(job: Job, out: View, width: int) -> Job:
    """The same positions and cells, in another contiguous array."""
    return job._replace(out=out, cells=job.cells._replace(start=out, spacing=width, width=width))


def _divide_by_counts(job: Job, include_self: bool) -> None:
    stream, cells, part = job.stream, job.cells, real_part(job.out.dtype)
    counts = full(stream, (cells.span,), INT64, 0)
    reduce_by_owners(_onto(job, counts, 1).with_constant(1), "add")
    launch(
        stream,
        f"divide_by_counts_{part.name}",
        cells.span,
        unit_bytes=2 * cells.row_bytes,
        totals=job.out,
        width=cells.row_bytes // part.itemsize,
        counts=counts,
        include_self=include_self,
    )


def _owners_can_reduce(job: Job, reduce: str) -> bool:
    """Means and float16 take passes over the whole result, so it must not dwarf the updates."""
    out, cells = job.out, job.cells
    if not can_run(job.stream, owner_family(job, reduce)):
        return False
    if reduce == "mean" and out.dtype.kind in "iu":
        return False
    if reduce == "mean" or out.dtype == np.float16:
        return (
            cells.tile(out) and cells.span <= cells.positions * job.stream.tuning.cells_per_update
        )
    return True


def reduce_rows(job: Job, reduce: str, include_self: bool, deterministic: bool) -> None:
    """Reduce into `job.out`, which holds the old values."""
    stream, out = job.stream, job.out
    atomic = can_add_atomically(job, reduce, deterministic)
    if not (atomic or _owners_can_reduce(job, reduce)):
        reduce_by_sorting(job, reduce, include_self)
        return

    if out.dtype == np.float16:
        job = _onto(job, packed(stream, out, _FLOAT32), job.cells.width)
    if not include_self:
        put(job.with_constant(identity(reduce, job.out.dtype)))
    (add_atomically if atomic else reduce_by_owners)(job, reduce)
    if reduce == "mean":
        _divide_by_counts(job, include_self)
    if job.out is not out:
        stream.copy(out, job.out)
