"""What precedes the updates: the index check that protects `out`, and the old values.

A new result may be written before the indices are checked, because an error throws it away.
The caller's `out` may not, so an engine must check first if it writes there.
"""

from typing import Any

from dpops._core.builder import Builder
from dpops._core.layout import View
from dpops._ops.pieces import copy_array
from dpops._ops.scatter.job import Job
from dpops._primitives.fill import fill


def copy_old_values(builder: Builder, out: View, before: View | None) -> None:
    if before is None:
        fill(builder, out, 0)
    elif before is not out:
        copy_array(builder, out, before)


def fill_arg(job: Job) -> None:
    """The kernels write the arg only where an update wins."""
    if job.arg:
        fill(job.builder, job.arg.out, job.arg.no_winner)


def wait_for_check(job: Job) -> None:
    """Call this after a kernel has located every position, which checks them on the way."""
    if job.builder.is_out(job.out):
        job.indices.confirm()


def prepare_result(job: Job) -> Job:
    """Check the indices and copy the old values in separate launches. The job is then in place."""
    if job.builder.is_out(job.out):
        job.indices.check()
    copy_old_values(job.builder, job.out, job.before)
    return job if job.before is job.out else job._replace(before=job.out)


def can_copy_in_parts(job: Job) -> bool:
    """Whether the result needs its old values, and any range of its bytes is a range of theirs."""
    out = job.out
    return job.before is not out and out.is_contiguous and (job.before or out).is_contiguous


def arrange_old_values(job: Job, part_bytes: int) -> dict[str, Any] | None:
    """Return the kernels' `OldValues`, by which each task copies `part_bytes` of the old values.

    With 0, a separate launch copies them here, and there is no record.
    """
    if not part_bytes:
        if job.before is not job.out:
            prepare_result(job)
        return None
    return {
        "out": job.out,
        "source": job.before,
        "are_zeros": job.before is None,
        "nbytes": job.out.nbytes,
        "part_bytes": part_bytes,
    }


def arrange_check(job: Job) -> int:
    """Return how many positions the engine's kernel must check before it writes.

    If they are too many for that, a separate launch checks them here.
    """
    if job.builder.is_out(job.out) and job.indices.needs_check:
        if job.cells.can_check_first(job.builder):
            return job.cells.positions
        job.indices.check()
    return 0
