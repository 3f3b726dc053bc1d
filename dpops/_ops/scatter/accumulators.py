"""The CPU's engines for reductions. They launch one kernel, and differ in where it accumulates.

An accumulator holds a fold's state for one element, in scratch that stays in a core's cache. It
can be wider than the result, so that a sum does not drift. A task finalizes its cells at the end.
"""

import os
from itertools import accumulate
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from dpops._core.dtypes import BYTE, FLOAT32, INT64, NAMES
from dpops._core.launch import can_run, kernel_of
from dpops._core.layout import CACHE_LINE_BYTES, DType, ceil_div, round_up
from dpops._core.manifest import CONSTANTS
from dpops._ops.scatter.folds import arithmetic_options, ranking_options
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.old_values import fill_arg, wait_for_check
from dpops._ops.scatter.partitions import (
    Partition,
    by_windows,
    choose_partition,
    core_count,
    launch_tasks,
)

UPDATES_IN_RESULT: int = CONSTANTS["updates_in_result"]
# This keeps two cores' scratch off adjacent cache lines, and the kernel's clearing may run into it.
_GAP_BYTES = 3 * CACHE_LINE_BYTES
# Rows of more numbers fill a vector, so they do not go column by column.
_NARROW_NUMBERS = 3
# Each process draws its own, so that no set of indices collides every time.
_HASH_SEED = int.from_bytes(os.urandom(8), "little", signed=True)


class CellLayout(NamedTuple):
    """How one cell lies in scratch: an accumulator for each number, and then perhaps a count."""

    cell_bytes: int
    count_offset: int  # This is 0 if there is no count.
    identity: int  # These 8 bytes fill the scratch at first.


def _arithmetic_family(job: Job) -> str:
    reduction = job.reduction
    dtype = NAMES[reduction.number]
    if reduction.selects:  # The order is flipped, so that each is a min of signed numbers.
        return f"accumulate_{reduction.kernel}_{dtype.removeprefix('u')}"
    if reduction.averages and reduction.number.kind != "f":
        return f"accumulate_mean_{'int64' if reduction.is_long_mean else dtype}"
    return f"accumulate_{reduction.kernel}_{dtype}"


def _uses_ranking_kernel(job: Job) -> bool:
    """The kernels that compare ranks know the winner's position, and serve any min or max."""
    return job.reduction.selects and (
        job.arg is not None or not can_run(job.builder, _arithmetic_family(job))
    )


def _family(job: Job) -> str:
    itemsize = job.reduction.number.itemsize
    return f"accumulate_select_{itemsize}" if _uses_ranking_kernel(job) else _arithmetic_family(job)


def has_kernel(job: Job) -> bool:
    return can_run(job.builder, _family(job))


def _state(job: Job) -> DType:
    return kernel_of(job.builder, _family(job)).state


def _needs_counts(job: Job) -> bool:
    """Whether finalizing a cell depends on how many updates it got, if only on there being any."""
    return not job.include_self or job.reduction.averages or _uses_ranking_kernel(job)


def _identity_bits(job: Job) -> int:
    if _uses_ranking_kernel(job):
        return np.iinfo(INT64).max
    number, state = job.reduction.number, _state(job).base
    dtype = number if number.itemsize == state.itemsize else state
    identity = job.reduction._replace(sign=1).identity(dtype)
    return int(np.full(8 // dtype.itemsize, identity, dtype).view(INT64)[0])


def cell_layout(job: Job) -> CellLayout:
    """Cells that are not the result's elements must stay unwritten, so those need counts too."""
    nbytes, identity = job.row_numbers * _state(job).itemsize, _identity_bits(job)
    if _needs_counts(job) or not job.cells.cover(job.out):
        return CellLayout(round_up(nbytes, 8) + 8, round_up(nbytes, 8), identity)
    return CellLayout(nbytes, 0, identity)


def _scratch(
    job: Job,
    items: int,
    layout: CellLayout,
    *,
    slots: int,
    sparse_ratio: int = 0,
    hashed_cells: int = 0,
    counters: int = 0,
) -> dict[str, Any]:
    """The kernels' `Accumulators`, with room for this many of each thing in every work-item."""
    table_bytes = 4 << (4 * hashed_cells).bit_length()
    sizes = (slots * layout.cell_bytes, 8 * (hashed_cells + 1), table_bytes, 2 * counters)
    cells_offset, table_offset, counters_offset, item_bytes = accumulate(
        round_up(size, CACHE_LINE_BYTES) + _GAP_BYTES for size in sizes
    )
    return {
        "start": job.builder.empty((items, item_bytes), BYTE),
        "item_bytes": item_bytes,
        "cell_bytes": layout.cell_bytes,
        "count_offset": layout.count_offset,
        "identity": layout.identity,
        "sparse_ratio": sparse_ratio,
        "seed": _HASH_SEED,
        "cells_offset": cells_offset,
        "table_offset": table_offset,
        "counters_offset": counters_offset,
    }


def _arg_fill(job: Job) -> dict[str, Any] | None:
    """The kernels' `ArgFill`. If the windows do not cover the arg, a launch fills it here."""
    if job.arg and job.cells.cover(job.out):
        return {"arg": job.arg.out, "width": job.cells.width, "no_winner": job.arg.no_winner}
    fill_arg(job)
    return None


def _launch(
    job: Job, partition: Partition, target: str, scratch: dict[str, Any] | None, copies_to_join: int
) -> None:
    """Each task accumulates its updates in `target`, and then finalizes its window.

    To finalize, it joins the scratch of `copies_to_join` work-items. With 0 it leaves that to a
    later launch, whose target is "nowhere" because it has no updates to accumulate.
    """
    number_bytes, window_bytes = job.reduction.number.itemsize, 0
    if scratch and target == "scratch":
        window_bytes = min(partition.window_cells, job.cells.positions) * scratch["cell_bytes"]
    # A vector can repeat one number, but not an element of several, such as a complex one.
    repeats_several = job.updates.repeats and job.out.dtype.itemsize > number_bytes
    launch_tasks(
        job,
        _family(job),
        partition,
        narrow_width=job.row_numbers if repeats_several else _NARROW_NUMBERS,
        window_bytes=window_bytes,
        writes_result=copies_to_join > 0 or target == "result",
        rows=job.rows(number_bytes),
        options=ranking_options(job) if _uses_ranking_kernel(job) else arithmetic_options(job),
        accumulators=scratch,
        target=CONSTANTS["accumulation_targets"][target],
        copies=copies_to_join,
        arg_fill=_arg_fill(job) if copies_to_join else None,
    )


def _most_task_positions(job: Job, partition: Partition) -> int:
    return job.cells.positions if partition.bucket_bounds else partition.share


def copy_count(job: Job) -> int:
    """Each copy must be cleared and joined, so their number balances that against the updates."""
    return min(core_count(job), isqrt(job.cells.positions // job.cells.span)) or 1


def per_core(job: Job) -> None:
    """Each core accumulates a share of the positions for all the cells. Then the copies join."""
    cells, copies = job.cells, copy_count(job)
    share = ceil_div(cells.positions, copies)
    tasks = ceil_div(cells.positions, share)
    scratch = _scratch(job, tasks, cell_layout(job), slots=cells.span, sparse_ratio=cells.span)
    shares = Partition(tasks=tasks, share=share, windows=1, window_cells=cells.span)
    _launch(job, shares, "scratch", scratch, copies_to_join=0)
    wait_for_check(job)
    joiners = min(copies, ceil_div(scratch["start"].nbytes, job.builder.tuning.min_share_bytes))
    _launch(job, by_windows(job, joiners), "nowhere", scratch, copies_to_join=tasks)


def can_use_result(job: Job) -> bool:
    """The result can be its own accumulators, if those are no wider and need no counts."""
    return (
        has_kernel(job)
        and not _needs_counts(job)
        and _state(job).itemsize == job.reduction.number.itemsize
    )


def in_result(job: Job) -> None:
    _launch(*choose_partition(job), "result", scratch=None, copies_to_join=0)


def can_split_sum(job: Job) -> bool:
    """Only the kernel for float32 sums can accumulate in both the result and scratch."""
    is_float32_sum = (job.reduction.reducer, job.reduction.number) == ("add", FLOAT32)
    return is_float32_sum and has_kernel(job) and not _needs_counts(job)


def hot_cells(job: Job) -> None:
    """Add a cell's first 128 updates into the result, and later ones into a float64 accumulator.

    That bounds the rounding error, and only the cells with many updates need scratch.
    """
    layout = cell_layout(job)._replace(count_offset=0)
    job, partition = choose_partition(job)
    window, positions = partition.window_cells, _most_task_positions(job, partition)
    counters = min(window, positions)
    # A task with fewer positions than cells lets cells share counters, so any cell may seem hot.
    may_share_counters = (
        bool(partition.bucket_bounds) or window > positions or partition.windows < partition.tasks
    )
    hot = 1 + max(positions // UPDATES_IN_RESULT, counters * may_share_counters)
    items = partition.item_count(job)
    scratch = _scratch(
        job, items, layout, slots=min(hot, window), hashed_cells=hot, counters=counters
    )
    _launch(job, partition, "both", scratch, copies_to_join=1)


def per_window(job: Job) -> None:
    """A task has an accumulator for each cell of its window or, if few are hit, a hash table."""
    layout = cell_layout(job)
    finalizing_bytes = layout.cell_bytes * (3 if layout.count_offset else 1)
    sparse_ratio = max(2, job.builder.tuning.hash_cost_bytes // finalizing_bytes)
    job, partition = choose_partition(job, layout.cell_bytes, sparse_ratio)
    window, positions = partition.window_cells, _most_task_positions(job, partition)
    scratch = _scratch(
        job,
        partition.item_count(job),
        layout,
        slots=min(window, sparse_ratio * positions),
        sparse_ratio=sparse_ratio,
        hashed_cells=1 + min(positions, window // sparse_ratio),
    )
    _launch(job, partition, "scratch", scratch, copies_to_join=1)
