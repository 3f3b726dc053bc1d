"""The GPU's engine for sums whose order is free."""

from dpops._ops.launch import can_run, ceil_div, launch, round_up, share_count
from dpops._ops.manifest import CONSTANTS
from dpops._ops.scatter.job import Job, reducer_for, sign_for

# A group's local copy pays off once it takes this many updates per element.
_UPDATES_PER_LOCAL_SUM = 4
# Measured on an NVIDIA H100: a fourth pass over the indices costs what it saves.
_MAX_WINDOWS = 3
_SECTOR_BYTES = 32


def can_add_atomically(job: Job, reduce: str, deterministic: bool) -> bool:
    stream = job.stream
    name, dtype = reducer_for(reduce, job.out.dtype)
    return (
        name == "add"
        and reduce != "mean"
        and (dtype.kind == "i" or not deterministic)
        and can_run(stream, f"add_atomic_{dtype.name}")
        and stream.usm_type(job.out) in stream.device.atomic_usm_types
    )


def _windows(job: Job) -> int:
    """Atomics that miss the cache cost more than reading the indices again, up to a point."""
    cells, window_bytes = job.cells, job.stream.device.cache_bytes * 2 // 3
    if cells.row_bytes >= _SECTOR_BYTES or cells.positions < cells.span or not window_bytes:
        return 1
    windows = ceil_div(cells.span // cells.batches * cells.cell_bytes, window_bytes)
    return windows if 1 < windows <= _MAX_WINDOWS else 1


def add_atomically(job: Job, reduce: str) -> None:
    stream, out, cells = job.stream, job.out, job.cells
    _, dtype = reducer_for(reduce, out.dtype)
    rows = job.rows(dtype.itemsize, sign_for(reduce, out.dtype))
    numbers, size = cells.positions * rows["width"], out.nbytes // dtype.itemsize
    least_share = size * _UPDATES_PER_LOCAL_SUM
    if out.nbytes <= CONSTANTS["local_sum_bytes"] and numbers >= least_share and cells.tile(out):
        groups = share_count(stream, numbers * dtype.itemsize)
        share = round_up(max(ceil_div(numbers, groups), least_share), CONSTANTS["group_size"])
        family = f"add_local_{dtype.name}"
        launch(stream, family, numbers, share=share, rows=rows, size=size, locator=cells.locator)
    else:
        family = f"add_atomic_{dtype.name}"
        span = ceil_div(cells.span, _windows(job))
        for low in range(0, cells.span, span):
            launch(stream, family, numbers, rows=rows, low=low, span=span, locator=cells.locator)
