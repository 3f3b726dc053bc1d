"""How the CPU's engines share a scatter among the cores, so that no cell needs an atomic.

A task applies some of the positions to one window, which is a range of cells. There are three ways:

- By batches. The positions of different batches cannot meet, so a task takes whole batches.
- By windows. Every task reads all the indices, and skips those outside its window.
- By buckets. A counting sort first groups the positions by window, so each is read by one task.
"""

from typing import Any, NamedTuple

from dpops._core.dtypes import BYTE, INT32, INT64
from dpops._core.launch import launch, share_count, share_of
from dpops._core.layout import CACHE_LINE_BYTES, View, ceil_div, round_up
from dpops._core.manifest import CONSTANTS
from dpops._indices.locator import listed_cells
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.old_values import (
    arrange_check,
    arrange_old_values,
    can_copy_in_parts,
    wait_for_check,
)
from dpops._ops.scatter.updates import Updates
from dpops._primitives.scan import scan_rows

_MOST_BUCKETS: int = CONSTANTS["most_buckets"]
_PREFETCH_BYTES: int = CONSTANTS["prefetch_bytes"]
# With several tasks each, a core that finishes early finds more to do.
_TASKS_PER_CORE = 4


class Partition(NamedTuple):
    """kernels/ops/scatter/tasks.py explains these fields."""

    tasks: int
    share: int
    windows: int
    window_cells: int
    share_cells: int = 0
    bucket_bounds: View | None = None
    bucket_positions: View | None = None

    def item_count(self, job: Job) -> int:
        return min(self.tasks, 2 * job.builder.device.compute_units)

    def record(self, job: Job, window_bytes: int, narrow_width: int) -> dict[str, Any]:
        """The kernels' `Partition`. `window_bytes` is the memory that one task updates."""
        is_cached = window_bytes <= job.builder.tuning.cached_row_bytes
        skips_updates = self.bucket_positions is not None or self.windows > 1
        return {
            "tasks": self.tasks,
            "positions": job.cells.positions,
            "share": self.share,
            "windows": self.windows,
            "window_cells": self.window_cells,
            "share_cells": self.share_cells,
            "cells": job.cells.span,
            "bucket_bounds": self.bucket_bounds,
            "has_buckets": self.bucket_bounds is not None,
            "bucket_positions": self.bucket_positions,
            "has_bucket_positions": self.bucket_positions is not None,
            "narrow_width": narrow_width,
            "prefetch_cell_bytes": 0 if is_cached else _prefetched(job.cells.row_bytes),
            "prefetch_update_bytes": _prefetched(job.update_row_bytes) if skips_updates else 0,
        }


def _prefetched(row_bytes: int) -> int:
    return min(row_bytes, _PREFETCH_BYTES) if row_bytes >= CACHE_LINE_BYTES // 2 else 0


def core_count(job: Job) -> int:
    """How many cores the job is large enough to keep busy."""
    traffic_bytes = job.cells.positions * max(2 * job.cells.row_bytes, 16)
    return share_count(job.builder, traffic_bytes, per_unit=1)


def by_windows(job: Job, windows: int) -> Partition:
    window_cells = ceil_div(job.cells.span, windows)
    windows = ceil_div(job.cells.span, window_cells)
    job.builder.log_choice(f"partition by windows: {windows}")
    return Partition(
        tasks=windows, share=job.cells.positions, windows=windows, window_cells=window_cells
    )


def _by_batches(job: Job, batches_per_task: int) -> Partition:
    cells = job.cells
    tasks = ceil_div(cells.batches, batches_per_task)
    window_cells = batches_per_task * cells.batch_cells
    job.builder.log_choice(f"partition by batches: {tasks}")
    return Partition(
        tasks=tasks,
        share=batches_per_task * cells.positions // cells.batches,
        windows=1,
        window_cells=window_cells,
        share_cells=window_cells,
    )


def _by_buckets(job: Job, windows: int, needs_positions: bool) -> tuple[Job, Partition]:
    """Sort the positions into buckets, which checks the indices. The new job reads the buckets."""
    builder, cells, arg, count = job.builder, job.cells, job.arg, job.cells.positions
    window_bits = (ceil_div(cells.span, min(windows, _MOST_BUCKETS)) - 1).bit_length()
    window_cells, share = 1 << window_bits, share_of(builder, "fill_buckets", count, 16)
    size, tiles = ceil_div(cells.span, window_cells), ceil_div(count, share)
    builder.log_choice(f"partition by buckets: {size}")
    counts = builder.empty((size + 1, tiles), INT64)
    common: dict[str, Any] = {
        "buckets": {"size": size, "window_bits": window_bits, "counts": counts, "tiles": tiles},
        "locator": cells.locator,
    }
    launch(builder, "count_buckets", count, share=share, **common)
    wait_for_check(job)
    scan_rows(builder, counts, counts.size, builder.empty((), INT64))

    # A short update moves to its bucket. A long one stays, and its position goes there instead.
    is_short = job.update_row_bytes <= builder.tuning.carried_row_bytes or not job.updates.are_even
    moves_updates = is_short and not (job.updates.are_equal or needs_positions)
    keeps_positions = needs_positions or not (moves_updates or job.updates.are_equal)
    moves_labels = arg is not None and not keeps_positions
    moved_bytes = job.update_row_bytes if moves_updates else 0
    moved_cells = builder.empty((count,), INT32)
    moved_updates = builder.empty((count * moved_bytes,), BYTE) if moves_updates else None
    tags = builder.empty((count,), INT64) if keeps_positions or moves_labels else None
    entries = {
        "cells": moved_cells,
        "updates": moved_updates,
        "update_bytes": moved_bytes,
        "tags": tags,
        "has_tags": tags is not None,
        "labels": arg and arg.labels,
        "has_labels": bool(moves_labels and arg and arg.labels),
    }
    launch(builder, "fill_buckets", count, share=share, entries=entries, rows=job.rows(1), **common)

    job = job._replace(cells=cells._replace(locator=listed_cells(moved_cells, window_cells)))
    if moved_updates:
        start = moved_updates._replace(dtype=job.updates.start.dtype)
        job = job._replace(updates=Updates(start, moved_bytes, repeats=job.updates.repeats))
    if arg and moves_labels:
        job = job._replace(arg=arg._replace(labels=tags))
    return job, Partition(
        tasks=size,
        share=tiles,
        windows=1,
        window_cells=window_cells,
        share_cells=window_cells,
        bucket_bounds=counts,
        bucket_positions=tags if keeps_positions else None,
    )


def choose_partition(
    job: Job, accumulator_bytes: int = 0, cells_per_position: int = 1, needs_positions: bool = False
) -> tuple[Job, Partition]:
    """Return the job to run, which buckets replace, and its partition.

    `accumulator_bytes` is what a cell takes in scratch, or 0 if updates go to the result. Each
    position makes up to `cells_per_position` cells count as touched.
    """
    tuning, cells, cores = job.builder.tuning, job.cells, core_count(job)
    touched_cells = min(cells.span, cells.positions * cells_per_position)
    touched_bytes = touched_cells * (accumulator_bytes or cells.row_bytes)
    batch_fits_cache = touched_bytes // cells.batches <= tuning.private_copy_bytes
    if cells.batch_cells and cells.batches >= cores and batch_fits_cache:
        per_task = tuning.window_bytes // 8 * cells.batches // touched_bytes or 1
        return job, _by_batches(job, min(per_task, ceil_div(cells.batches, cores)))

    # The work on a long row outweighs reading its index this many times for each core.
    rereads = cells.row_bytes // tuning.reader_row_bytes
    windows = max(cores, ceil_div(touched_bytes, tuning.window_bytes))
    if rereads and not accumulator_bytes:
        return job, by_windows(job, cores)
    if windows <= cores * rereads or (rereads and not job.updates.are_even):
        return job, by_windows(job, min(round_up(windows, cores), cores * rereads))

    # Rows are short. Buckets gain if they keep a window in the cache, or spare many cores a read.
    span_bytes, most_lines = cells.span * cells.cell_bytes, cells.positions * CACHE_LINE_BYTES
    line_bytes = min(span_bytes, most_lines)
    is_cached = max(touched_bytes, line_bytes) <= tuning.private_copy_bytes
    # A line of the result that is hit only once misses the cache in any order.
    revisits_evicted_lines = span_bytes <= most_lines and line_bytes > tuning.shared_cache_bytes
    saves_misses = not is_cached and (revisits_evicted_lines or accumulator_bytes > 0)
    saves_reads = cores >= tuning.bucket_cores
    if cells.positions >= tuning.bucket_positions and (saves_misses or saves_reads):
        return _by_buckets(job, max(windows, cores * _TASKS_PER_CORE), needs_positions)
    return job, by_windows(job, 1 if is_cached and not rereads else cores)


def _old_part_bytes(job: Job, partition: Partition) -> int:
    """A task that will touch most of its window copies its old values, which warms the cache."""
    cells, out = job.cells, job.out
    if not can_copy_in_parts(job):
        return 0
    if partition.tasks == 1 and out.nbytes <= job.builder.tuning.small_bytes:
        return out.nbytes
    is_dense = cells.cover(out) and cells.span <= 4 * cells.positions
    return partition.window_cells * cells.row_bytes if is_dense else 0


def launch_tasks(
    job: Job,
    family: str,
    partition: Partition,
    narrow_width: int,
    *,
    window_bytes: int = 0,
    writes_result: bool = True,
    **arguments: Any,
) -> None:
    """Launch a kernel that runs the tasks. Rows up to `narrow_width` go column by column.

    `window_bytes` is the memory that one task updates, if that is not its window of the result.
    """
    old_values, check_first = None, 0
    if writes_result:
        old_values = arrange_old_values(job, _old_part_bytes(job, partition))
        check_first = arrange_check(job)
    window_bytes = window_bytes or partition.window_cells * job.cells.row_bytes
    launch(
        job.builder,
        family,
        partition.item_count(job),
        share=1,
        partition=partition.record(job, window_bytes, narrow_width),
        check_first=check_first,
        old_values=old_values,
        locator=job.cells.locator,
        **arguments,
    )
