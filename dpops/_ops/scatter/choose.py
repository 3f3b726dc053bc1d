"""The one place that chooses a scatter's engine."""

from collections.abc import Callable
from itertools import compress
from math import prod

from dpops._core.builder import Builder
from dpops._core.dtypes import NAMES
from dpops._core.launch import can_run
from dpops._core.layout import Shape, View, contiguous_from, single_stride
from dpops._indices.walks import Walk
from dpops._ops.scatter.atomics import SECTOR_BYTES, add_atomically, atomic_family, cache_windows
from dpops._ops.scatter.claims import gather_winners, put_winners
from dpops._ops.scatter.few import scatter_few
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.owners import put_in_order
from dpops._ops.scatter.puts import put
from dpops._ops.scatter.sorting import put_last, reduce_by_sorting
from dpops._ops.scatter.states import fills_arg, reduce_in_states, state_family
from dpops._ops.scatter.totals import MOST_SCALED_BITS, add_scaled, add_whole, hold_contest
from dpops._primitives.fill import fill

# Each writes `job.out`: its old values, then the updates.
Engine = Callable[[Job], None]
# A store of up to this many bytes is never torn by another item's.
_ATOMIC_STORE_BYTES = 8
# Sorting a row costs about what the atomics of this many elements do, on an NVIDIA H200.
_NARROW_WIDTH = 4
# With fewer updates for each cell, or fewer elements in a row, packing all is as quick as picking
# the winners. Estimates, from an Intel Xeon's times for 3, 5 and 40 updates and 8 to 300 elements.
_CAST_CROWD, _STRIDED_CROWD, _SHORTEST_ROW = 2, 4, 4


def _any_winner_will_do(job: Job) -> bool:
    untorn = job.cells.row_bytes == job.word_bytes <= _ATOMIC_STORE_BYTES
    return job.updates.are_equal or (untorn and not job.options.deterministic)


def _cells_are_few(job: Job) -> bool:
    """Whether a pass over all the cells costs about what the updates do."""
    return job.cells.span <= job.cells.positions * job.builder.tuning.cells_per_update


def _can_claim(job: Job) -> bool:
    """The more updates a cell gets, the shorter the rows that are worth leaving unread."""
    cells = job.cells
    crowd = max(1, cells.positions / cells.span) if cells.row_bytes > _ATOMIC_STORE_BYTES else 1
    is_long = cells.row_bytes * crowd**2 >= job.builder.tuning.claim_row_bytes
    return is_long and _cells_are_few(job) and cells.positions < 1 << 31


def _rewrites_result(job: Job) -> bool:
    """Whether every row is written anyway, or most are written twice."""
    cells, before = job.cells, job.before
    has_own_start = before is not job.out and (before is None or before.is_contiguous)
    writes_all = has_own_start or cells.span <= cells.positions // 2
    has_rows = job.updates.are_even and not job.updates.repeats
    return writes_all and has_rows and job.out.is_contiguous and cells.tile(job.out)


def _can_add_atomically(job: Job) -> bool:
    builder, (reduction, _, deterministic, *_) = job.builder, job.options
    return (
        (reduction.number.kind == "i" or not deterministic)
        and not reduction.averages
        and can_run(builder, atomic_family(job))
        and builder.usm_type(job.out) in builder.device.atomic_usm_types
    )


def _totals_pay(job: Job) -> bool:
    """Whether atomics on a total for each element beat a sort, whose cost is for each row."""
    tuning, cells = job.builder.tuning, job.cells
    if cells.span > cells.positions * tuning.totals_per_update or cells.positions >> 30:
        return False
    if cells.row_bytes >= SECTOR_BYTES or cells.width > _NARROW_WIDTH:
        return job.nbytes <= tuning.atomic_row_bytes
    return cache_windows(job, 12 * cells.width) <= tuning.atomic_windows


def _totals_engine(job: Job) -> Engine | None:
    builder, cells, reduction = job.builder, job.cells, job.options.reduction
    name = NAMES[reduction.number]
    if reduction.selects:
        return hold_contest
    if can_run(builder, f"{reduction.reducer}_whole_{name}"):
        return add_whole
    is_scalable = not cells.positions // cells.batches >> MOST_SCALED_BITS
    return (
        add_scaled
        if is_scalable and can_run(builder, f"{reduction.reducer}_scaled_{name}")
        else None
    )


def are_worth_picking(
    builder: Builder, updates: View, walk: Walk, lengths: Shape, out: View
) -> bool:
    """Whether these rows need packing or a cast, most of them lose, and their cells tile `out`.

    This comes before `choose_engine`, as making a job packs all the updates.
    """
    rank = len(walk.shape) - walk.row_rank
    positions, reached = updates.shape[:rank], prod(compress(walk.shape, walk.walks_data))
    has_rows = contiguous_from(updates.shape, updates.strides) <= rank
    crowd = _CAST_CROWD if has_rows else _STRIDED_CROWD
    return (
        (updates.dtype != out.dtype or not has_rows)
        and crowd * out.size <= updates.once().size == updates.size
        and prod(updates.shape[rank:]) >= _SHORTEST_ROW
        and updates.nbytes > crowd * builder.tuning.small_bytes
        and out.is_contiguous
        and out.size == reached * prod(lengths)
        and prod(positions) < 1 << 31
        and single_stride(positions, updates.strides[:rank]) is not None
    )


def choose_engine(job: Job) -> Engine:
    """The first row that applies."""
    tuning, on_gpu = job.builder.tuning, job.builder.on_gpu
    is_few = job.cells.positions <= tuning.few_positions

    if job.options.reduction.reducer == "set":
        if is_few and job.nbytes <= tuning.few_bytes:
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

    if not on_gpu:
        if can_run(job.builder, state_family(job)):
            return reduce_in_states
    elif is_few and job.nbytes <= tuning.small_bytes:
        return scatter_few
    elif job.known:
        return reduce_by_sorting
    elif _can_add_atomically(job):
        return add_atomically
    elif _totals_pay(job) and (engine := _totals_engine(job)):
        return engine
    is_light = not on_gpu or job.nbytes <= tuning.few_bytes  # or one long run would hold it up
    return scatter_few if is_few and is_light else reduce_by_sorting


def run_engine(job: Job) -> None:
    """This writes all of the result, and all of the arg if there is one."""
    engine, arg = choose_engine(job), job.options.arg
    if arg and not (engine is reduce_in_states and fills_arg(job)):
        fill(job.builder, arg, job.options.no_winner)
    engine(job)
