"""The CPU's engine: cores share out the cells or the positions, so none needs an atomic."""

from math import isqrt
from typing import Any

from dpops._ops.arrays import full
from dpops._ops.launch import ceil_div, launch, round_up, share_count
from dpops._ops.locator import first_cell_only
from dpops._ops.scatter.job import Job, identity, reducer_for, sign_for
from dpops._ops.view import CACHE_LINE_BYTES


def _cores(job: Job, row_bytes: int) -> int:
    return share_count(job.stream, job.cells.positions * max(2 * row_bytes, 16), per_unit=1)


def apply_in_order(job: Job, family: str, rows: dict[str, Any], row_bytes: int) -> None:
    """Each cell gets its updates in the order of their positions, from one core."""
    cells, cores = job.cells, _cores(job, row_bytes)
    if cells.batches >= cores:
        share, owners = ceil_div(cells.batches, cores) * (cells.positions // cells.batches), 1
    else:
        share, owners = cells.positions, min(cores, cells.span)
    launch(
        job.stream,
        family,
        cells.positions,
        share=share,
        readers=owners,
        rows=rows,
        owners=(owners, ceil_div(cells.span, owners), 0),
        cached=cells.are_cached(job.stream, row_bytes),
        locator=cells.locator,
    )


def owner_family(job: Job, reduce: str) -> str:
    name, dtype = reducer_for(reduce, job.updates.dtype)
    return f"reduce_{name}_{dtype.name}"


def reduce_by_owners(job: Job, reduce: str) -> None:
    stream, out, cells = job.stream, job.out, job.cells
    name, dtype = reducer_for(reduce, out.dtype)
    rows = job.rows(dtype.itemsize, sign_for(reduce, out.dtype))
    # One core merges the copies, so their number balances that against the updates per copy.
    copies = min(_cores(job, cells.row_bytes), isqrt(job.elements // out.size))
    if copies < 2 or out.nbytes > stream.tuning.private_copy_bytes or not cells.tile(out):
        apply_in_order(job, owner_family(job, reduce), rows, cells.row_bytes)
        return

    share = ceil_div(cells.positions, copies)
    copy_bytes = round_up(out.nbytes, 2 * CACHE_LINE_BYTES)  # no line is shared or co-fetched
    neutral = identity("add" if reduce == "sub" else reduce, out.dtype)
    private = full(stream, (copies, copy_bytes // out.dtype.itemsize), out.dtype, neutral)
    launch(
        stream,
        owner_family(job, reduce),
        cells.positions,
        share=share,
        rows=rows | {"out": private},
        owners=(1, cells.span, copy_bytes),
        cached=cells.are_cached(stream, cells.row_bytes),
        locator=cells.locator,
    )
    launch(
        stream,
        f"reduce_{name}_{dtype.name}",
        copies,
        share=copies,
        rows=(out, 0, private, copy_bytes, out.nbytes // dtype.itemsize, 1),
        owners=(1, 1, 0),
        cached=True,
        locator=first_cell_only(copies, private),
    )
