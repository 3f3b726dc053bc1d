"""The one place that chooses a scatter's engine."""

from collections.abc import Callable

from dpops._core.launch import can_run
from dpops._ops.scatter.atomics import add_atomically, atomic_family
from dpops._ops.scatter.claims import gather_winners, put, put_winners
from dpops._ops.scatter.few import scatter_few
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.owners import owner_family, put_in_order, reduce_by_owners
from dpops._ops.scatter.sorting import put_last, reduce_by_sorting

# Each writes `job.out`: its old values, then the updates.
Engine = Callable[[Job], None]
# A store of up to this many bytes is never torn by another item's.
_ATOMIC_STORE_BYTES = 8


def _any_winner_will_do(job: Job) -> bool:
    untorn = job.cells.row_bytes == job.word_bytes <= _ATOMIC_STORE_BYTES
    return job.update_bytes == 0 or (untorn and not job.options.deterministic)


def _cells_are_few(job: Job) -> bool:
    """Whether a pass over all the cells costs about what the updates do."""
    return job.cells.span <= job.cells.positions * job.plan.tuning.cells_per_update


def _can_claim(job: Job) -> bool:
    is_long = job.cells.row_bytes >= job.plan.tuning.claim_row_bytes
    return is_long and _cells_are_few(job) and job.cells.positions < 1 << 31


def _rewrites_result(job: Job) -> bool:
    """Whether every row is written anyway, or most are written twice."""
    cells, before = job.cells, job.before
    writes_all = before is not job.out or cells.span <= cells.positions // 2
    return writes_all and cells.tile(job.out) and (before is None or before.is_contiguous)


def _can_add_atomically(job: Job) -> bool:
    plan, (reduction, _, deterministic, *_) = job.plan, job.options
    return (
        (reduction.number.kind == "i" or not deterministic)
        and not reduction.averages
        and can_run(plan, atomic_family(job))
        and plan.usm_type(job.out) in plan.device.atomic_usm_types
    )


def _takes_passes(job: Job) -> bool:
    """Whether the owners would need passes over the whole result."""
    return job.options.reduction.averages or job.out.dtype.char == "e"


def _owners_can_reduce(job: Job) -> bool:
    if job.options.arg or not can_run(job.plan, owner_family(job)):
        return False
    if job.options.reduction.averages and job.out.dtype.kind in "iu":
        return False  # its sums need 64 bits
    return not _takes_passes(job) or (job.cells.tile(job.out) and _cells_are_few(job))


def choose_engine(job: Job) -> Engine:
    """The first row that applies."""
    tuning, on_gpu = job.plan.tuning, job.plan.on_gpu
    is_few = job.cells.positions <= tuning.few_positions
    is_small = is_few and job.nbytes <= tuning.few_bytes

    if job.options.reduction.reducer == "set":
        if is_small:
            return scatter_few if on_gpu else put_in_order
        if _any_winner_will_do(job):
            return put if on_gpu else put_in_order
        if _can_claim(job) and _rewrites_result(job):
            return gather_winners
        if not on_gpu:
            return put_in_order
        if _can_claim(job):
            return put_winners
        return scatter_few if is_few else put_last

    if is_small and (on_gpu or _takes_passes(job) or not job.options.include_self):
        return scatter_few
    if _can_add_atomically(job):
        return add_atomically
    if _owners_can_reduce(job):
        return reduce_by_owners
    return scatter_few if is_few else reduce_by_sorting
