"""The CPU's engine: cores share out the cells or the positions, so none needs an atomic."""

from math import isqrt
from typing import Any

from dpops._core.dtypes import FLOAT32, INT64, NAMES
from dpops._core.launch import launch, share_count
from dpops._core.layout import CACHE_LINE_BYTES, ceil_div, round_up, widest_word
from dpops._indices.locator import first_cell_only
from dpops._ops.reductions import reduction_for
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.start import NO_START, can_start_inside, start_apart, start_inside
from dpops._primitives.copy import copy, packed
from dpops._primitives.fill import full


def _cores(job: Job, row_bytes: int) -> int:
    return share_count(job.plan, job.cells.positions * max(2 * row_bytes, 16), per_unit=1)


def apply_in_order(job: Job, family: str, rows: dict[str, Any], row_bytes: int) -> None:
    """Each cell gets its updates in the order of their positions, from one core."""
    cells, cores = job.cells, _cores(job, row_bytes)
    if cells.batches >= cores:
        share, owners = ceil_div(cells.batches, cores) * (cells.positions // cells.batches), 1
    else:
        share, owners = cells.positions, min(cores, cells.span)
    starts = cores == 1 and can_start_inside(job)
    check_first, start = start_inside(job, job.out.nbytes if starts else 0)
    launch(
        job.plan,
        family,
        cells.positions,
        share=share,
        readers=owners,
        rows=rows,
        owners=(owners, ceil_div(cells.span, owners), 0),
        cached=cells.are_cached(job.plan, row_bytes),
        check_first=check_first,
        start=start,
        locator=cells.locator,
    )


def put_in_order(job: Job) -> None:
    row_bytes = job.cells.row_bytes
    word_bytes = widest_word(row_bytes)
    apply_in_order(job, f"put_{word_bytes}", job.rows(word_bytes), row_bytes)


def owner_family(job: Job) -> str:
    reduction = job.options.reduction
    return f"reduce_{reduction.reducer}_{NAMES[reduction.number]}"


def _reduce(job: Job) -> None:
    """The result may be wider than the updates."""
    plan, out, cells = job.plan, job.out, job.cells
    reduction = job.options.reduction
    number = FLOAT32 if out.dtype == FLOAT32 else reduction.number
    rows = job.rows(number.itemsize)
    # One core merges the copies, so their number balances that against the updates per copy.
    copies = min(_cores(job, cells.row_bytes), isqrt(job.nbytes // out.nbytes))
    if copies < 2 or out.nbytes > plan.tuning.private_copy_bytes or not cells.tile(out):
        apply_in_order(job, owner_family(job), rows, cells.row_bytes)
        return

    start_apart(job)
    copy_bytes = round_up(out.nbytes, 2 * CACHE_LINE_BYTES)  # no line is shared or co-fetched
    neutral = reduction._replace(sign=1).identity(out.dtype)
    private = full(plan, (copies, copy_bytes // out.dtype.itemsize), out.dtype, neutral)
    launch(
        plan,
        owner_family(job),
        cells.positions,
        share=ceil_div(cells.positions, copies),
        rows=rows | {"out": private},
        owners=(1, cells.span, copy_bytes),
        cached=cells.are_cached(plan, cells.row_bytes),
        check_first=0,
        start=NO_START,
        locator=cells.locator,
    )
    launch(
        plan,
        f"reduce_{reduction.reducer}_{NAMES[number]}",
        copies,
        share=copies,
        rows=(out, 0, private, copy_bytes, out.nbytes // number.itemsize, 1),
        owners=(1, 1, 0),
        cached=True,
        check_first=0,
        start=NO_START,
        locator=first_cell_only(copies),
    )


def _divide_by_counts(job: Job) -> None:
    plan, cells = job.plan, job.cells
    part = reduction_for("add", job.out.dtype).number
    counts = full(plan, (cells.span,), INT64, 0)
    _reduce(job.onto(counts, 1).with_constant(1, reduction_for("add", INT64)))
    launch(
        plan,
        f"divide_by_counts_{NAMES[part]}",
        cells.span,
        unit_bytes=2 * cells.row_bytes,
        totals=job.out,
        width=cells.row_bytes // part.itemsize,
        counts=counts,
        include_self=job.options.include_self,
    )


def reduce_by_owners(job: Job) -> None:
    """float16 goes through a copy in float32. It and a mean need cells that tile the result."""
    plan, out, (reduction, include_self, *_) = job.plan, job.out, job.options
    is_half = out.dtype.char == "e"
    if is_half:
        job = start_apart(job).onto(packed(plan, out, FLOAT32), job.cells.width)
    elif reduction.averages or not include_self:
        job = start_apart(job)
    if not include_self:
        identity = reduction.identity(job.out.dtype)
        put_in_order(job.with_constant(identity, reduction_for("set", job.out.dtype)))
    _reduce(job)
    if reduction.averages:
        _divide_by_counts(job)
    if is_half:
        copy(plan, out, job.out)
