"""The GPU's engine for sums whose order is free."""

from dpops._core.dtypes import NAMES
from dpops._core.launch import launch, share_count
from dpops._core.layout import ceil_div, round_up
from dpops._core.manifest import CONSTANTS
from dpops._ops.scatter.claims import put
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.start import start_apart

_SECTOR_BYTES = 32


def atomic_family(job: Job) -> str:
    reduction = job.options.reduction
    return f"{reduction.reducer}_atomic_{NAMES[reduction.number]}"


def _windows(job: Job) -> int:
    """Atomics that miss the cache cost more than reading the indices again, up to a point."""
    cells, window_bytes = job.cells, job.plan.device.cache_bytes * 2 // 3
    if cells.row_bytes >= _SECTOR_BYTES or cells.positions < cells.span or not window_bytes:
        return 1
    windows = ceil_div(cells.span // cells.batches * cells.cell_bytes, window_bytes)
    return windows if 1 < windows <= job.plan.tuning.atomic_windows else 1


def add_atomically(job: Job) -> None:
    job = start_apart(job)
    plan, out, cells, reduction = job.plan, job.out, job.cells, job.options.reduction
    if not job.options.include_self:
        put(job.with_constant(reduction.identity(out.dtype), reduction))
    itemsize = reduction.number.itemsize
    rows = job.rows(itemsize)
    numbers, size = cells.positions * rows["width"], out.nbytes // itemsize
    least_share = size * plan.tuning.updates_per_local_sum
    if out.nbytes <= CONSTANTS["local_sum_bytes"] and numbers >= least_share and cells.tile(out):
        groups = share_count(plan, numbers * itemsize)
        share = round_up(max(ceil_div(numbers, groups), least_share), CONSTANTS["group_size"])
        family = f"add_local_{NAMES[reduction.number]}"
        launch(plan, family, numbers, share=share, rows=rows, size=size, locator=cells.locator)
    else:
        family, span = atomic_family(job), ceil_div(cells.span, _windows(job))
        for low in range(0, cells.span, span):
            launch(plan, family, numbers, rows=rows, low=low, span=span, locator=cells.locator)
