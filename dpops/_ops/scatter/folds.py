"""Which fold kernel reduces a job's sorted runs, and the options that it takes."""

from typing import Any

from dpops._core.launch import can_run
from dpops._ops.fold_options import arithmetic_record, ranking_record, vector_lanes
from dpops._ops.fold_runs import FoldKernel
from dpops._ops.scatter.job import Job


def arithmetic_options(job: Job) -> dict[str, Any]:
    if job.reduction.is_long_mean:
        return {  # This is the kernels' `IntegerMean`.
            "include_self": job.include_self,
            "old_is_signed": job.out.dtype.kind == "i",
            "updates_are_signed": job.reduction.number.kind == "i",
        }
    reduction, most_updates = job.reduction, job.cells.positions // job.cells.batches
    if reduction.averages and reduction.number.kind in "iu" and (most_updates + 1) >> 32:
        raise ValueError(
            f"a mean of {most_updates:,} integers could overflow its sum: use a 64-bit result"
        )
    return arithmetic_record(reduction, job.include_self)


def ranking_options(job: Job) -> dict[str, Any]:
    arg, labels = (job.arg.out, job.arg.labels) if job.arg else (None, None)
    return ranking_record(
        job.reduction, job.out.dtype, job.cells.positions, job.include_self, arg, labels
    )


def _lanes(job: Job) -> int:
    """A fold works on vectors if the rows are aligned to them, and if it has such a variant."""
    reduction, lanes = job.reduction, vector_lanes(job.reduction.number)
    is_aligned = job.word_bytes >= lanes * reduction.number.itemsize
    has_variant = can_run(job.builder, f"fold_{reduction.family}_{lanes}")
    return lanes if is_aligned and has_variant and not job.arg else 1


def _uses_ranking_fold(job: Job) -> bool:
    """One kernel for each size of number serves every selection that is not done in vectors."""
    return job.reduction.selects and _lanes(job) == 1


def fold_family(job: Job) -> str:
    if _uses_ranking_fold(job):
        return f"fold_select_{job.reduction.number.itemsize}"
    return f"fold_{job.reduction.family}_{_lanes(job)}"


def fold_kernel(job: Job) -> FoldKernel:
    """These kernels have no registers to spare for jumps, so uneven updates are copied first."""
    job = job.with_even_updates()
    return FoldKernel(
        family=fold_family(job),
        rows=job.rows(_lanes(job) * job.reduction.number.itemsize),
        options=ranking_options(job) if _uses_ranking_fold(job) else arithmetic_options(job),
    )
