"""How a CPU's cores share out a scatter: each task is some positions and a window of the cells."""

from typing import Any, NamedTuple

from dpops._core.arguments import UNUSED
from dpops._core.dtypes import BYTE, INT32, INT64
from dpops._core.launch import launch, share_count, share_of
from dpops._core.layout import CACHE_LINE_BYTES, View, ceil_div, round_up
from dpops._core.manifest import CONSTANTS
from dpops._indices.locator import listed_cells
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.start import can_start_in_parts, confirm_for_out, start_inside
from dpops._ops.scatter.updates import Updates
from dpops._primitives.scan import scan_rows

_MOST_BUCKETS: int = CONSTANTS["most_buckets"]
_PREFETCH_BYTES: int = CONSTANTS["prefetch_bytes"]
# So that a core that finishes early finds more to do.
_TASKS_PER_CORE = 4


class Division(NamedTuple):
    """As the kernels' `Owners`."""

    tasks: int
    share: int
    windows: int
    window_cells: int
    share_cells: int = 0
    bounds: View | None = None
    order: View | None = None

    def record(self, job: Job, window_bytes: int, narrow_width: int) -> tuple[Any, ...]:
        """`window_bytes` is the memory that a task's cells take."""
        cells, (tasks, *sizes, bounds, order) = job.cells, self
        lists = (bounds or UNUSED, bounds is not None, order or UNUSED, order is not None)
        is_cached = window_bytes <= job.builder.tuning.cached_row_bytes
        skips = order is not None or self.windows > 1
        ahead = [
            min(own, _PREFETCH_BYTES) * (own >= CACHE_LINE_BYTES // 2)
            for own in (cells.row_bytes * (not is_cached), job.update_row_bytes * skips)
        ]
        return (tasks, cells.positions, *sizes, cells.span, *lists, narrow_width, *ahead)


def core_count(job: Job) -> int:
    return share_count(
        job.builder, job.cells.positions * max(2 * job.cells.row_bytes, 16), per_unit=1
    )


def by_windows(job: Job, windows: int) -> Division:
    """Each task reads all the indices."""
    cells = job.cells
    window_cells = ceil_div(cells.span, windows)
    windows = ceil_div(cells.span, window_cells)
    return Division(windows, cells.positions, windows, window_cells)


def _by_batches(job: Job, batches: int) -> Division:
    cells = job.cells
    share, window_cells = batches * cells.positions // cells.batches, batches * cells.batch_cells
    return Division(ceil_div(cells.batches, batches), share, 1, window_cells, window_cells)


def _by_buckets(job: Job, windows: int, needs_positions: bool) -> tuple[Job, Division]:
    """The job of the records, each with its update or position. This checks the indices."""
    builder, cells, count, options = job.builder, job.cells, job.cells.positions, job.options
    window_bits = (ceil_div(cells.span, min(windows, _MOST_BUCKETS)) - 1).bit_length()
    size, share = (
        ceil_div(cells.span, 1 << window_bits),
        share_of(builder, "fill_buckets", count, 16),
    )
    tiles = ceil_div(count, share)
    counts = builder.empty((size + 1, tiles), INT64)
    common: dict[str, Any] = {
        "buckets": (size, window_bits, counts, tiles),
        "locator": cells.locator,
    }
    launch(builder, "count_buckets", count, share=share, **common)
    confirm_for_out(job)
    scan_rows(builder, counts, counts.size, builder.empty((), INT64))

    are_equal = job.updates.are_equal
    is_short = job.update_row_bytes <= builder.tuning.carried_row_bytes or not job.updates.are_even
    carried = job.update_row_bytes if is_short and not (are_equal or needs_positions) else 0
    has_order = needs_positions or not (carried or are_equal)
    has_labels = options.arg is not None and not has_order
    own_cells = builder.empty((count,), INT32)
    updates = builder.empty((count * carried,), BYTE) if carried else UNUSED
    tags = builder.empty((count,), INT64) if has_order or has_labels else None
    labels = (options.labels or UNUSED, has_labels and options.labels is not None)
    record = (own_cells, updates, carried, tags or UNUSED, tags is not None, *labels)
    launch(builder, "fill_buckets", count, share=share, records=record, rows=job.rows(1), **common)

    job = job._replace(cells=cells._replace(locator=listed_cells(own_cells, 1 << window_bits)))
    if carried:
        start = updates._replace(dtype=job.updates.start.dtype)
        job = job._replace(updates=Updates(start, carried, repeats=job.updates.repeats))
    if has_labels:
        job = job._replace(options=options._replace(labels=tags))
    window_cells = 1 << window_bits
    return job, Division(
        size, tiles, 1, window_cells, window_cells, counts, tags if has_order else None
    )


def divide(
    job: Job, state_bytes: int = 0, sparseness: int = 1, needs_positions: bool = False
) -> tuple[Job, Division]:
    """Cells with states go in windows that stay in a core's cache, as do short ones without.

    A position makes up to `sparseness` cells count as touched.
    """
    tuning, cells, cores = job.builder.tuning, job.cells, core_count(job)
    touched = min(cells.span, cells.positions * sparseness) * (state_bytes or cells.row_bytes)
    if (
        cells.batch_cells
        and cells.batches >= cores
        and touched // cells.batches <= tuning.private_copy_bytes
    ):
        batches = tuning.window_bytes // 8 * cells.batches // touched
        return job, _by_batches(job, min(batches or 1, ceil_div(cells.batches, cores)))

    windows = max(cores, ceil_div(touched, tuning.window_bytes))
    readers = cells.row_bytes // tuning.reader_row_bytes  # that the work on a row outweighs
    if readers and not state_bytes:
        return job, by_windows(job, cores)
    if windows <= cores * readers or (readers and not job.updates.are_even):
        return job, by_windows(job, min(round_up(windows, cores), cores * readers))
    lines = min(cells.span * cells.cell_bytes, cells.positions * CACHE_LINE_BYTES)
    is_cached = max(touched, lines) <= tuning.private_copy_bytes
    is_sparse = cells.span * cells.cell_bytes > cells.positions * CACHE_LINE_BYTES
    gains_nothing = not state_bytes and (is_sparse or lines <= tuning.shared_cache_bytes)
    has_few_readers = cores < tuning.bucket_cores and (is_cached or gains_nothing)
    if cells.positions < tuning.bucket_positions or has_few_readers:
        return job, by_windows(job, 1 if is_cached and not readers else cores)
    return _by_buckets(job, max(windows, cores * _TASKS_PER_CORE), needs_positions)


def start_in_windows(job: Job, division: Division) -> dict[str, Any]:
    """Where a task will touch most of its window, it first gives it its old values."""
    cells, out, owner_bytes = job.cells, job.out, 0
    if can_start_in_parts(job):
        if division.tasks == 1 and out.nbytes <= job.builder.tuning.small_bytes:
            owner_bytes = out.nbytes
        elif cells.tile(out) and cells.span <= 4 * cells.positions:
            owner_bytes = division.window_cells * cells.row_bytes
    check_first, start = start_inside(job, owner_bytes)
    return {"check_first": check_first, "start": start}


def item_count(job: Job, division: Division) -> int:
    return min(division.tasks, 2 * job.builder.device.compute_units)
