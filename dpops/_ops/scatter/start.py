"""What comes before the updates: the check that protects `out`, and the result's old values."""

from typing import Any

from dpops._core.arguments import UNUSED
from dpops._core.builder import Builder
from dpops._core.layout import View
from dpops._ops.pieces import copy_array
from dpops._ops.scatter.job import Job
from dpops._primitives.fill import fill

NO_START = (UNUSED, UNUSED, 0, 0, 0)


def initialize(builder: Builder, out: View, before: View | None) -> None:
    if before is None:
        fill(builder, out, 0)
    elif before is not out:
        copy_array(builder, out, before)


def protect_out(job: Job) -> None:
    """A new result may be written before a bad index is known, since it is then thrown away."""
    if job.builder.is_out(job.out):
        job.indices.check()


def confirm_for_out(job: Job) -> None:
    """As `protect_out`, after a kernel has located every position."""
    if job.builder.is_out(job.out):
        job.indices.confirm()


def start_apart(job: Job) -> Job:
    """In launches of their own. What is left is a job in place."""
    protect_out(job)
    initialize(job.builder, job.out, job.before)
    return job if job.before is job.out else job._replace(before=job.out)


def can_start_in_parts(job: Job) -> bool:
    """Whether the result lacks its old values, and any run of its bytes is a run of theirs."""
    out = job.out
    return job.before is not out and out.is_contiguous and (job.before or out).is_contiguous


def start_inside(job: Job, owner_bytes: int) -> tuple[int, tuple[Any, ...]]:
    """Leave what can be to the engine's kernel: the positions to check first, and its `Start`.

    Each of its owners writes `owner_bytes` of the old values. With 0, it writes none.
    """
    if not owner_bytes and job.before is not job.out:
        start_apart(job)
    check_first = 0
    if job.builder.is_out(job.out) and job.indices.in_doubt:
        if job.cells.can_check_first(job.builder):
            check_first = job.cells.positions
        else:
            job.indices.check()
    if not owner_bytes:
        return check_first, NO_START
    return check_first, (
        job.out,
        job.before or UNUSED,
        job.before is None,
        job.out.nbytes,
        owner_bytes,
    )
